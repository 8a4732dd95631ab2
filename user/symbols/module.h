// A file of native code, ready for naming and unwinding. All processes that map one file share one module.
#pragma once

#include "symbols/elf_image.h"

struct saved_register {
    enum {
        REGISTER_UNKNOWN,
        REGISTER_UNCHANGED,
        REGISTER_ON_STACK,
    } place;
    int64_t offset; // from the caller's stack pointer
};

// How to get from a frame to its caller's.
struct unwind_rule {
    bool is_outermost;
    bool from_fp; // the caller's stack pointer is an offset from the frame pointer, or else from the stack
                  // pointer
    int64_t offset;
    struct saved_register return_address;
    struct saved_register fp;
};

// NULL if the file cannot be read. `bias` is as from elf_image_bias().
struct module *module_open(const struct process *process, const struct mapping *mapping, uint64_t *bias);
void module_close(struct module *module);

// Frees its tables, which take megabytes, unless some process has used them since then.
void module_forget_tables(struct module *module, int64_t unused_since_ns);

// Addresses are in the file's own terms.
const char *module_function_name(struct module *module, uint64_t address, struct arena *arena);
bool module_unwind_rule(struct module *module, uint64_t address, struct unwind_rule *rule);

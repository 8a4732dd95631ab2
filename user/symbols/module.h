// A file of native code, ready for naming and unwinding. All processes that map one file share one module.
#pragma once

#include "symbols/elf_image.h"
#include "symbols/unwind_rule.h"

// NULL if the file cannot be read. `bias` is as from elf_image_bias().
struct module *module_open(const struct process *process, const struct mapping *mapping, uint64_t *bias);
void module_close(struct module *module);

// Frees its tables, which take megabytes, unless some process has used them since then.
void module_forget_tables(struct module *module, int64_t unused_since_ns);

// Addresses are in the file's own terms.
const char *module_function_name(struct module *module, uint64_t address, struct arena *arena);
bool module_unwind_rule(struct module *module, uint64_t address, struct unwind_rule *rule);

// For a file that has no unwind tables. `is_at_call` says that the address is a return address.
bool module_rule_by_code(struct module *module, uint64_t address, bool is_at_call, struct unwind_rule *rule);

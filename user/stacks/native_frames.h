// Unwinds native code by its unwind tables, since glibc has no frame pointers.
#pragma once

#include "runtime/target.h"

// The files that one process maps as code. A zeroed one is ready for use.
struct address_space {
    LIST_OF(struct mapped_file) files;
    int64_t read_ns;
    int64_t read_cost_ns;
    int open_modules;
    uint64_t uses;
    struct arena arena;
};

// Lets go of every file, and leaves it ready for use.
void address_space_clear(struct address_space *space);

// Starts afresh, and frees the tables that no process has used since `unused_since_ns`. The program, its C
// library and the file at `runtime_pc` are opened ahead, so that a process's last stacks can be read after it
// has gone.
void address_space_renew(struct address_space *space, const struct process *process, uint64_t runtime_pc,
                         int64_t unused_since_ns);

// Adds frames until the stack ends, cannot be followed, or leaves native code. In the last case it returns
// true, and `registers` is the first frame outside that. `runtime` is NULL unless it can say which code it
// owns.
bool native_frames_walk(struct address_space *space, const struct process *process, struct target *runtime,
                        const struct memory *stack_copy, struct frame_registers *registers,
                        struct stack *stack, struct arena *arena);

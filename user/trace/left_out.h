// Counts the processes that are passed over only because their runtime is not traced by default.
#pragma once

#include <stdatomic.h>

#include "process/scope.h"
#include "runtime/runtime.h"

#define MAX_RUNTIMES 16

// Any thread may add to it. A zeroed one is empty.
struct left_out {
    atomic_uint counts[MAX_RUNTIMES];
};

// Counts a process if it is one of those: no other filter is against it. This can block on the process.
void left_out_note(struct left_out *left_out, const struct scope *scope, const struct process *process,
                   const struct runtime *runtime);

// Says how many there were, if any, and how to include them.
void left_out_tell(const struct left_out *left_out);

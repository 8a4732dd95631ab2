// The stacks of goroutines, which frame pointers chain together.
#pragma once

#include "runtimes/go/program.h"

extern const struct runtime_stacks go_stacks;

// The goroutine that asked for a stop or a collection, from the function that it called for that. It is named
// for the function that it started in. NULL if no frame is known.
struct thread *go_stacks_describe_callers(struct target *target, const struct go_callers_event *callers,
                                          struct arena *arena);

bool go_stacks_is_in_runtime(struct target *target, uint64_t pc);

void go_stacks_forget_names(struct go_program *program);

// Walks a copy of a Java thread's stack: interpreted, compiled and inlined frames.
#pragma once

#include "runtimes/hotspot/jvm.h"

// For struct runtime_stacks.
void java_frames_walk(struct target *target, const struct capture *capture, const struct memory *stack_copy,
                      const struct frame_registers *native_end, struct stack *stack, struct arena *arena);

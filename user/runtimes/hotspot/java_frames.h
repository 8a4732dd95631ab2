// Walks a copy of a Java thread's stack: interpreted, compiled and inlined frames.
#pragma once

#include "runtimes/hotspot/jvm.h"

// For struct runtime_stacks.
bool java_frames_walk(struct target *target, const struct capture *capture, const struct memory *stack_copy,
                      struct frame_registers *native_end, struct stack *stack, struct arena *arena);
bool java_frames_is_in_loop(struct target *target, const struct frame *frame);
text_list java_frames_callees(struct target *target, const struct frame *frame, struct arena *arena);

// Adds the frames in a copy of one of the chunks in which a virtual thread keeps its stack.
void java_frames_walk_frozen(const struct jvm *jvm, const struct memory *copy, uint64_t sp,
                             struct stack *stack, struct arena *arena);

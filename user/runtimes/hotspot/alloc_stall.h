// One thread's wait for memory, under ZGC and Shenandoah.
#pragma once

#include "runtimes/hotspot/jvm.h"

void alloc_stall_prepare(struct jvm *jvm);
void alloc_stall_decode(struct jvm *jvm, const struct alloc_stall_event *event);

// For struct runtime_stacks.
bool alloc_stall_is_on(const struct stack *stack);

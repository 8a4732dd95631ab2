// What to tell a JVM's owner. No flag is advised that is already on, or that this JVM lacks.
#pragma once

#include "runtimes/hotspot/jvm.h"

// Reads the JVM's settings now, since it may have exited by the time that a pause is explained.
void advice_prepare(struct jvm *jvm);

// For struct runtime_stacks and struct runtime.
struct lateness advice_on_late_thread(struct target *target, const struct stack *stack, struct arena *arena);
const char *advice_on_mapped_file(struct target *target, const char *path);

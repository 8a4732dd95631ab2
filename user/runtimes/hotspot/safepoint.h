// Safepoints: their probes, and the names of their operations.
#pragma once

#include "runtimes/hotspot/jvm.h"

// False if this build cannot be probed for safepoints.
bool safepoint_add_probes(struct jvm *jvm);

// Finds the JVM's own clock readings and operations, which needs its symbols.
void safepoint_prepare(struct jvm *jvm);

// The name for a pause event's `operation`, or NULL.
const char *safepoint_operation_name(const struct jvm *jvm, uint64_t operation);

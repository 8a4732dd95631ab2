// The logging libraries and the JVM's own log, by their frames, and what to do when each holds threads up.
#pragma once

#include "runtimes/hotspot/jvm.h"

// For struct runtime_stacks.
void loggers_mark(struct target *target, struct frame *frame);

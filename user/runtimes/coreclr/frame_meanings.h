// What the frames of a .NET thread say about its wait, and about loggers.
#pragma once

#include "runtime/threads.h"

extern const struct lock_frames coreclr_lock_frames;

// For struct runtime_stacks.
void frame_meanings_mark_logging(struct target *target, struct frame *frame);

// Walks the managed frames in a copy of a .NET thread's stack.
#pragma once

#include "runtimes/coreclr/clr.h"

extern const struct runtime_stacks coreclr_stacks;

// It may be NULL.
void frame_cache_free(struct frame_cache *cache);

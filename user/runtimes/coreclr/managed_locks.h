// A .NET process's locks, and who holds them.
#pragma once

#include "runtimes/coreclr/thread_state.h"

extern const struct runtime_locks coreclr_locks;

// For struct runtime_threads' sleeper_state.
struct lock_key managed_locks_key(struct clr *clr, uint64_t thread, const struct clr_wait *wait);

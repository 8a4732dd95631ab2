// Who owns one of a JVM's locks, or runs the initializer of one of its classes.
#pragma once

#include "runtimes/hotspot/jvm.h"

// For struct runtime_locks.
struct ownership lock_owners_find(struct target *target, const struct thread_snapshot *waiter,
                                  const struct thread_snapshot *threads, size_t thread_count,
                                  struct arena *arena);

// For struct runtime_virtual_threads.
struct ownership lock_owners_find_for_virtual(struct target *target, const struct virtual_wait *wait,
                                              const struct thread_snapshot *threads, size_t thread_count,
                                              struct arena *arena);

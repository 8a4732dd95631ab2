// A JVM's locks: monitors, java.util.concurrent's, and its own native ones.
#pragma once

#include "runtimes/hotspot/jvm.h"

// Tells the kernel side how to get from a thread to the lock that it waits for.
void java_locks_prepare(struct jvm *jvm);

extern const struct lock_frames hotspot_lock_frames;
extern const char *const hotspot_helper_threads[];

// For struct runtime_threads and struct runtime_locks.
enum sleeper_state java_locks_sleeper_state(struct target *target, const struct thread_snapshot *snapshot,
                                            struct lock_key *key);
const char *java_locks_class(struct target *target, const struct lock_key *key, bool *is_lock,
                             struct arena *arena);
bool java_locks_find_owner(struct target *target, const struct thread_snapshot *waiter,
                           const struct thread_snapshot *threads, size_t thread_count,
                           struct ownership *ownership);

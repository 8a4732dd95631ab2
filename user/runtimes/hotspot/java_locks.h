// A JVM's locks: monitors, java.util.concurrent's, and its own native ones.
#pragma once

#include "runtimes/hotspot/jvm.h"

// Tells the kernel side how to get from a thread to the lock that it waits for.
void java_locks_prepare(struct jvm *jvm);

// Of a JavaThread.
uint32_t java_locks_wait_state(const struct jvm *jvm, uint64_t thread);
// Of a java.lang.Thread.
uint64_t java_locks_blocker(const struct jvm *jvm, uint64_t thread_object);

// For the class of a blocker, which may be NULL.
enum lock_sort java_locks_sort(const char *class);

// For struct runtime_threads and struct runtime_locks.
enum sleeper_state java_locks_sleeper_state(struct target *target, const struct thread_snapshot *snapshot,
                                            struct lock_key *key);
uint64_t java_locks_wait_mark(struct target *target, const struct thread_snapshot *snapshot);
const char *java_locks_class(struct target *target, const struct lock_key *key, enum lock_sort *sort,
                             struct arena *arena);

// A JVM's threads: what each is for, and what it is called.
#pragma once

#include "runtimes/hotspot/jvm.h"

// Finds where each thread keeps the JVM's pointer to it. It can only once the VM thread is running.
bool threads_find_pointer(struct jvm *jvm);
void threads_prepare(struct jvm *jvm);
void threads_release(struct jvm *jvm);

// The JVM's Thread for a thread with this thread pointer, or 0.
uint64_t threads_at(const struct jvm *jvm, uint64_t thread_pointer);
enum thread_role threads_role(const struct jvm *jvm, uint64_t thread);

// For when their objects have been moved, and a stall keeps ZGC from mending the references.
void threads_remember_names(struct jvm *jvm, const struct thread_snapshot *threads, size_t count);

// As target_thread(), with the help of the kernel side's copy of its name.
struct thread *threads_describe_stalled(struct jvm *jvm, const struct thread_identity *identity,
                                        const struct thread_name *copy, struct arena *arena);

// For struct runtime_threads.
enum thread_role threads_role_of(struct target *target, struct thread_snapshot *thread);
bool threads_holds_pause_up(struct target *target, const struct thread_snapshot *snapshot);
void threads_complete_capture(struct target *target, struct capture *capture);
const char *threads_name(struct target *target, const struct thread_identity *identity, struct arena *arena);

// What all threads have allocated since the JVM started, by their own counters.
optional threads_allocated_bytes(const struct jvm *jvm);

// How many of the operating system's threads wait for this monitor.
int64_t threads_count_entering(const struct jvm *jvm, uint64_t monitor);

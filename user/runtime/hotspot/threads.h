// A JVM's threads: what each is for, and what it is called.
#pragma once

#include "runtime/hotspot/jvm.h"

// Finds where each thread keeps the JVM's pointer to it. It can only once the VM thread is running.
bool threads_find_pointer(struct jvm *jvm);
void threads_prepare(struct jvm *jvm);
void threads_release(struct jvm *jvm);

// The address of each JavaThread.
typedef LIST_OF(uint64_t) address_list;
address_list threads_list(const struct jvm *jvm, struct arena *arena);

// The java.lang.Thread of a JavaThread, or 0.
uint64_t threads_object(const struct jvm *jvm, uint64_t java_thread);

// With the JVM's full name for it, or else the kernel's.
struct thread *threads_describe(struct jvm *jvm, const struct thread_identity *identity, struct arena *arena);

// What all threads have allocated since the JVM started, by their own counters.
optional threads_allocated_bytes(const struct jvm *jvm);

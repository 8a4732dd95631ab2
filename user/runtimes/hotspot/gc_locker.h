// Waits for memory while a thread is in a JNI critical region, which keeps any collection from starting.
#pragma once

#include "runtimes/hotspot/jvm.h"

void gc_locker_prepare(struct jvm *jvm);
void gc_locker_release(struct jvm *jvm);

void gc_locker_note_leaver(struct jvm *jvm, const struct caller_event *caller);

// A thread has begun to wait, or has for some time, and no probe will say who holds it up.
void gc_locker_note_waiter(struct jvm *jvm);

// Returns when to call it again, or INT64_MAX.
int64_t gc_locker_poll(struct jvm *jvm, int64_t now_ns);

// Gives a stall that has ended its cause and its why. False if the GCLocker had nothing to do with it.
bool gc_locker_explain(struct jvm *jvm, const struct alloc_stall_event *event, struct alloc_stall *stall,
                       struct arena *arena);

// For struct runtime.
bool gc_locker_review_stall(struct target *target, struct stall *stall, struct arena *arena);

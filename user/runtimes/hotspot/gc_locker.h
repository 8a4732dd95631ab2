// Waits for memory while a thread is in a JNI critical region, which keeps any collection from starting.
#pragma once

#include "runtimes/hotspot/jvm.h"

void gc_locker_prepare(struct jvm *jvm);
void gc_locker_release(struct jvm *jvm);

void gc_locker_note_leaver(struct jvm *jvm, const struct caller_event *caller);

// Finds the thread that is in such a region now, and remembers it. NULL if there is none.
const struct thread *gc_locker_look(struct jvm *jvm);

// Gives a stall that has ended its cause and its why. False if the GCLocker had nothing to do with it.
bool gc_locker_explain(struct jvm *jvm, const struct alloc_stall_event *event, struct alloc_stall *stall,
                       struct arena *arena);

// For struct runtime.
bool gc_locker_review_stall(struct target *target, struct stall *stall, struct arena *arena);

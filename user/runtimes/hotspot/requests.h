// Who asked for a pause or a cycle.
#pragma once

#include "runtimes/hotspot/jvm.h"

void requests_prepare(struct jvm *jvm);
void requests_release(struct jvm *jvm);

void requests_note_operation(struct jvm *jvm, const struct caller_event *caller);
void requests_note_cycle(struct jvm *jvm, const struct caller_event *caller);

// With G1 and CMS, whoever asked for this has asked for the cycle that it may start.
void requests_note_young_collection(struct jvm *jvm, uint64_t operation, const char *cause);

// Adds the requester and the large object, if there are any, to a pause that has its kind and cause.
void requests_describe_pause(struct jvm *jvm, const struct pause_event *event, struct pause *pause,
                             struct arena *arena);

// Who asked for the cycle that has just begun, or NULL.
struct thread *requests_take_for_cycle(struct jvm *jvm, const char *cause, int64_t began_ns,
                                       struct arena *arena);

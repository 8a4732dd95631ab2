// The time for which application threads wait for handshakes.
#pragma once

#include "runtimes/hotspot/jvm.h"

void handshakes_prepare(struct jvm *jvm);
void handshakes_release(struct jvm *jvm);

void handshakes_note_request(struct jvm *jvm, const struct caller_event *caller);
void handshakes_add(struct jvm *jvm, const struct handshake_event *event);

// Looks for a thread that keeps running without answering those that have been waited for since then.
void handshakes_look(struct jvm *jvm, int64_t since_ns);

// Sends or drops the sums that had run their time by then. Returns when the next will have, or INT64_MAX.
int64_t handshakes_flush(struct jvm *jvm, int64_t now_ns);

// Turns Go's stops of the world into pauses.
#pragma once

#include "runtimes/go/program.h"

void go_stops_decode(struct target *target, const struct event_header *event);
void go_stops_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                         int64_t attached_ns);
struct progress go_stops_progress(struct target *target, struct arena *arena);

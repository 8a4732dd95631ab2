// Go's collections, each of which is a concurrent cycle between two pauses.
#pragma once

#include "runtimes/go/program.h"

#define GO_CYCLE_NAME "Concurrent GC"

void go_cycles_note_start(struct target *target, int64_t attached_ns);

// For EVENT_GO_CYCLE_START and EVENT_GO_MARKED.
void go_cycles_decode(struct target *target, const struct event_header *event);

struct activity_under_way go_cycles_under_way(struct target *target);

// What is known so far of the cycle that is under way.
struct collection go_cycles_identify(const struct go_cycle *cycle);

// Counts one of the collector's pauses that has been sent, and sends the cycle if that was its last.
void go_cycles_add_pause(struct target *target, const struct pause_event *event, int64_t total_ns);

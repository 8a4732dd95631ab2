// With --light, decides when the scheduler is watched. It is for the main thread.
#pragma once

#include "kernel/kernel.h"
#include "output/pipeline.h"
#include "runtime/target.h"

struct light {
    int64_t slow_ns; // 0 without --light
    int64_t wanted_until_ns;
    bool has_warned;
};

void light_note_event(struct light *light, const struct event_header *event);
void light_note_process(struct light *light, const struct process_state *state, int64_t now_ns);

// Attaches to the scheduler or detaches from it, if that is due. Returns whether it did.
bool light_update(struct light *light, struct kernel *kernel, struct pipeline *pipeline, int64_t now_ns);

// For any thread: adds what is not always seen to a process's `missing`.
void light_note_missing(struct target *target);

// What no record of a process says yet: its CPU use so far, and what it is in the middle of.
#pragma once

#include <stdatomic.h>

#include "output/pipeline.h"
#include "stacks/inspector.h"

// A zeroed one is ready, once its source has a pid. The worker writes it, and a scrape reads it.
struct live_status_watch {
    struct live_source source;
    const struct process_state *state;
    bool knows_gc_cpu;
    int64_t counted_ns;
    _Atomic int64_t gc_cpu_ns; // at that time
    // These are 0 if nothing is in progress.
    _Atomic int64_t early_pause_began_ns; // of a pause that the probes did not see begin
    _Atomic int64_t cycle_began_ns;
};

// From now on each scrape reads the kernel side's state itself, so a stall shows even if the worker is stuck.
void live_status_export(struct live_status_watch *watch, struct inspector *inspector,
                        struct exporter *exporter, bool sees_switches);

// Keeps it up to date, if it is exported. Returns when to call it again.
int64_t live_status_poll(struct live_status_watch *watch, struct inspector *inspector, int64_t now_ns);

// Passes the process's CPU use on, for the next interval or summary.
void live_status_note_cpu(struct inspector *inspector, struct pipeline *pipeline);

// What no record of a target says yet: its CPU use so far, and what it is in the middle of.
#pragma once

#include "stacks/inspector.h"
#include "trace/target.h"

// A zeroed one is ready, once it has its target and inspector.
struct vitals_watch {
    const struct target *target;
    struct inspector *inspector;
    int64_t counted_ns;
    int64_t gc_cpu_ns; // at that time
};

// Passes its CPU use on, for the next interval or summary.
void vitals_note_cpu(const struct vitals_watch *watch);

// Keeps the exporter informed, if there is one. Returns when to call it again.
int64_t vitals_poll(struct vitals_watch *watch, int64_t now_ns);

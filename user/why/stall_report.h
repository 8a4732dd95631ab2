// Makes the `stall` record for something that is still going.
#pragma once

#include "why/observation.h"

enum hang_kind {
    HANG_PAUSE,
    HANG_CYCLE,
    HANG_ALLOC_STALL,
    HANG_LOCK,
    HANG_LOG_WRITE,
};

struct hang {
    enum hang_kind kind;
    uint64_t id; // among those of its kind
    int64_t began_ns;
    bool is_lower_bound; // it began before the attach
    uint32_t tid;        // of the thread that waits; 0 for a pause or a cycle
};

// Sends nothing if it has ended meanwhile, or turns out to be something else.
void stall_report(struct inspector *inspector, struct observation *observation, const struct hang *hang);

// Makes the `stall` record for something that is still going.
#pragma once

#include "why/observation.h"

enum stall_kind {
    STALL_PAUSE,
    STALL_CYCLE,
    STALL_ALLOC_STALL,
    STALL_LOCK,
    STALL_LOG_WRITE,
};

struct ongoing_stall {
    enum stall_kind kind;
    uint64_t id; // among those of its kind
    int64_t began_ns;
    bool is_lower_bound; // it began before the attach
    uint32_t tid;        // of the thread that waits; 0 for a pause or a cycle
};

// Sends nothing if it has ended meanwhile, or turns out to be something else.
void stall_report(struct inspector *inspector, struct observation *observation,
                  const struct ongoing_stall *ongoing);

// What one process's records add up to, over a whole trace or one interval. Zeroed totals are empty.
#pragma once

#include "model/finding_log.h"
#include "model/histogram.h"
#include "model/lock_ranking.h"
#include "model/tallies.h"

struct totals {
    struct histogram pauses;
    int64_t lost_events;
    optional allocated_bytes;
    int64_t most_allocated_bytes; // between two collections
    bool missed_allocation;
    optional allocated_old_bytes;
    optional promoted_bytes;
    optional assist_ns;
    struct tallies by_cause;
    struct tallies by_verdict;
    struct tallies by_flag;
    struct tallies by_phase;
    struct tally cycles;
    struct tally aborted_cycles;
    struct tally alloc_stalls;
    struct lock_ranking locks;
    optional lock_wait_ns;
    optional heap_after_gc_bytes;
    struct finding_log findings;
    missing_list losses;
    struct arena arena;
};

void totals_add(struct totals *totals, const struct record *record);

// Fills in what the records say of a summary. `unwatched` is added to.
void totals_summarize(const struct totals *totals, struct summary *summary, struct arena *arena);

// Frees their memory and leaves them empty.
void totals_clear(struct totals *totals);

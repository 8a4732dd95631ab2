// What one process's collections say about its heap. A zeroed one has seen none.
#pragma once

#include "findings/event.h"

#define HEAP_LATEST 4
#define TREND_SCALES 3
#define TREND_POINTS 32

// A collection of the whole heap, or a cycle of a collector that has only those.
struct sweep {
    int64_t from_us, to_us;
    int64_t ns;
    bool is_concurrent;
    bool is_exact; // it left only live data, and none that threads allocated meanwhile
    bool is_out_of_space;
    optional before_bytes, after_bytes;
    int64_t freed_bytes;
};

// The least that was left after any collection in each of some equal periods.
struct floors {
    struct floor {
        int64_t time_us;
        int64_t bytes;
    } points[TREND_POINTS];
    size_t count;
    bool is_new; // the latest collection began a period
};

struct heap {
    optional limit_bytes;
    optional first_bytes, latest_bytes; // left by those collections
    struct sweep sweeps[HEAP_LATEST];   // latest first
    size_t sweep_count;
    int64_t freed_ahead_bytes; // by cycles that are still to be reported
    size_t sweeps_in_a_row;    // with no lesser collection between
    bool has_just_swept;
    bool sweeps_concurrently;
    bool has_young_cycles;
    int64_t roomy_us;      // when a collection last freed much
    int whole_sweeps;      // that began since then, and reached old objects
    int64_t waited_for_us; // when a thread last had to wait for memory
    // While it fills, this tells how fast.
    int64_t most_bytes, rise_from_bytes, rise_from_us, rise_to_us;
    int64_t least_freed_bytes;
    int64_t filling_until_us;
    bool follows_cycle;
    // Of the collections that reach old objects, and of all.
    struct floors live[TREND_SCALES], used[TREND_SCALES];
};

struct trend {
    struct floor from, to;
    int64_t full_in_us; // 0 if the limit is not known
};

void heap_note(struct heap *heap, const struct event *event);

// How many of the latest sweeps show that it is full, or 0.
size_t heap_futile_sweeps(const struct heap *heap);

// What threads allocate is known only roughly for one cycle, so a cycle is given the mean of what the latest
// freed.
struct sweep heap_latest_sweep(const struct heap *heap);

// Whether live data has risen steadily for ten minutes or more. It can change only with a new period.
bool heap_is_growing(const struct heap *heap, struct trend *trend);
bool heap_has_new_period(const struct heap *heap);

// One row of a process's timeline, in bounded memory: the longest events in full, the next longest as marks,
// and the rest added up in bins of time. A zeroed lane is empty.
#pragma once

#include "format/html/longest.h"

struct bin {
    int64_t number; // its start, in bins since 1970
    int64_t count, total_ns, max_ns;
    int16_t verdict; // of its longest
};

struct lane {
    int64_t count, max_ns;
    struct longest marks;
    struct longest details; // also among the marks
    struct bin *bins;       // in order; none is empty
    size_t bin_count;
    int bin_doublings;
};

// Shared by all lanes. Each may keep as much as any other, and that shrinks when they hold too much in all.
struct allowance {
    size_t marks, details;
    size_t used_marks_and_bins, used_detail_bytes;
};

struct allowance allowance_initial(void);

// Returns whether it was overspent and has shrunk, after which every lane needs lane_trim().
bool allowance_shrink(struct allowance *allowance);

// `record` is NULL if it has no details worth keeping.
void lane_add(struct lane *lane, struct allowance *allowance, struct mark mark, const struct record *record);
void lane_trim(struct lane *lane, struct allowance *allowance);
void lane_clear(struct lane *lane, struct allowance *allowance);

// Its marks and bins, with times from `origin_us`. page/types.d.ts has the layout.
json_t *lane_to_json(const struct lane *lane, int64_t origin_us);

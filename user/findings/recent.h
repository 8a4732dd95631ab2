// What something has cost in about the last half minute. A zeroed one is empty.
#pragma once

#include "util/base.h"

#define US_PER_S INT64_C(1000000)
#define RECENT_SECONDS 30
#define RECENT_SLOT_US (US_PER_S / 2)
#define RECENT_SLOTS (RECENT_SECONDS * US_PER_S / RECENT_SLOT_US + 1)

struct sum {
    int64_t from_us; // when the first of it began
    double ns;
    double max_ns;
    double count;
    double points; // what it weighs with its rule
};

struct recent {
    int64_t newest; // slot, counted from 1970
    struct sum slots[RECENT_SLOTS];
};

// Spreads it evenly from its start until `to_us`.
void recent_add(struct recent *recent, const struct sum *part, int64_t to_us);

// Of the slots that hold these moments, and those between.
struct sum recent_sum(const struct recent *recent, int64_t from_us, int64_t to_us);

void sum_add(struct sum *sum, const struct sum *part);

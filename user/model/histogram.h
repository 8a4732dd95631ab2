// Durations in bounded memory, with percentiles within 1%. A zeroed histogram is empty.
#pragma once

#include "model/record.h"

#define HISTOGRAM_POWERS 63

struct histogram {
    int64_t count;
    int64_t total_ns;
    int64_t min_ns;
    int64_t max_ns;
    // Row k divides (2^(k-1), 2^k] evenly, and is allocated when first used.
    struct histogram_row *rows[HISTOGRAM_POWERS];
};

void histogram_add(struct histogram *histogram, int64_t ns);

// Frees its memory and leaves it empty.
void histogram_clear(struct histogram *histogram);

// By nearest rank. Unknown if the histogram is empty.
optional histogram_percentile(const struct histogram *histogram, int per_thousand);

// Those that a summary has.
void histogram_set_percentiles(const struct histogram *histogram, struct summary *summary);

// The power-of-two buckets that are not empty.
bucket_list histogram_buckets(const struct histogram *histogram, struct arena *arena);

// The same from counts by power.
bucket_list histogram_buckets_of(const int64_t counts[HISTOGRAM_POWERS], struct arena *arena);

// The reverse: adds buckets to counts by power.
void histogram_count_buckets(int64_t counts[HISTOGRAM_POWERS], const bucket_list *buckets);

// The k of the bucket (2^(k-1), 2^k] that holds a duration.
int histogram_power(int64_t ns);

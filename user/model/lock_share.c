// The part of a `lock` record that falls inside a window of time, taking its waits to be evenly spread.
#include "model/lock_share.h"

#include "model/histogram.h"

static int64_t scaled(int64_t whole, double fraction)
{
    double part = (double)whole * fraction + 0.5;
    return part < (double)whole ? (int64_t)part : whole;
}

// Rounding the running total keeps the sum right. It goes from the longest down, so that those are kept.
static bucket_list scaled_histogram(const struct lock *whole, const struct lock *part, struct arena *arena)
{
    int64_t before[HISTOGRAM_POWERS] = {0}, after[HISTOGRAM_POWERS] = {0}, counted = 0, given = 0;
    histogram_count_buckets(before, &whole->histogram);
    double fraction = (double)part->waits.value / (double)MAX(whole->waits.value, 1);
    int highest = part->max_ns.known ? histogram_power(part->max_ns.value) : HISTOGRAM_POWERS - 1;
    for (int power = HISTOGRAM_POWERS; power--;) {
        counted = add_saturating(counted, before[power]);
        int64_t due = MAX(scaled(counted, fraction), counted > 0);
        after[MIN(power, highest)] += due - given;
        given = due;
    }
    return histogram_buckets_of(after, arena);
}

bool lock_share(const struct record *record, int64_t period_end_us, struct window window,
                struct record *share)
{
    const struct lock *whole = &record->lock;
    int64_t from_us = record->time_us, to_us = from_us + whole->span_ns.value / NS_PER_US;
    if (!whole->span_ns.known) {
        to_us = MIN(MAX(period_end_us, from_us), from_us + LOCK_PERIOD_US);
        from_us = MIN(from_us, to_us - whole->max_ns.value / NS_PER_US);
    }
    *share = *record;
    share->arena = (struct arena){0};
    if (from_us >= window.since_us && from_us < window.until_us && to_us <= window.until_us)
        return true;
    share->time_us = MAX(from_us, window.since_us);
    int64_t inside_us = MIN(to_us, window.until_us) - share->time_us;
    if (inside_us <= 0)
        return false;
    double fraction = (double)inside_us / (double)(to_us - from_us);
    struct lock *part = &share->lock;
    part->is_estimate = known(true);
    part->span_ns = known(MIN(inside_us, INT64_MAX / NS_PER_US) * NS_PER_US);
    part->total_ns.value = scaled(whole->total_ns.value, fraction);
    part->max_ns.value = MIN(whole->max_ns.value, MIN(part->span_ns.value, part->total_ns.value));
    // Long waits reach into the window from outside it, so there are at least enough to fill the time.
    int64_t fewest = part->max_ns.value > 0 ? (part->total_ns.value - 1) / part->max_ns.value + 1 : 1;
    part->waits.value = MIN(whole->waits.value, MAX(scaled(whole->waits.value, fraction), fewest));
    part->waiters.value = MIN(whole->waiters.value, part->waits.value);
    part->histogram = scaled_histogram(whole, part, &share->arena);
    return true;
}

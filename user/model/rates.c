// A service's figures as rates. docs/fleet.md gives the thresholds in words.
#include "model/rates.h"

#include <math.h>

// In standard deviations, if pauses came at random.
#define LEAST_SURPRISE 5
// Pauses that stop a process for less than this do no harm, however many there are.
#define LEAST_STOPPED 0.005

static const struct {
    const char *name;
    double ratio, difference;
    int64_t events; // behind the larger figure, or for a percentile behind both
} rates[] = {
    [RATE_STOPPED] = {"stopped_share", 2, 0.02, 10},
    [RATE_PAUSES] = {"pauses_per_minute", 2, 1, 10},
    [RATE_P50] = {"p50_ns", 2, 10 * NS_PER_MS, 20},
    [RATE_P99] = {"p99_ns", 2, 25 * NS_PER_MS, 200},
    [RATE_MEMORY_WAITERS] = {"threads_waiting_for_memory", 2, 0.02, 10},
    // Warming up alone makes threads wait for seconds, and for a different time in each run.
    [RATE_LOCK_WAITERS] = {"threads_waiting_for_locks", 4, 0.5, 30},
};

const char *rate_name(enum rate rate)
{
    return rates[rate].name;
}

static bool watched(const struct summary *summary, const char *feature)
{
    list_for_each (each, &summary->unwatched)
        if (text_equals(each->feature, feature))
            return false;
    return true;
}

static optional_real per_traced(const struct summary *summary, int64_t amount, double scale, bool is_known)
{
    int64_t traced_ns = summary->traced_ns.value;
    return (optional_real){traced_ns ? (double)amount * scale / (double)traced_ns : 0, is_known && traced_ns};
}

optional_real rate_of(const struct summary *summary, enum rate rate)
{
    bool has_pauses = summary->pauses.known && watched(summary, "pauses");
    switch (rate) {
    case RATE_STOPPED:
        return per_traced(summary, summary->total_ns.value, 1, has_pauses);
    case RATE_PAUSES:
        return per_traced(summary, summary->pauses.value, 60 * NS_PER_S, has_pauses);
    case RATE_P50:
    case RATE_P99: {
        optional ns = rate == RATE_P50 ? summary->p50_ns : summary->p99_ns;
        return (optional_real){(double)ns.value, ns.known && has_pauses};
    }
    case RATE_MEMORY_WAITERS:
        return per_traced(summary, summary->alloc_stalls ? summary->alloc_stalls->total_ns.value : 0, 1,
                          watched(summary, "alloc_stall") && watched(summary, "alloc_stalls"));
    default:
        return per_traced(summary, summary->lock_wait_ns.value, 1, watched(summary, "locks"));
    }
}

static int64_t events_behind(const struct summary *larger, const struct summary *smaller, enum rate rate)
{
    switch (rate) {
    case RATE_P50:
    case RATE_P99:
        return MIN(larger->pauses.value, smaller->pauses.value);
    case RATE_MEMORY_WAITERS:
        return larger->alloc_stalls ? larger->alloc_stalls->count.value : 0;
    case RATE_LOCK_WAITERS: // waits come in bursts, so each second of them counts as one
        return larger->lock_wait_ns.value / NS_PER_S;
    default:
        return larger->pauses.value;
    }
}

// At one rate, the pauses would be split between the two as their traced times are.
static bool are_pauses_split_unevenly(const struct summary *a, const struct summary *b)
{
    double all = (double)a->pauses.value + (double)b->pauses.value,
           share = (double)a->traced_ns.value / ((double)a->traced_ns.value + (double)b->traced_ns.value);
    return fabs((double)a->pauses.value - all * share) >= LEAST_SURPRISE * sqrt(all * share * (1 - share));
}

bool rate_has_changed(const struct summary *before, const struct summary *after, enum rate rate)
{
    optional_real old = rate_of(before, rate), new = rate_of(after, rate);
    const struct summary *larger = old.value > new.value ? before : after,
                         *smaller = larger == before ? after : before;
    double high = MAX(old.value, new.value), low = MIN(old.value, new.value);
    if (!old.known || !new.known || high < rates[rate].ratio * low || high - low < rates[rate].difference)
        return false;
    // A trace that was too short to expect a few such events shows nothing by lacking them.
    bool is_percentile = rate == RATE_P50 || rate == RATE_P99;
    double brevity =
        is_percentile ? 1 : MIN(2 * (double)smaller->traced_ns.value / (double)larger->traced_ns.value, 1);
    if ((double)events_behind(larger, smaller, rate) * brevity < (double)rates[rate].events)
        return false;
    return rate != RATE_PAUSES ||
           (are_pauses_split_unevenly(before, after) && rate_of(larger, RATE_STOPPED).value >= LEAST_STOPPED);
}

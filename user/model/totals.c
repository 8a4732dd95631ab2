// What one process's records add up to.
#include "model/totals.h"

void totals_add(struct totals *totals, const struct record *record)
{
    if (record->type == RECORD_PAUSE)
        histogram_add(&totals->pauses, record->pause.total_ns.value);
    else if (record->type == RECORD_LOST)
        totals->lost_events = add_saturating(totals->lost_events, record->lost.count.value);
}

void totals_summarize(const struct totals *totals, struct summary *summary, struct arena *arena)
{
    const struct histogram *pauses = &totals->pauses;
    summary->pauses = known(pauses->count);
    summary->total_ns = known(pauses->total_ns);
    summary->p50_ns = histogram_percentile(pauses, 500);
    summary->p99_ns = histogram_percentile(pauses, 990);
    summary->p999_ns = histogram_percentile(pauses, 999);
    summary->max_ns = histogram_percentile(pauses, 1000);
    summary->histogram = histogram_buckets(pauses, arena);
    summary->lost_events = known(totals->lost_events);
}

void totals_clear(struct totals *totals)
{
    histogram_clear(&totals->pauses);
    *totals = (struct totals){0};
}

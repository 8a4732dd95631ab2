// What one process's records add up to.
#include "model/totals.h"

#include "model/labels.h"
#include "model/phases.h"
#include "model/unwatched.h"

// With so many like the largest, the two ends come to no more than an eighth.
#define ENOUGH_COLLECTIONS 14

// Two levels: enough for G1's workers, and for reference processing inside a marking phase.
static void add_phases(struct totals *totals, const char *within, const phase_list *phases)
{
    list_for_each (phase, phases) {
        tallies_add(&totals->by_phase, within, phase->name, phase->ns.value);
        list_for_each (inner, &phase->phases)
            if (!phase_is_moment(inner))
                tallies_add(&totals->by_phase, phase->name, inner->name, inner->ns.value);
    }
}

static void add_allocation(struct totals *totals, optional bytes)
{
    optional_add(&totals->allocated_bytes, bytes);
    totals->most_allocated_bytes = MAX(totals->most_allocated_bytes, bytes.value);
}

// What came before the first collection and after the last is never seen. That matters if there were few.
static bool allocated_is_lower_bound(const struct totals *totals)
{
    return totals->missed_allocation ||
           totals->most_allocated_bytes > totals->allocated_bytes.value / ENOUGH_COLLECTIONS;
}

static void add_pause(struct totals *totals, const struct pause *pause)
{
    int64_t ns = pause->total_ns.value;
    histogram_add(&totals->pauses, ns);
    tallies_add(&totals->by_cause, pause->kind, pause_title(pause), ns);
    if (pause->why)
        list_for_each (part, &pause->why->parts_ns)
            tallies_add(&totals->by_verdict, NULL, part->name, part->number.value);
    list_for_each (flag, &pause->flags)
        tallies_add(&totals->by_flag, NULL, *flag, ns);
    add_phases(totals, WITHIN_PAUSE, &pause->gc.phases);
    // The first collection has nothing to be compared with.
    if (pause->eden_before_bytes.known && (totals->allocated_bytes.known || pause->gc.allocated_bytes.known))
        totals->missed_allocation |= !pause->gc.allocated_bytes.known || !pause->allocated_old_bytes.known;
    optional allocated = pause->gc.allocated_bytes;
    optional_add(&allocated, pause->allocated_old_bytes);
    add_allocation(totals, allocated);
    optional_add(&totals->allocated_old_bytes, pause->allocated_old_bytes);
    optional_add(&totals->promoted_bytes, pause_newly_promoted_bytes(pause));
}

static void add_cycle(struct totals *totals, const struct cycle *cycle)
{
    tally_add(&totals->cycles, cycle->total_ns.value);
    if (text_equals(cycle->outcome, OUTCOME_ABORTED))
        tally_add(&totals->aborted_cycles, cycle->total_ns.value);
    add_phases(totals, WITHIN_CYCLE, &cycle->gc.phases);
    add_allocation(totals, cycle->gc.allocated_bytes);
    totals->missed_allocation |= cycle->allocated_is_lower_bound.value;
    optional_add(&totals->assist_ns, cycle->assist_ns);
}

static void add_lock(struct totals *totals, const struct lock *lock)
{
    lock_ranking_add(&totals->locks, lock);
    if (!lock_kind_is_pool(lock->kind))
        optional_add(&totals->lock_wait_ns, lock->total_ns);
}

static void add_loss(struct totals *totals, const struct lost *lost)
{
    unwatched_note_loss(&totals->losses, lost, &totals->arena);
    if (!text_equals(lost->what, LOST_STACKS) && !text_equals(lost->what, LOST_STALLS) &&
        !text_equals(lost->what, LOST_VIRTUAL_THREADS))
        totals->lost_events = add_saturating(totals->lost_events, lost->count.value);
}

void totals_add(struct totals *totals, const struct record *record)
{
    if (record->type == RECORD_PAUSE && record->pause.thread)
        return;
    if (record->type == RECORD_PAUSE)
        add_pause(totals, &record->pause);
    else if (record->type == RECORD_CYCLE)
        add_cycle(totals, &record->cycle);
    else if (record->type == RECORD_ALLOC_STALL)
        tally_add(&totals->alloc_stalls, record->alloc_stall.total_ns.value);
    else if (record_is_contention(record))
        add_lock(totals, &record->lock);
    else if (record->type == RECORD_FINDING)
        finding_log_add(&totals->findings, record->time_us, &record->finding);
    else if (record->type == RECORD_LOST)
        add_loss(totals, &record->lost);
    if (record_heap_after_gc(record).known)
        totals->heap_after_gc_bytes = record_heap_after_gc(record);
}

static struct tally *copy_if_any(const struct tally *tally, struct arena *arena)
{
    return tally->count.value ? memcpy(arena_allocate(arena, sizeof(*tally)), tally, sizeof(*tally)) : NULL;
}

void totals_summarize(const struct totals *totals, struct summary *summary, struct arena *arena)
{
    const struct histogram *pauses = &totals->pauses;
    summary->pauses = known(pauses->count);
    summary->total_ns = known(pauses->total_ns);
    histogram_set_percentiles(pauses, summary);
    summary->max_ns = histogram_percentile(pauses, 1000);
    summary->histogram = histogram_buckets(pauses, arena);
    summary->lost_events = known(totals->lost_events);
    summary->allocated_bytes = totals->allocated_bytes;
    if (allocated_is_lower_bound(totals))
        summary->allocated_is_lower_bound = known(true);
    summary->allocated_old_bytes = totals->allocated_old_bytes;
    summary->promoted_bytes = totals->promoted_bytes;
    summary->assist_ns = totals->assist_ns;
    summary->by_cause = tallies_longest_first(&totals->by_cause, arena);
    summary->verdicts_ns = tallies_totals(&totals->by_verdict, arena);
    summary->by_flag = tallies_longest_first(&totals->by_flag, arena);
    summary->by_phase = tallies_longest_first(&totals->by_phase, arena);
    summary->cycles = copy_if_any(&totals->cycles, arena);
    summary->aborted_cycles = copy_if_any(&totals->aborted_cycles, arena);
    summary->alloc_stalls = copy_if_any(&totals->alloc_stalls, arena);
    summary->locks = lock_ranking_worst(&totals->locks, arena);
    summary->lock_wait_ns = totals->lock_wait_ns;
    summary->heap_after_gc_bytes = totals->heap_after_gc_bytes;
    summary->findings = finding_log_list(&totals->findings, 0, arena);
    list_for_each (loss, &totals->losses)
        unwatched_add(&summary->unwatched, loss->feature, loss->reason, arena);
}

void totals_clear(struct totals *totals)
{
    histogram_clear(&totals->pauses);
    lock_ranking_clear(&totals->locks);
    finding_log_clear(&totals->findings);
    arena_free(&totals->arena);
    arena_free(&totals->by_cause.arena);
    arena_free(&totals->by_verdict.arena);
    arena_free(&totals->by_flag.arena);
    arena_free(&totals->by_phase.arena);
    *totals = (struct totals){0};
}

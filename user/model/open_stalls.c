// What one process is still stalled in.
#include "model/open_stalls.h"

#include "model/copies.h"
#include "model/histogram.h"
#include "model/threads.h"
#include "model/verdict.h"

// A JVM that exits waits 300 ms for threads in native code.
#define LONGEST_USUAL_EXIT_NS (500 * NS_PER_MS)

static enum record_type ending_type(const struct stall *stall)
{
    return text_equals(stall->what, "pause")         ? RECORD_PAUSE
           : text_equals(stall->what, "alloc_stall") ? RECORD_ALLOC_STALL
           : text_equals(stall->what, "lock")        ? RECORD_LOCK
                                                     : RECORD_TYPE_COUNT;
}

static int64_t tid_of(const struct thread *thread)
{
    return thread ? thread->tid.value : 0;
}

static int64_t middle_us(const struct record *stall)
{
    return stall->time_us + stall->stall.elapsed_ns.value / NS_PER_US / 2;
}

static bool ends_or_replaces(const struct record *record, const struct record *open)
{
    enum record_type type = ending_type(&open->stall);
    if (record->type == RECORD_STALL)
        return ending_type(&record->stall) == type &&
               tid_of(record->stall.waiter) == tid_of(open->stall.waiter);
    if (record->type != type)
        return false;
    if (type == RECORD_LOCK)
        return record->lock.total_ns.value >= open->stall.elapsed_ns.value / 2 &&
               text_equals(record->lock.lock, open->stall.lock);
    return record->time_us + record_length_ns(record).value / NS_PER_US > middle_us(open) &&
           (type == RECORD_PAUSE || tid_of(record->alloc_stall.thread) == tid_of(open->stall.waiter));
}

static struct record stall_copy(const struct record *record)
{
    struct record copy = record_of_type(RECORD_STALL);
    struct arena *arena = &copy.arena;
    const struct stall *stall = &record->stall;
    copy.time_us = record->time_us;
    copy.host = arena_text(arena, record->host);
    copy.pid = record->pid;
    copy.name = arena_text(arena, record->name);
    copy.stall = (struct stall){.what = arena_text(arena, stall->what),
                                .elapsed_ns = stall->elapsed_ns,
                                .elapsed_is_lower_bound = stall->elapsed_is_lower_bound,
                                .op = arena_text(arena, stall->op),
                                .why = stall->why ? open_stall_why(stall->why, 0, arena) : NULL,
                                .lock = arena_text(arena, stall->lock),
                                .cause = arena_text(arena, stall->cause),
                                .kind = arena_text(arena, stall->kind),
                                .taken_in = arena_text(arena, stall->taken_in),
                                .waiter = thread_copy(stall->waiter, arena),
                                .holder = thread_copy(stall->holder, arena)};
    return copy;
}

static void forget(struct open_stalls *stalls, size_t index)
{
    record_free(&stalls->latest[index]);
    stalls->count--;
    memmove(&stalls->latest[index], &stalls->latest[index + 1],
            (stalls->count - index) * sizeof(struct record));
}

// Rotated files may be read in any order.
static bool is_out_of_date(const struct open_stalls *stalls, const struct record *stall)
{
    const struct record *pause = open_stalls_pause(stalls);
    return ending_type(&stall->stall) == RECORD_PAUSE &&
           (stalls->pauses_ended_us > middle_us(stall) ||
            (pause && middle_us(pause) > middle_us(stall) + SAME_TIME_US));
}

void open_stalls_note(struct open_stalls *stalls, const struct record *record)
{
    bool is_stall = record->type == RECORD_STALL;
    if (record->type == RECORD_PAUSE && record->pause.thread)
        return;
    if (is_stall && (ending_type(&record->stall) == RECORD_TYPE_COUNT || is_out_of_date(stalls, record)))
        return;
    if (record->type == RECORD_PAUSE)
        stalls->pauses_ended_us =
            MAX(stalls->pauses_ended_us, record->time_us + record->pause.total_ns.value / NS_PER_US);
    for (size_t i = stalls->count; i--;)
        if (ends_or_replaces(record, &stalls->latest[i]))
            forget(stalls, i);
    if (!is_stall)
        return;
    if (stalls->count == MAX_OPEN_STALLS)
        forget(stalls, 0);
    stalls->latest = must(reallocarray(stalls->latest, stalls->count + 1, sizeof(struct record)));
    stalls->latest[stalls->count++] = stall_copy(record);
}

void open_stalls_clear(struct open_stalls *stalls)
{
    for (size_t i = 0; i < stalls->count; i++)
        record_free(&stalls->latest[i]);
    free(stalls->latest);
    *stalls = (struct open_stalls){0};
}

const struct record *open_stalls_pause(const struct open_stalls *stalls)
{
    for (size_t i = 0; i < stalls->count; i++)
        if (ending_type(&stalls->latest[i].stall) == RECORD_PAUSE)
            return &stalls->latest[i];
    return NULL;
}

struct why *open_stall_why(const struct why *found, int64_t total_ns, struct arena *arena)
{
    struct why unseen = {.verdict = verdict_name(VERDICT_UNKNOWN), .text = "Its cause was not seen."};
    struct why *why = why_copy(found ? found : &unseen, arena);
    why->parts_ns = (number_map){0};
    *list_append(arena, &why->parts_ns) = (struct named_number){why->verdict, known(total_ns)};
    return why;
}

static struct lock lock_of(const struct stall *stall, int64_t total_ns, struct arena *arena)
{
    int64_t counts[HISTOGRAM_POWERS] = {0};
    counts[histogram_power(total_ns)] = 1;
    return (struct lock){.lock_id = arena_printf(arena, "stall:%s", stall->lock ? stall->lock : ""),
                         .lock = stall->lock,
                         .kind = stall->kind,
                         .taken_in = stall->taken_in,
                         .is_estimate = known(true), // others may have been waiting too
                         .span_ns = known(total_ns),
                         .waits = known(1),
                         .waiters = known(1),
                         .waiters_is_lower_bound = known(true),
                         .total_ns = known(total_ns),
                         .max_ns = known(total_ns),
                         .histogram = histogram_buckets_of(counts, arena),
                         .waiter = stall->waiter,
                         .holder = stall->holder};
}

bool open_stall_conclude(const struct record *stall, int64_t ended_us, struct record *record)
{
    const struct stall *seen = &stall->stall;
    *record = record_of_type(ending_type(seen));
    record->time_us = stall->time_us;
    record->host = stall->host;
    record->pid = stall->pid;
    record->name = stall->name;
    int64_t age_us = MIN(MAX(ended_us - stall->time_us, 0), INT64_MAX / NS_PER_US);
    bool is_current = age_us <= 2 * (seen->elapsed_ns.value / NS_PER_US) + STALL_DELAY_US;
    // The end of a wait for a lock is written seconds after it, so its absence shows nothing.
    int64_t total_ns =
        MAX(seen->elapsed_ns.value, is_current && record->type != RECORD_LOCK ? age_us * NS_PER_US : 0);
    struct why *why = open_stall_why(seen->why, total_ns, &record->arena);
    if (record->type == RECORD_PAUSE) {
        record->pause = (struct pause){
            .total_ns = known(total_ns), .unfinished = known(true), .op = seen->op, .why = why};
        return !operation_is_exit(seen->op);
    }
    if (record->type == RECORD_LOCK)
        record->lock = lock_of(seen, total_ns, &record->arena);
    else
        record->alloc_stall =
            (struct alloc_stall){known(total_ns), known(true), seen->waiter, why, seen->cause};
    return is_current;
}

bool operation_is_exit(const char *operation)
{
    return text_equals(operation, "Exit") || text_equals(operation, "Halt") || text_equals(operation, "None");
}

bool pause_may_be_exit(const char *operation, int64_t length_ns)
{
    return operation_is_exit(operation) ||
           ((!operation || text_equals(operation, "Cleanup")) && length_ns < LONGEST_USUAL_EXIT_NS);
}

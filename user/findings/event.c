// A record as the rules see it.
#include "findings/event.h"

// A record of waits with no `span_ns` is from a version that wrote one this often.
#define OLD_LOCK_PERIOD_NS (10 * NS_PER_S)
#define MAX_WAITERS 1000000

static enum verdict verdict_named(const char *name)
{
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (text_equals(verdict_name(verdict), name))
            return verdict;
    return VERDICT_UNKNOWN;
}

static bool is_short_of_cpu(const struct event *event)
{
    return event->is_going &&
           (event->verdict == VERDICT_CPU_CONTENDED || event->verdict == VERDICT_CPU_THROTTLED);
}

// Threads that are short of a CPU still run for part of the time.
static int64_t starved_ns(const struct event *event)
{
    double running = MIN(MAX(event->record->stall.gc_cpu_cores.value, 0), 0.5);
    return event->ns - (int64_t)((double)event->ns * running);
}

static void take_why(struct event *event)
{
    const struct why *why = event->why;
    event->verdict = why ? verdict_named(why->verdict) : VERDICT_UNKNOWN;
    if (!why || !why->parts_ns.count) {
        event->parts.ns[event->verdict] = is_short_of_cpu(event) ? starved_ns(event) : event->ns;
        return;
    }
    list_for_each (part, &why->parts_ns)
        event->parts.ns[verdict_named(part->name)] = MIN(part->number.value, event->ns);
}

static void take_stall(struct event *event, const struct stall *stall)
{
    static const char *const names[] = {[SORT_PAUSE] = WHAT_PAUSE,
                                        [SORT_CYCLE] = WHAT_CYCLE,
                                        [SORT_MEMORY_WAIT] = WHAT_ALLOC,
                                        [SORT_LOCK_WAIT] = WHAT_LOCK,
                                        [SORT_LOG_WRITE] = WHAT_LOG_WRITE,
                                        [SORT_CARRIERS] = WHAT_CARRIERS,
                                        [SORT_THREAD_POOL] = WHAT_THREAD_POOL,
                                        [SORT_EVENT_LOOP] = WHAT_EVENT_LOOP};
    for (size_t sort = 0; sort < COUNT_OF(names); sort++)
        if (text_equals(names[sort], stall->what))
            event->sort = sort;
    event->is_going = true;
    event->ns = stall->elapsed_ns.value;
    event->cause = stall->cause;
    event->op = stall->op;
    event->why = stall->why;
    event->waiter = stall->waiter;
    event->lock = (struct lock){.lock = stall->lock,
                                .kind = stall->kind,
                                .taken_in = stall->taken_in,
                                .logging = stall->logging,
                                .log = stall->log,
                                .cure = stall->cure,
                                .held_by_readers = stall->held_by_readers,
                                .waiters = {MIN(stall->waiters.value, MAX_WAITERS), stall->waiters.known},
                                .waiter = stall->waiter,
                                .holder = stall->holder};
}

static void take_pause(struct event *event, const struct pause *pause)
{
    event->sort = SORT_PAUSE;
    event->kind = pause->kind;
    event->cause = pause->gc.cause;
    event->op = pause->op;
    event->why = pause->why;
    event->requester = pause->gc.requester;
    event->is_collection = !text_equals(pause->kind, KIND_VM) && !text_equals(pause->kind, KIND_CYCLE);
}

// The kernel adds up each CPU's share, so on a large host one throttled period can count for seconds.
static int64_t held_back_ns(const struct throttle *throttle)
{
    int64_t ns = MIN(throttle->throttled_ns.value, throttle->span_ns.value), periods_ns;
    if (!throttle->period_ns.known || !throttle->throttled_periods.known ||
        __builtin_mul_overflow(MAX(throttle->throttled_periods.value, 1), throttle->period_ns.value,
                               &periods_ns))
        return ns;
    return MIN(ns, periods_ns);
}

// Returns how long it lasted.
static int64_t take_record(struct event *event, const struct record *record)
{
    event->ns = record_length_ns(record).value;
    switch (record->type) {
    case RECORD_PAUSE:
        if (!record->pause.thread) // which has a heap of its own, and stops no other
            take_pause(event, &record->pause);
        break;
    case RECORD_CYCLE:
        event->sort = SORT_CYCLE;
        event->cause = record->cycle.gc.cause;
        event->requester = record->cycle.gc.requester;
        event->is_collection = true;
        break;
    case RECORD_ALLOC_STALL:
        event->sort = SORT_MEMORY_WAIT;
        event->cause = record->alloc_stall.cause;
        event->why = record->alloc_stall.why;
        event->waiter = record->alloc_stall.thread;
        break;
    case RECORD_STALL:
        take_stall(event, &record->stall);
        break;
    case RECORD_LOCK:
        event->sort = record_is_contention(record) ? SORT_LOCK_WAIT : SORT_OTHER;
        event->lock = record->lock;
        event->waiter = record->lock.waiter;
        event->ns = record->lock.total_ns.value;
        event->count = record->lock.waits.value;
        return record->lock.span_ns.known ? record->lock.span_ns.value : MIN(event->ns, OLD_LOCK_PERIOD_NS);
    case RECORD_THROTTLE:
        event->sort = SORT_THROTTLE;
        event->ns = held_back_ns(&record->throttle);
        return record->throttle.span_ns.value;
    case RECORD_HANDSHAKE:
        event->sort = SORT_HANDSHAKE;
        event->ns = record->handshake.total_ns.value;
        event->count = MAX(record->handshake.count.value, 1);
        event->op = record->handshake.op;
        event->why = record->handshake.why;
        event->requester = record->handshake.requester;
        return event->count > 1 ? record->handshake.span_ns.value : event->ns;
    default:
        break;
    }
    return event->ns;
}

struct event event_of(const struct record *record)
{
    struct event event = {.record = record, .from_us = record->time_us, .count = 1};
    event.to_us = event.from_us + take_record(&event, record) / NS_PER_US;
    if (record->type == RECORD_LOCK)
        event.max_ns = record->lock.max_ns.value;
    else if (event.sort != SORT_THROTTLE && event.count == 1)
        event.max_ns = event.ns;
    take_why(&event);
    event.meaning = vocabulary_meaning(event.kind, event.cause, event.op);
    return event;
}

const char *event_title(const struct event *event)
{
    return event->cause ? event->cause : event->op;
}

bool verdict_is_outside(enum verdict verdict)
{
    return verdict != VERDICT_UNKNOWN && verdict != VERDICT_GC_WORK && verdict != VERDICT_VM_WORK &&
           verdict != VERDICT_LOCK_WAIT;
}

int64_t event_own_ns(const struct event *event)
{
    int64_t ns = event->ns;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        ns -= verdict_is_outside(verdict) ? MIN(event->parts.ns[verdict], ns) : 0;
    return ns;
}

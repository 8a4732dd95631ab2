// How one service's records move its counters.
#include "model/service_metrics.h"

#include "model/verdict.h"
#include "util/unicode.h"

#define DECADE(unit) (unit), (unit)*5 / 2, (unit)*5

const int64_t metrics_bounds_ns[METRICS_BOUNDS] = {
    25 * NS_PER_US,    50 * NS_PER_US,         DECADE(100 * NS_PER_US),
    DECADE(NS_PER_MS), DECADE(10 * NS_PER_MS), DECADE(100 * NS_PER_MS),
    DECADE(NS_PER_S),  DECADE(10 * NS_PER_S),  100 * NS_PER_S};

const char *const metrics_kinds[METRICS_KINDS] = {KIND_YOUNG, KIND_MIXED, KIND_FULL,
                                                  KIND_CYCLE, KIND_VM,    "unknown"};

void metrics_copy_label(char *label, size_t size, const char *text)
{
    unicode_copy_printable(label, size, text ? text : "");
}

bool named_counters_add(struct named_counters *counters, const char *name, int64_t count, int64_t ns)
{
    char label[METRICS_NAME_BYTES];
    metrics_copy_label(label, sizeof(label), name);
    if (text_equals(label, METRICS_OTHERS)) // or there could be two series of that name
        metrics_copy_label(label, sizeof(label), "others");
    size_t place = 0;
    while (place < MIN(counters->used, METRICS_MAX_NAMES) && strcmp(counters->items[place].name, label) != 0)
        place++;
    bool overflows = place == METRICS_MAX_NAMES;
    struct named_counter *counter = &counters->items[place];
    if (place == counters->used) {
        metrics_copy_label(counter->name, sizeof(counter->name), overflows ? METRICS_OTHERS : label);
        counters->used++;
    }
    counter->count = add_saturating(counter->count, count);
    counter->ns = add_saturating(counter->ns, ns);
    return !overflows;
}

static bool lacks(const struct attach *process, const char *feature)
{
    list_for_each (missing, &process->missing)
        if (text_equals(missing->feature, feature))
            return true;
    return false;
}

void service_metrics_expect(struct service_metrics *service, const struct attach *process, bool counts_locks)
{
    service->lock_waits[false].present |= counts_locks;
    service->lock_waits[true].present |= counts_locks && process->knows_loggers;
    service->pool_waits.present |= counts_locks && process->knows_loggers;
    service->throttled_ns.known = true;
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        service->findings[kind].known = service->active_findings[kind].known = true;
    for (int sort = 0; sort < METRICS_STALLS; sort++)
        service->stalls_in_progress_ns[sort].known = true;
    named_counters_add(&service->lost, "lock_waits", 0, 0);
    if (lacks(process, "pauses"))
        return;
    static const char *const losses[] = {"pauses", "alloc_stalls", "gc_details", "evidence"};
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        named_counters_add(&service->lost, losses[i], 0, 0);
    static const struct collector_traits unknown = {.kinds = PAUSES_VM};
    const struct collector_traits *traits = process->traits ? process->traits : &unknown;
    unsigned kinds = lacks(process, "kind") ? PAUSES_UNKNOWN : traits->kinds;
    for (int kind = 0; kind < METRICS_KINDS; kind++)
        service->pauses[kind].present |= kinds >> kind & 1;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        named_counters_add(&service->verdicts, verdict_name(verdict), 0, 0);
    for (size_t i = 0; i < COUNT_OF(traits->failures) && traits->failures[i] && kinds != PAUSES_UNKNOWN; i++)
        named_counters_add(&service->failures, traits->failures[i], 0, 0);
    service->times_to_safepoint.present = service->pause_in_progress_ns.known = true;
    service->alloc_stalls.present |= traits->stalls_allocations && !lacks(process, "alloc_stall");
    if (kinds != PAUSES_UNKNOWN && traits->kinds != PAUSES_VM && !lacks(process, "heap_bytes")) {
        service->allocated_bytes.known |= !lacks(process, "allocated_bytes");
        service->promoted_bytes.known |= kinds & PAUSES_YOUNG && !lacks(process, "promoted_bytes");
    }
    if (kinds & PAUSES_CYCLE)
        service->cycles.present = service->cycle_max_pauses.present = service->cycle_in_progress_ns.known =
            true;
}

static int bucket_of(int64_t ns)
{
    int bucket = 0;
    while (bucket < METRICS_BOUNDS && ns > metrics_bounds_ns[bucket])
        bucket++;
    return bucket;
}

static void observe(struct metric_histogram *histogram, optional ns)
{
    if (!ns.known)
        return;
    histogram->present = true;
    histogram->counts[bucket_of(ns.value)]++;
    histogram->sum_ns = add_saturating(histogram->sum_ns, ns.value);
}

static int add_phases(struct service_metrics *service, const phase_list *phases)
{
    int overflow = 0;
    list_for_each (phase, phases)
        overflow += !named_counters_add(&service->phases, phase->name, 1, phase->ns.value);
    return overflow;
}

static int add_pause(struct service_metrics *service, const struct pause *pause)
{
    int kind = 0;
    while (kind < METRICS_KINDS - 1 && !text_equals(metrics_kinds[kind], pause->kind))
        kind++;
    observe(&service->pauses[kind], pause->total_ns);
    observe(&service->times_to_safepoint, pause->ttsp_ns);
    if (pause->why && pause->why->parts_ns.count) {
        list_for_each (part, &pause->why->parts_ns)
            named_counters_add(&service->verdicts, part->name, 1, part->number.value);
    } else {
        named_counters_add(&service->verdicts, verdict_name(VERDICT_UNKNOWN), 1, pause->total_ns.value);
    }
    list_for_each (flag, &pause->flags)
        named_counters_add(&service->failures, *flag, 1, 0);
    optional_add(&service->allocated_bytes, pause->gc.allocated_bytes);
    optional_add(&service->allocated_bytes, pause->allocated_old_bytes);
    optional_add(&service->promoted_bytes, pause_newly_promoted_bytes(pause));
    return add_phases(service, &pause->gc.phases);
}

// The kernel side counts waits by powers of two. Each goes by the longest that it can have been.
static void add_lock(struct service_metrics *service, const struct lock *lock)
{
    struct metric_histogram *histogram =
        lock_kind_is_pool(lock->kind) ? &service->pool_waits : &service->lock_waits[lock->logging.value != 0];
    histogram->present = true;
    histogram->sum_ns = add_saturating(histogram->sum_ns, lock->total_ns.value);
    list_for_each (bucket, &lock->histogram) {
        int64_t longest_ns = MIN(bucket->le_ns.value, lock->max_ns.known ? lock->max_ns.value : INT64_MAX);
        histogram->counts[bucket_of(longest_ns)] += bucket->count.value;
    }
}

static void add_finding(struct service_metrics *service, const struct finding *finding)
{
    enum finding_kind kind = finding_kind_named(finding->finding);
    if (kind < FINDING_KIND_COUNT && text_equals(finding->state, FINDING_OPEN))
        optional_add(&service->findings[kind], known(1));
}

int service_metrics_add(struct service_metrics *service, const struct record *record)
{
    switch (record->type) {
    case RECORD_PAUSE:
        return record->pause.thread ? 0 : add_pause(service, &record->pause);
    case RECORD_CYCLE:
        observe(&service->cycles, record->cycle.total_ns);
        observe(&service->cycle_max_pauses, record->cycle.pause_max_ns);
        optional_add(&service->allocated_bytes, record->cycle.gc.allocated_bytes);
        optional_add(&service->assist_ns, record->cycle.assist_ns);
        return add_phases(service, &record->cycle.gc.phases);
    case RECORD_ALLOC_STALL:
        observe(&service->alloc_stalls, record->alloc_stall.total_ns);
        return 0;
    case RECORD_LOCK:
        if (record_is_contention(record))
            add_lock(service, &record->lock);
        return 0;
    case RECORD_THROTTLE:
        optional_add(&service->throttled_ns, record->throttle.throttled_ns);
        return 0;
    case RECORD_FINDING:
        add_finding(service, &record->finding);
        return 0;
    case RECORD_LOST:
        if (!text_equals(record->lost.what, LOST_STACKS))
            named_counters_add(&service->lost, record->lost.what, record->lost.count.value, 0);
        return 0;
    default:
        return 0;
    }
}

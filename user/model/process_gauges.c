// What one process adds to its service's gauges.
#include "model/process_gauges.h"

#include "model/finding_log.h"

enum {
    OF_PAUSE,
    OF_CYCLE,
    OF_ALLOC,
    OF_LOCK,
    OF_LOG_WRITE,
    OF_EVENT_LOOP = METRICS_STALLS - 1,
};

const char *const metrics_stalls[METRICS_STALLS] = {WHAT_PAUSE,       WHAT_CYCLE,     WHAT_ALLOC,
                                                    WHAT_LOCK,        WHAT_LOG_WRITE, WHAT_CARRIERS,
                                                    WHAT_THREAD_POOL, WHAT_EVENT_LOOP};

static int sort_of(const struct stall *stall)
{
    int sort = 0;
    while (sort < METRICS_STALLS && !text_equals(metrics_stalls[sort], stall->what))
        sort++;
    return sort;
}

void process_gauges_note(struct process_gauges *gauges, const struct record *record)
{
    open_stalls_note(&gauges->stalls, record);
    if (record_heap_after_gc(record).known)
        gauges->heap_after_gc_bytes = record_heap_after_gc(record);
    if (record->type == RECORD_STALL && sort_of(&record->stall) < METRICS_STALLS)
        gauges->seen[sort_of(&record->stall)] = (struct seen_stall){
            record->time_us, record->time_us + record->stall.elapsed_ns.value / NS_PER_US};
    enum finding_kind kind =
        record->type == RECORD_FINDING ? finding_kind_named(record->finding.finding) : FINDING_KIND_COUNT;
    if (kind < FINDING_KIND_COUNT)
        gauges->open_findings[kind] +=
            text_equals(record->finding.state, FINDING_OPEN) - finding_has_ended(&record->finding);
}

// It is taken to go on until its next report is overdue.
static void show_stall(optional *gauge, struct seen_stall seen, int64_t wall_us)
{
    if (seen.from_us && wall_us <= 2 * seen.to_us - seen.from_us + STALL_DELAY_US)
        *gauge = optional_larger(*gauge, known((wall_us - seen.from_us) * NS_PER_US));
}

static double fullness(optional after_bytes, optional limit_bytes)
{
    return (double)after_bytes.value / (double)MAX(limit_bytes.value, 1);
}

void process_gauges_show(const struct process_gauges *gauges, const struct live_status *status,
                         int64_t wall_us, struct service_metrics *service)
{
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        service->active_findings[kind].value |= gauges->open_findings[kind] > 0;
    if (fullness(gauges->heap_after_gc_bytes, gauges->heap_limit_bytes) >=
        fullness(service->heap_after_gc_bytes, service->heap_limit_bytes)) {
        service->heap_after_gc_bytes = gauges->heap_after_gc_bytes;
        service->heap_limit_bytes = gauges->heap_limit_bytes;
    }
    optional *stalls = service->stalls_in_progress_ns;
    // These two are known to be going, but are stalls only once they have been reported.
    const int64_t ages_ns[] = {[OF_PAUSE] = status->pause_ns, [OF_CYCLE] = status->cycle_ns};
    for (int sort = OF_PAUSE; sort <= OF_CYCLE; sort++)
        if (ages_ns[sort] && wall_us - ages_ns[sort] / NS_PER_US < gauges->seen[sort].to_us)
            stalls[sort] = optional_larger(stalls[sort], known(ages_ns[sort]));
    for (const struct record *open = gauges->stalls.latest;
         open && open < gauges->stalls.latest + gauges->stalls.count; open++)
        if (sort_of(&open->stall) != OF_PAUSE)
            show_stall(
                &stalls[sort_of(&open->stall)],
                (struct seen_stall){open->time_us, open->time_us + open->stall.elapsed_ns.value / NS_PER_US},
                wall_us);
    for (int sort = OF_LOG_WRITE; sort < OF_EVENT_LOOP; sort++)
        show_stall(&stalls[sort], gauges->seen[sort], wall_us);
    // Most blocks of a loop are brief, so one is given only the length that was seen.
    struct seen_stall block = gauges->seen[OF_EVENT_LOOP];
    if (wall_us <= 2 * block.to_us - block.from_us + STALL_DELAY_US)
        show_stall(&stalls[OF_EVENT_LOOP], block, block.to_us);
}

void process_gauges_reset(struct service_metrics *service)
{
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        service->active_findings[kind].value = 0;
    for (int sort = 0; sort < METRICS_STALLS; sort++)
        service->stalls_in_progress_ns[sort].value = 0;
    service->heap_after_gc_bytes = service->heap_limit_bytes = (optional){0};
}

void process_gauges_clear(struct process_gauges *gauges)
{
    open_stalls_clear(&gauges->stalls);
}

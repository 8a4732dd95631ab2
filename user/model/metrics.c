// Which service each process belongs to, and how long a service's series live.
#include "model/metrics.h"

#include <uthash.h>

#include "model/process_gauges.h"
#include "model/service_metrics.h"

struct service {
    struct service_metrics figures;
    int processes;
    int64_t deserted_ns;
    UT_hash_handle hh;
};

struct member {
    struct target_metrics info;
    struct service *service; // NULL if it is skipped
    struct live_status status;
    struct process_gauges gauges;
    UT_hash_handle hh;
};

struct metrics {
    bool counts_locks;
    struct service *services;
    struct member *members;
    struct named_counters lost;
    int64_t overflow;
};

// NOLINTBEGIN(clang-analyzer-unix.Malloc): misreads uthash

struct metrics *metrics_new(bool counts_locks)
{
    struct metrics *metrics = allocate_zeroed(sizeof(*metrics));
    metrics->counts_locks = counts_locks;
    return metrics;
}

static void drop_service(struct metrics *metrics, struct service *service)
{
    HASH_DEL(metrics->services, service);
    free(service);
}

static void drop_expired(struct metrics *metrics, int64_t now_ns)
{
    struct service *service, *following;
    HASH_ITER (hh, metrics->services, service, following)
        if (!service->processes && now_ns - service->deserted_ns >= METRICS_EXPIRY_NS)
            drop_service(metrics, service);
}

// So that a flood of short-lived programs cannot keep a live one out.
static bool drop_longest_deserted(struct metrics *metrics)
{
    struct service *oldest = NULL;
    for (struct service *service = metrics->services; service; service = service->hh.next)
        if (!service->processes && (!oldest || service->deserted_ns < oldest->deserted_ns))
            oldest = service;
    if (oldest)
        drop_service(metrics, oldest);
    return oldest;
}

static struct service *service_for(struct metrics *metrics, const struct service_labels *labels)
{
    static const struct service_labels others = {.process_name = METRICS_OTHERS};
    struct service *service;
    HASH_FIND(hh, metrics->services, labels, sizeof(*labels), service);
    if (service)
        return service;
    if (labels != &others && HASH_COUNT(metrics->services) >= METRICS_MAX_SERVICES) {
        metrics->overflow++;
        if (!drop_longest_deserted(metrics))
            return service_for(metrics, &others);
    }
    service = allocate_zeroed(sizeof(*service));
    service->figures.labels = *labels;
    HASH_ADD(hh, metrics->services, figures.labels, sizeof(*labels), service);
    return service;
}

static struct member *member_of(const struct metrics *metrics, int64_t pid)
{
    struct member *member;
    HASH_FIND(hh, metrics->members, &pid, sizeof(pid), member);
    return member;
}

static void admit(struct metrics *metrics, const struct record *record, const struct attach *process)
{
    struct member *member = member_of(metrics, record->pid.value);
    if (!member) {
        member = allocate_zeroed(sizeof(*member));
        member->info.pid = record->pid.value;
        HASH_ADD(hh, metrics->members, info.pid, sizeof(member->info.pid), member);
    }
    struct target_metrics *info = &member->info;
    metrics_copy_label(info->labels.process_name, sizeof(info->labels.process_name), record->name);
    metrics_copy_label(info->labels.workload, sizeof(info->labels.workload), record->workload);
    metrics_copy_label(info->labels.container_id, sizeof(info->labels.container_id), process->container_id);
    metrics_copy_label(info->labels.runtime, sizeof(info->labels.runtime), process->runtime);
    metrics_copy_label(info->runtime_version, sizeof(info->runtime_version), process->runtime_version);
    metrics_copy_label(info->collector, sizeof(info->collector), process->collector);
    if (record->type != RECORD_ATTACH || member->service)
        return;
    info->is_traced = true;
    member->gauges.heap_limit_bytes = process->heap_limit_bytes;
    member->service = service_for(metrics, &info->labels);
    member->service->processes++;
    service_metrics_expect(&member->service->figures, process, metrics->counts_locks);
}

void metrics_add(struct metrics *metrics, const struct record *record)
{
    struct member *member = record->pid.known ? member_of(metrics, record->pid.value) : NULL;
    if (member)
        process_gauges_note(&member->gauges, record);
    if (record->type == RECORD_ATTACH)
        admit(metrics, record, &record->attach);
    else if (record->type == RECORD_SKIP && record->skip.process.runtime)
        admit(metrics, record, &record->skip.process);
    else if (record->type == RECORD_SKIP) // there was no room even to examine it
        metrics->overflow++;
    else if (member && member->service)
        metrics->overflow += service_metrics_add(&member->service->figures, record);
    else if (record->type == RECORD_LOST)
        named_counters_add(&metrics->lost, record->lost.what, record->lost.count.value, 0);
}

void metrics_note_live_status(struct metrics *metrics, int64_t pid, struct live_status status)
{
    struct member *member = member_of(metrics, pid);
    if (!member || !member->service)
        return;
    status.gc_cpu_ns.value = MAX(status.gc_cpu_ns.value, member->status.gc_cpu_ns.value);
    optional_add(&member->service->figures.gc_cpu_ns,
                 (optional){status.gc_cpu_ns.value - member->status.gc_cpu_ns.value, status.gc_cpu_ns.known});
    member->status = status;
}

void metrics_forget(struct metrics *metrics, int64_t pid, int64_t now_ns)
{
    struct member *member = member_of(metrics, pid);
    if (!member)
        return;
    if (member->service) {
        member->service->processes--;
        member->service->deserted_ns = now_ns;
    }
    HASH_DEL(metrics->members, member);
    process_gauges_clear(&member->gauges);
    free(member);
    drop_expired(metrics, now_ns);
}

static void raise_to(optional *gauge, int64_t ns)
{
    if (ns > gauge->value)
        *gauge = known(ns);
}

struct metrics_snapshot metrics_take_snapshot(struct metrics *metrics, int64_t now_ns, int64_t wall_us,
                                              struct arena *arena)
{
    drop_expired(metrics, now_ns);
    struct metrics_snapshot snapshot = {.lost = metrics->lost, .overflow = metrics->overflow};
    for (const struct member *member = metrics->members; member; member = member->hh.next) {
        *list_append(arena, &snapshot.targets) = member->info;
        if (!member->service)
            continue;
        raise_to(&member->service->figures.pause_in_progress_ns, member->status.pause_ns);
        raise_to(&member->service->figures.cycle_in_progress_ns, member->status.cycle_ns);
        process_gauges_show(&member->gauges, &member->status, wall_us, &member->service->figures);
    }
    snapshot.services.items =
        arena_allocate(arena, HASH_COUNT(metrics->services) * sizeof(struct service_metrics));
    for (struct service *service = metrics->services; service; service = service->hh.next) {
        snapshot.services.items[snapshot.services.count++] = service->figures;
        service->figures.pause_in_progress_ns.value = service->figures.cycle_in_progress_ns.value = 0;
        process_gauges_reset(&service->figures);
    }
    return snapshot;
}

void metrics_free(struct metrics *metrics)
{
    while (metrics->members)
        metrics_forget(metrics, metrics->members->info.pid, 0);
    while (metrics->services)
        drop_service(metrics, metrics->services);
    free(metrics);
}

// NOLINTEND(clang-analyzer-unix.Malloc)

// Adds up the processes of many recordings.
#include "model/fleet.h"

#include <uthash.h>

#include "model/copies.h"
#include "model/finding_log.h"
#include "model/histogram.h"
#include "model/labels.h"
#include "model/tallies.h"
#include "model/unwatched.h"
#include "util/timestamp.h"

struct host_name {
    const char *text;
    UT_hash_handle hh;
};

// A service, or the fleet.
struct group {
    const char *name;
    const char *workload;
    const char *key; // both of those
    int64_t began_us;
    struct rollup sums;
    int64_t counts[HISTOGRAM_POWERS];
    struct histogram pauses; // finer, but only of the pauses that were recorded one by one
    struct tallies verdicts;
    struct tally cycles, alloc_stalls;
    struct finding_log findings;
    struct host_name *hosts;
    UT_hash_handle hh;
};

// The heaviest few of something, each in memory of its own.
struct ranking {
    struct place {
        int64_t weight;
        void *item;
        struct arena arena;
    } places[FLEET_WORST];
};

struct fleet {
    struct group all;
    struct group *services;
    struct ranking pauses, locks;
    int64_t recordings;
    struct arena arena;
};

// NOLINTBEGIN(clang-analyzer-unix.Malloc): misreads uthash

struct fleet *fleet_new(void)
{
    struct fleet *fleet = allocate_zeroed(sizeof(*fleet));
    fleet->all.began_us = INT64_MAX;
    return fleet;
}

// NULL if it is too light for one.
static struct place *take_place(struct ranking *ranking, int64_t weight, size_t item_size)
{
    struct place *place = &ranking->places[FLEET_WORST - 1];
    if (weight <= place->weight)
        return NULL;
    arena_free(&place->arena);
    for (; place > ranking->places && place[-1].weight < weight; place--)
        place[0] = place[-1];
    *place = (struct place){.weight = weight};
    place->item = arena_allocate(&place->arena, item_size);
    return place;
}

static struct process_label process_label_of(const struct record *record, struct arena *arena)
{
    return (struct process_label){arena_text(arena, record->host), record->pid,
                                  arena_text(arena, record->name), arena_text(arena, record->workload)};
}

static void consider_pause(struct fleet *fleet, const struct record *record)
{
    const struct pause *pause = &record->pause;
    struct place *place = take_place(&fleet->pauses, pause->total_ns.value, sizeof(struct worst_pause));
    if (!place)
        return;
    struct arena *arena = &place->arena;
    *(struct worst_pause *)place->item = (struct worst_pause){
        .process = process_label_of(record, arena),
        .time = arena_text(arena, timestamp_format(record->time_us).text),
        .total_ns = pause->total_ns,
        .kind = arena_text(arena, pause->kind),
        .cause = arena_text(arena, pause_title(pause)),
        .verdict = pause->why ? arena_text(arena, pause->why->verdict) : NULL,
        .text = pause->why ? arena_text(arena, pause->why->text) : NULL,
    };
}

static void consider_locks(struct fleet *fleet, const struct record *summary)
{
    list_for_each (lock, &summary->summary.locks) {
        struct place *place = take_place(&fleet->locks, lock->total_ns.value, sizeof(struct worst_lock));
        if (place)
            *(struct worst_lock *)place->item =
                (struct worst_lock){process_label_of(summary, &place->arena), lock_copy(lock, &place->arena)};
    }
}

static void note_host(struct fleet *fleet, struct group *group, const struct record *record)
{
    group->began_us = MIN(group->began_us, record->time_us);
    struct host_name *host;
    HASH_FIND_STR(group->hosts, record->host, host);
    if (host)
        return;
    host = arena_allocate(&fleet->arena, sizeof(*host));
    host->text = arena_text(&fleet->arena, record->host);
    HASH_ADD_STR(group->hosts, text, host);
}

static void merge_tally(struct tally *sum, const struct tally *part)
{
    if (!part)
        return;
    optional_add(&sum->count, part->count);
    optional_add(&sum->total_ns, part->total_ns);
    sum->max_ns = optional_larger(sum->max_ns, part->max_ns);
}

// A service is shown with its fullest heap.
static double heap_share(const struct summary *summary)
{
    int64_t limit_bytes = summary->heap_limit_bytes.value;
    return limit_bytes > 0 ? (double)summary->heap_after_gc_bytes.value / (double)limit_bytes : 0;
}

static void add_summary(struct fleet *fleet, struct group *group, const struct record *record)
{
    const struct summary *part = &record->summary;
    struct summary *sum = &group->sums.summary;
    note_host(fleet, group, record);
    optional_add(&group->sums.processes, known(1));
    // The time of a process that cannot pause would thin the share stopped.
    optional_add(&sum->traced_ns, part->pauses.known ? part->traced_ns : (optional){0});
    optional_add(&sum->pauses, part->pauses);
    optional_add(&sum->total_ns, part->total_ns);
    optional_add(&sum->lost_events, part->lost_events);
    optional_add(&sum->lock_wait_ns, part->lock_wait_ns);
    optional_add(&sum->unfinished_pauses, part->unfinished_pauses);
    sum->locks_are_estimated = optional_larger(sum->locks_are_estimated, part->locks_are_estimated);
    sum->max_ns = optional_larger(sum->max_ns, part->max_ns);
    if (group != &fleet->all && heap_share(part) > heap_share(sum)) {
        sum->heap_after_gc_bytes = part->heap_after_gc_bytes;
        sum->heap_limit_bytes = part->heap_limit_bytes;
    }
    merge_tally(&group->cycles, part->cycles);
    merge_tally(&group->alloc_stalls, part->alloc_stalls);
    histogram_count_buckets(group->counts, &part->histogram);
    list_for_each (verdict, &part->verdicts_ns)
        tallies_add(&group->verdicts, NULL, verdict->name, verdict->number.value);
    list_for_each (each, &part->unwatched)
        unwatched_add(&sum->unwatched, each->feature, each->reason, &fleet->arena);
    list_for_each (finding, &part->findings) {
        struct finding located = *finding;
        located.process = (struct process_label){record->host, record->pid, record->name, record->workload};
        finding_log_add(&group->findings, finding_began_us(finding, record), &located);
    }
}

// With the length, no two pairs have the same key.
const char *fleet_service_key(const struct record *about, struct arena *arena)
{
    const char *name = about->name ? about->name : "";
    return arena_printf(arena, "%s\t%s\t%zu", name, about->workload ? about->workload : "", strlen(name));
}

static struct group *service_of(struct fleet *fleet, const struct record *record)
{
    AUTO_ARENA struct arena arena = {0};
    const char *key = fleet_service_key(record, &arena);
    struct group *service;
    HASH_FIND_STR(fleet->services, key, service);
    if (service)
        return service;
    service = arena_allocate(&fleet->arena, sizeof(*service));
    service->name = arena_text(&fleet->arena, record->name);
    service->workload = arena_text(&fleet->arena, record->workload);
    service->key = arena_text(&fleet->arena, key);
    service->began_us = INT64_MAX;
    HASH_ADD_STR(fleet->services, key, service);
    return service;
}

void fleet_add(struct fleet *fleet, const struct record *record)
{
    if (record->type == RECORD_START) {
        fleet->recordings += !record->start.repeated.value;
        note_host(fleet, &fleet->all, record);
    } else if (record->type == RECORD_PAUSE && !record->pause.thread) {
        histogram_add(&fleet->all.pauses, record->pause.total_ns.value);
        histogram_add(&service_of(fleet, record)->pauses, record->pause.total_ns.value);
        consider_pause(fleet, record);
    } else if (record->type == RECORD_SUMMARY) {
        add_summary(fleet, &fleet->all, record);
        add_summary(fleet, service_of(fleet, record), record);
        consider_locks(fleet, record);
    }
}

static struct record roll_up(struct group *group, enum record_type type)
{
    struct record record = record_of_type(type);
    record.host = FLEET_HOST;
    record.time_us = group->began_us;
    record.name = group->name && *group->name ? group->name : NULL;
    record.workload = group->workload;
    record.rollup = group->sums;
    record.rollup.hosts = known(HASH_COUNT(group->hosts));
    struct summary *summary = &record.rollup.summary;
    // Percentiles cannot be added up, so they need every pause.
    if (group->pauses.count == summary->pauses.value)
        histogram_set_percentiles(&group->pauses, summary);
    summary->histogram = histogram_buckets_of(group->counts, &record.arena);
    summary->verdicts_ns = tallies_totals(&group->verdicts, &record.arena);
    summary->findings = finding_log_list(&group->findings, 0, &record.arena);
    summary->cycles = group->cycles.count.value ? &group->cycles : NULL;
    summary->alloc_stalls = group->alloc_stalls.count.value ? &group->alloc_stalls : NULL;
    return record;
}

struct record fleet_service(struct fleet *fleet, const struct record *about)
{
    return roll_up(service_of(fleet, about), RECORD_SERVICE);
}

static const struct finding *worst_finding(const struct group *group)
{
    return group->findings.count ? &group->findings.items->finding : NULL;
}

static int worst_first(const struct group *a, const struct group *b)
{
    int order = finding_compare(worst_finding(a), worst_finding(b));
    if (order)
        return order;
    int64_t a_ns = a->sums.summary.total_ns.value, b_ns = b->sums.summary.total_ns.value;
    return a_ns == b_ns ? strcmp(a->key, b->key) : a_ns < b_ns ? 1 : -1;
}

static void send_rollups(struct fleet *fleet, const struct record_sink *sink)
{
    int64_t services = 0;
    HASH_SORT(fleet->services, worst_first);
    for (struct group *service = fleet->services; service; service = service->hh.next) {
        if (!service->sums.processes.known) // a damaged pause had the name, and no process did
            continue;
        services++;
        AUTO_RECORD struct record record = roll_up(service, RECORD_SERVICE);
        record_send(sink, &record);
    }
    AUTO_RECORD struct record record = roll_up(&fleet->all, RECORD_FLEET);
    struct rollup *all = &record.rollup;
    all->processes.known = true;
    all->services = known(services);
    for (size_t i = 0; i < FLEET_WORST; i++) {
        if (fleet->pauses.places[i].item)
            *list_append(&record.arena, &all->worst_pauses) =
                *(struct worst_pause *)fleet->pauses.places[i].item;
        if (fleet->locks.places[i].item)
            *list_append(&record.arena, &all->worst_locks) =
                *(struct worst_lock *)fleet->locks.places[i].item;
    }
    record_send(sink, &record);
}

static void clear_group(struct group *group)
{
    HASH_CLEAR(hh, group->hosts);
    histogram_clear(&group->pauses);
    finding_log_clear(&group->findings);
    arena_free(&group->verdicts.arena);
}

void fleet_finish(struct fleet *fleet, const struct record_sink *sink)
{
    if (fleet->recordings > 1 || HASH_COUNT(fleet->all.hosts) > 1)
        send_rollups(fleet, sink);
    fleet_free(fleet);
}

void fleet_free(struct fleet *fleet)
{
    for (struct group *service = fleet->services; service; service = service->hh.next)
        clear_group(service);
    HASH_CLEAR(hh, fleet->services);
    clear_group(&fleet->all);
    for (size_t i = 0; i < FLEET_WORST; i++) {
        arena_free(&fleet->pauses.places[i].arena);
        arena_free(&fleet->locks.places[i].arena);
    }
    arena_free(&fleet->arena);
    free(fleet);
}

// NOLINTEND(clang-analyzer-unix.Malloc)

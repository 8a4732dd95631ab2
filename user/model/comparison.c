// Says what changed for each service between two sets of records.
#include "model/comparison.h"

#include <uthash.h>

#include "model/copies.h"
#include "model/finding_log.h"
#include "model/fleet.h"
#include "model/rates.h"
#include "util/timestamp.h"

// Past this many, findings of one kind are no longer told apart by their lock.
#define MAX_PROBLEMS 64

// The worst finding of one kind, and for waits of one lock. A summary keeps only the worst few of all kinds,
// so from that a problem could seem new that was there before.
struct problem {
    struct finding finding;
    struct arena arena;
};

struct service {
    const char *key;
    struct record about;
    struct period {
        bool was_traced;
        LIST_OF(struct problem) problems;
    } sides[SIDE_COUNT];
    const struct service *earlier; // usually itself
    bool has_successor;
    UT_hash_handle hh;
};

struct comparison {
    struct fleet *fleets[SIDE_COUNT];
    bool has_process[SIDE_COUNT];
    struct service *services;
    struct arena arena;
};

// NOLINTBEGIN(clang-analyzer-unix.Malloc): misreads uthash

struct comparison *comparison_new(void)
{
    struct comparison *comparison = allocate_zeroed(sizeof(*comparison));
    for (int side = 0; side < SIDE_COUNT; side++)
        comparison->fleets[side] = fleet_new();
    return comparison;
}

static struct service *find_service(const struct comparison *comparison, const struct record *about)
{
    AUTO_ARENA struct arena arena = {0};
    const char *key = fleet_service_key(about, &arena);
    struct service *service;
    HASH_FIND_STR(comparison->services, key, service);
    return service;
}

static struct service *service_of(struct comparison *comparison, const struct record *record)
{
    struct service *service = find_service(comparison, record);
    if (service)
        return service;
    struct arena *arena = &comparison->arena;
    service = arena_allocate(arena, sizeof(*service));
    service->key = fleet_service_key(record, arena);
    service->about.name = arena_text(arena, record->name);
    service->about.workload = arena_text(arena, record->workload);
    service->earlier = service;
    HASH_ADD_STR(comparison->services, key, service);
    return service;
}

static struct problem *same_problem(const struct period *period, const struct finding *finding)
{
    struct problem *of_kind = NULL;
    list_for_each (problem, &period->problems) {
        if (!text_equals(problem->finding.finding, finding->finding))
            continue;
        if (text_equals(problem->finding.lock, finding->lock) ||
            text_equals(problem->finding.finding_id, finding->finding_id))
            return problem;
        of_kind = problem;
    }
    return period->problems.count >= MAX_PROBLEMS ? of_kind : NULL;
}

static void note_finding(struct comparison *comparison, struct period *period, const struct record *record,
                         struct finding finding, int64_t began_us)
{
    struct problem *problem = same_problem(period, &finding);
    if (problem && !text_equals(problem->finding.finding_id, finding.finding_id) &&
        finding_compare(&finding, &problem->finding) >= 0)
        return;
    if (!problem &&
        period->problems.count >= (size_t)2 * MAX_PROBLEMS) // only a made-up file has so many kinds
        return;
    problem = problem ? problem : list_append(&comparison->arena, &period->problems);
    struct timestamp began = timestamp_format(began_us);
    finding.time = began.text;
    finding.process = (struct process_label){record->host, record->pid, record->name, record->workload};
    arena_free(&problem->arena);
    problem->finding = finding_copy(&finding, &problem->arena);
}

void comparison_add(struct comparison *comparison, enum side side, const struct record *record)
{
    fleet_add(comparison->fleets[side], record);
    if (record->type != RECORD_FINDING && record->type != RECORD_SUMMARY)
        return;
    struct period *period = &service_of(comparison, record)->sides[side];
    if (record->type == RECORD_FINDING) {
        note_finding(comparison, period, record, record->finding, record->time_us);
        return;
    }
    comparison->has_process[side] = period->was_traced = true;
    list_for_each (finding, &record->summary.findings)
        note_finding(comparison, period, record, *finding, finding_began_us(finding, record));
}

bool comparison_has_process(const struct comparison *comparison, enum side side)
{
    return comparison->has_process[side];
}

static int worst_finding_first(const void *left, const void *right)
{
    return finding_compare(left, right);
}

static finding_list only_in(const struct period *period, const struct period *other, struct arena *arena)
{
    finding_list findings = {0};
    list_for_each (problem, &period->problems)
        if (!finding_is_symptom(&problem->finding) && !same_problem(other, &problem->finding))
            *list_append(arena, &findings) = problem->finding;
    list_sort(&findings, worst_finding_first);
    return findings;
}

static struct record *figures_of(struct comparison *comparison, const struct service *service, enum side side,
                                 struct arena *arena)
{
    if (!service->sides[side].was_traced)
        return NULL;
    struct record *record = arena_allocate(arena, sizeof(*record));
    *record = fleet_service(comparison->fleets[side], &service->about);
    return record;
}

static struct record change_of(struct comparison *comparison, const struct service *service)
{
    struct record record = record_of_type(RECORD_CHANGE);
    struct change *change = &record.change;
    const struct period *before = &service->earlier->sides[SIDE_BEFORE], *after = &service->sides[SIDE_AFTER];
    record.host = FLEET_HOST;
    record.name = service->about.name;
    record.workload = service->about.workload;
    change->before = figures_of(comparison, service->earlier, SIDE_BEFORE, &record.arena);
    change->after = figures_of(comparison, service, SIDE_AFTER, &record.arena);
    record.time_us = change->after ? change->after->time_us : change->before ? change->before->time_us : 0;
    change->new_findings = only_in(after, before, &record.arena);
    // Of a service that is no longer seen, nothing is known to have got better.
    if (!change->before || !change->after)
        return record;
    change->gone_findings = only_in(before, after, &record.arena);
    for (int rate = 0; rate < RATE_COUNT; rate++)
        if (rate_has_changed(&change->before->rollup.summary, &change->after->rollup.summary, rate))
            *list_append(&record.arena, &change->changed_rates) = rate_name(rate);
    return record;
}

static int worst_news_first(const void *left, const void *right)
{
    const struct change *a = &((const struct record *)left)->change,
                        *b = &((const struct record *)right)->change;
    int order = finding_compare(a->new_findings.items, b->new_findings.items);
    order = order ? order : finding_compare(a->gone_findings.items, b->gone_findings.items);
    order = order ? order : (int)b->changed_rates.count - (int)a->changed_rates.count;
    AUTO_ARENA struct arena arena = {0};
    return order ? order : strcmp(fleet_service_key(left, &arena), fleet_service_key(right, &arena));
}

// Older recordings name no workloads, so there a service goes by its name alone.
static void link_renamed(struct comparison *comparison)
{
    for (struct service *service = comparison->services; service; service = service->hh.next) {
        struct service *plain = find_service(comparison, &(struct record){.name = service->about.name});
        if (service->sides[SIDE_BEFORE].was_traced || !plain || plain->sides[SIDE_AFTER].was_traced)
            continue;
        service->earlier = plain;
        plain->has_successor = plain != service;
    }
}

void comparison_send(struct comparison *comparison, const struct record_sink *sink)
{
    AUTO_ARENA struct arena arena = {0};
    LIST_OF(struct record) changes = {0};
    link_renamed(comparison);
    for (struct service *service = comparison->services; service; service = service->hh.next)
        if (!service->has_successor &&
            (service->sides[SIDE_BEFORE].was_traced || service->sides[SIDE_AFTER].was_traced))
            *list_append(&arena, &changes) = change_of(comparison, service);
    list_sort(&changes, worst_news_first);
    list_for_each (record, &changes) {
        record_send(sink, record);
        if (record->change.before)
            record_free(record->change.before);
        if (record->change.after)
            record_free(record->change.after);
        record_free(record);
    }
}

void comparison_free(struct comparison *comparison)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (struct service *service = comparison->services; service; service = service->hh.next)
            list_for_each (problem, &service->sides[side].problems)
                arena_free(&problem->arena);
        fleet_free(comparison->fleets[side]);
    }
    HASH_CLEAR(hh, comparison->services);
    arena_free(&comparison->arena);
    free(comparison);
}

// NOLINTEND(clang-analyzer-unix.Malloc)

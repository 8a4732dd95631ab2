// The latest word on each finding.
#include "model/finding_log.h"

#include "model/copies.h"
#include "model/finding_kinds.h"
#include "util/timestamp.h"

// Some findings end a process's useful life, whatever they have cost so far.
static int gravity(const struct finding *finding)
{
    if (!finding)
        return 0;
    if (finding_is_symptom(finding))
        return 1;
    enum finding_kind kind = finding_kind_named(finding->finding);
    if (kind == FINDING_DEADLOCK || kind == FINDING_HEAP_FULL)
        return 5;
    return kind == FINDING_KILLED ? 4 : text_equals(finding->severity, SEVERITY_CRITICAL) ? 3 : 2;
}

int finding_compare(const struct finding *a, const struct finding *b)
{
    if (!a || !b || gravity(a) != gravity(b))
        return gravity(b) - gravity(a);
    return (a->cost_ns.value < b->cost_ns.value) - (a->cost_ns.value > b->cost_ns.value);
}

static int worst_first(const void *left, const void *right)
{
    const struct logged_finding *a = left, *b = right;
    int order = finding_compare(&a->finding, &b->finding);
    if (!order)
        order = (a->began_us > b->began_us) - (a->began_us < b->began_us);
    return order ? order : strcmp(a->finding.finding_id, b->finding.finding_id);
}

static struct logged_finding *find(const struct finding_log *log, const char *finding_id)
{
    list_for_each (item, log)
        if (text_equals(item->finding.finding_id, finding_id))
            return item;
    return NULL;
}

bool finding_log_has(const struct finding_log *log, const char *finding_id)
{
    return find(log, finding_id);
}

void finding_log_add(struct finding_log *log, int64_t began_us, const struct finding *finding)
{
    struct logged_finding *item = find(log, finding->finding_id), fresh = {.began_us = began_us};
    // Rotated files may be read in any order.
    if (item && !finding_has_ended(finding) &&
        (finding_has_ended(&item->finding) || item->finding.elapsed_ns.value > finding->elapsed_ns.value))
        return;
    fresh.finding = finding_copy(finding, &fresh.arena);
    fresh.finding.time = arena_text(&fresh.arena, timestamp_format(began_us).text);
    if (item) {
        arena_free(&item->arena);
    } else {
        log->items = must(reallocarray(log->items, log->count + 1, sizeof(fresh)));
        item = &log->items[log->count++];
    }
    *item = fresh;
    list_sort(log, worst_first);
    if (log->count > FINDING_LOG_MAX)
        arena_free(&log->items[--log->count].arena);
}

finding_list finding_log_list(const struct finding_log *log, int64_t since_us, struct arena *arena)
{
    finding_list list = {0};
    list_for_each (item, log)
        if (!finding_has_ended(&item->finding) ||
            item->began_us + item->finding.elapsed_ns.value / NS_PER_US >= since_us)
            *list_append(arena, &list) = item->finding;
    return list;
}

void finding_log_clear(struct finding_log *log)
{
    list_for_each (item, log)
        arena_free(&item->arena);
    free(log->items);
    *log = (struct finding_log){0};
}

int64_t finding_began_us(const struct finding *listed, const struct record *summary)
{
    int64_t time_us;
    return listed->time && timestamp_parse(listed->time, &time_us) ? time_us : summary->time_us;
}

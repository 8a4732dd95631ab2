// Copies of records and their parts.
#include "model/copies.h"

#include "model/threads.h"

static void own_texts(struct arena *arena, const char **texts[])
{
    for (; *texts; texts++)
        **texts = arena_text(arena, **texts);
}

#define OWN_TEXTS(arena, ...) own_texts(arena, (const char **[]){__VA_ARGS__, NULL})

struct record opening_copy(const struct record *record)
{
    struct record copy = *record;
    struct attach *attach = &copy.attach;
    copy.arena = (struct arena){0};
    OWN_TEXTS(&copy.arena, &copy.host, &copy.name, &copy.workload);
    if (record->type == RECORD_START) {
        OWN_TEXTS(&copy.arena, &copy.start.kernel, &copy.start.version);
        return copy;
    }
    if (record->type == RECORD_FINDING) {
        copy.finding = finding_copy(&record->finding, &copy.arena);
        return copy;
    }
    OWN_TEXTS(&copy.arena, &attach->runtime, &attach->runtime_version, &attach->collector, &attach->cgroup,
              &attach->container_id, &attach->unit, &attach->container_name, &attach->pod,
              &attach->pod_namespace);
    attach->missing = missing_copy(&record->attach.missing, &copy.arena);
    attach->advice = (advice_list){0};
    list_for_each (advice, &record->attach.advice)
        *list_append(&copy.arena, &attach->advice) =
            (struct advice){arena_text(&copy.arena, advice->key), arena_text(&copy.arena, advice->text)};
    return copy;
}

missing_list missing_copy(const missing_list *list, struct arena *arena)
{
    missing_list copy = {0};
    list_for_each (missing, list)
        *list_append(arena, &copy) =
            (struct missing_feature){arena_text(arena, missing->feature), arena_text(arena, missing->reason)};
    return copy;
}

struct why *why_copy(const struct why *why, struct arena *arena)
{
    if (!why)
        return NULL;
    struct why *copy = arena_allocate(arena, sizeof(*copy));
    *copy = (struct why){.verdict = why->verdict, .text = why->text, .cure = why->cure};
    OWN_TEXTS(arena, &copy->verdict, &copy->text, &copy->cure);
    copy->thread = thread_copy(why->thread, arena);
    list_for_each (part, &why->parts_ns)
        *list_append(arena, &copy->parts_ns) =
            (struct named_number){arena_text(arena, part->name), part->number};
    list_for_each (other, &why->neighbours)
        *list_append(arena, &copy->neighbours) =
            (struct neighbour){other->pid, arena_text(arena, other->name), other->cpu_ns};
    return copy;
}

struct finding finding_copy(const struct finding *finding, struct arena *arena)
{
    struct finding copy = *finding;
    OWN_TEXTS(arena, &copy.finding, &copy.finding_id, &copy.state, &copy.severity, &copy.text, &copy.cure,
              &copy.lock, &copy.ended_by, &copy.time, &copy.process.host, &copy.process.name,
              &copy.process.workload);
    copy.threads = threads_copy(&finding->threads, arena);
    copy.waiter = thread_copy(finding->waiter, arena);
    return copy;
}

struct lock lock_copy(const struct lock *lock, struct arena *arena)
{
    struct lock copy = *lock;
    OWN_TEXTS(arena, &copy.lock_id, &copy.lock, &copy.kind, &copy.taken_in, &copy.log, &copy.cure);
    copy.waiter = thread_copy(lock->waiter, arena);
    copy.holder = thread_copy(lock->holder, arena);
    copy.histogram = (bucket_list){0};
    list_for_each (bucket, &lock->histogram)
        *list_append(arena, &copy.histogram) = *bucket;
    return copy;
}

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
    OWN_TEXTS(&copy.arena, &copy.host, &copy.name);
    if (record->type == RECORD_START) {
        OWN_TEXTS(&copy.arena, &copy.start.kernel, &copy.start.version);
        return copy;
    }
    OWN_TEXTS(&copy.arena, &attach->runtime, &attach->runtime_version, &attach->collector, &attach->cgroup,
              &attach->container_id);
    attach->missing = (typeof(attach->missing)){0};
    list_for_each (missing, &record->attach.missing)
        *list_append(&copy.arena, &attach->missing) = (struct missing_feature){
            arena_text(&copy.arena, missing->feature), arena_text(&copy.arena, missing->reason)};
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

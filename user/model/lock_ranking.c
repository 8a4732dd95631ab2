// Adds up a process's `lock` records by lock.
#include "model/lock_ranking.h"

#include "model/histogram.h"
#include "model/threads.h"

struct ranked_lock {
    struct lock sum; // with the words and stacks of its worst record
    int64_t worst_record_ns;
    int64_t counts[HISTOGRAM_POWERS];
    struct arena arena;
};

static void free_lock(struct ranked_lock *ranked)
{
    arena_free(&ranked->arena);
    free(ranked);
}

// NULL if it would be the least of a full ranking.
static struct ranked_lock *place_of(struct lock_ranking *ranking, const struct lock *lock)
{
    size_t least = 0;
    for (size_t i = 0; i < ranking->count; i++) {
        if (text_equals(ranking->locks[i]->sum.lock_id, lock->lock_id))
            return ranking->locks[i];
        if (ranking->locks[i]->sum.total_ns.value < ranking->locks[least]->sum.total_ns.value)
            least = i;
    }
    if (ranking->count < RANKING_MAX_LOCKS)
        least = ranking->count++;
    else if (ranking->locks[least]->sum.total_ns.value < lock->total_ns.value)
        free_lock(ranking->locks[least]);
    else
        return NULL;
    return ranking->locks[least] = allocate_zeroed(sizeof(struct ranked_lock));
}

static void take_description(struct ranked_lock *ranked, const struct lock *lock, bool is_worst)
{
    struct arena arena = {0};
    struct lock *sum = &ranked->sum;
    const struct lock *words = is_worst ? lock : sum, *other = is_worst ? sum : lock;
    const struct lock *logger = words->logging.value || !other->logging.value ? words : other;
    struct lock described = *sum;
    described.lock_id = arena_text(&arena, lock->lock_id);
    described.lock = arena_text(&arena, words->lock);
    described.kind = arena_text(&arena, words->kind);
    described.logging = logger->logging;
    described.log = arena_text(&arena, logger->log);
    described.cure = arena_text(&arena, logger->cure);
    described.waiter = thread_copy(words->waiter ? words->waiter : other->waiter, &arena);
    described.holder = thread_copy(words->holder ? words->holder : other->holder, &arena);
    arena_free(&ranked->arena);
    ranked->arena = arena;
    *sum = described;
}

void lock_ranking_add(struct lock_ranking *ranking, const struct lock *lock)
{
    struct ranked_lock *ranked = place_of(ranking, lock);
    if (!ranked)
        return;
    take_description(ranked, lock, lock->total_ns.value >= ranked->worst_record_ns);
    ranked->worst_record_ns = MAX(ranked->worst_record_ns, lock->total_ns.value);
    struct lock *sum = &ranked->sum;
    sum->waits = known(add_saturating(sum->waits.value, lock->waits.value));
    sum->total_ns = known(add_saturating(sum->total_ns.value, lock->total_ns.value));
    sum->max_ns = optional_larger(sum->max_ns, lock->max_ns);
    sum->waiters = optional_larger(sum->waiters, lock->waiters);
    sum->waiters_is_lower_bound = optional_larger(sum->waiters_is_lower_bound, lock->waiters_is_lower_bound);
    histogram_count_buckets(ranked->counts, &lock->histogram);
}

static int worst_first(const void *left, const void *right)
{
    int64_t a = ((const struct lock *)left)->total_ns.value, b = ((const struct lock *)right)->total_ns.value;
    return (a < b) - (a > b);
}

lock_list lock_ranking_worst(const struct lock_ranking *ranking, struct arena *arena)
{
    lock_list locks = {0};
    for (size_t i = 0; i < ranking->count; i++) {
        struct lock *lock = list_append(arena, &locks);
        *lock = ranking->locks[i]->sum;
        lock->histogram = histogram_buckets_of(ranking->locks[i]->counts, arena);
    }
    list_sort(&locks, worst_first);
    locks.count = MIN(locks.count, RANKING_WORST);
    return locks;
}

void lock_ranking_clear(struct lock_ranking *ranking)
{
    while (ranking->count)
        free_lock(ranking->locks[--ranking->count]);
}

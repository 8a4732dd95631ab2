// Adds up a process's `lock` records by lock.
#include "model/lock_ranking.h"

#include <uthash.h>

#include "model/histogram.h"
#include "model/threads.h"

#define REMEMBERED_IDS 512

struct ranked_lock {
    struct lock sum; // with the words and stacks of its worst record
    int64_t worst_record_ns;
    int64_t counts[HISTOGRAM_POWERS];
    uint64_t last_record;
    // Hashes of its locks' ids. Past the limit each new one takes the place of another, which may then be
    // counted again.
    LIST_OF(uint32_t) ids;
    struct arena ids_arena;
    struct arena arena;
};

static void free_lock(struct ranked_lock *ranked)
{
    arena_free(&ranked->ids_arena);
    arena_free(&ranked->arena);
    free(ranked);
}

static bool has_id(const struct ranked_lock *ranked, uint32_t id)
{
    list_for_each (other, &ranked->ids)
        if (*other == id)
            return true;
    return false;
}

static void add_instance(struct ranked_lock *ranked, uint32_t id)
{
    int64_t count = ranked->sum.instances.value;
    if (has_id(ranked, id))
        return;
    *(count < REMEMBERED_IDS ? list_append(&ranked->ids_arena, &ranked->ids)
                             : &ranked->ids.items[count % REMEMBERED_IDS]) = id;
    ranked->sum.instances = known(count + 1);
}

// A native lock is named for its place. Before `taken_in` was recorded, only the waiter's stack gave that.
static bool are_taken_at_one_place(const struct lock *a, const struct lock *b)
{
    if (!a->lock || !text_equals(a->lock, b->lock) || !text_equals(a->kind, b->kind))
        return false;
    if (a->taken_in || b->taken_in)
        return text_equals(a->taken_in, b->taken_in);
    // Those that were not sampled, which only a flood of locks brings, are one entry too.
    if (a->span_ns.known && !a->waiter && !b->waiter)
        return true;
    return text_equals(a->kind, "mutex") || text_equals(a->kind, "semaphore") ||
           (a->waiter && b->waiter && a->waiter->stack.count && thread_has_same_stack(a->waiter, b->waiter));
}

static int worst_ranked_first(const void *left, const void *right)
{
    int64_t a = (*(struct ranked_lock *const *)left)->sum.total_ns.value,
            b = (*(struct ranked_lock *const *)right)->sum.total_ns.value;
    return (a < b) - (a > b);
}

// A newcomer always gets a place, or after a long trace none could ever build up a total.
static struct ranked_lock *new_entry(struct lock_ranking *ranking)
{
    size_t place = ranking->count;
    if (place < RANKING_MAX_LOCKS) {
        ranking->count++;
    } else {
        qsort(ranking->locks, ranking->count, sizeof(struct ranked_lock *), worst_ranked_first);
        for (size_t i = place = RANKING_MAX_LOCKS / 2; i < RANKING_MAX_LOCKS; i++)
            place = ranking->locks[i]->last_record < ranking->locks[place]->last_record ? i : place;
        free_lock(ranking->locks[place]);
    }
    return ranking->locks[place] = allocate_zeroed(sizeof(struct ranked_lock));
}

// One lock stays in its entry, though it may be taken at several places.
static struct ranked_lock *place_of(struct lock_ranking *ranking, const struct lock *lock, uint32_t id)
{
    struct ranked_lock *same_place = NULL;
    for (size_t i = 0; i < ranking->count; i++) {
        if (has_id(ranking->locks[i], id))
            return ranking->locks[i];
        if (!same_place && are_taken_at_one_place(&ranking->locks[i]->sum, lock))
            same_place = ranking->locks[i];
    }
    return same_place ? same_place : new_entry(ranking);
}

static void take_description(struct ranked_lock *ranked, const struct lock *lock, bool is_worst)
{
    struct arena arena = {0};
    struct lock *sum = &ranked->sum;
    const struct lock *words = is_worst ? lock : sum, *other = is_worst ? sum : lock;
    const struct lock *logger = words->logging.value || !other->logging.value ? words : other;
    struct lock described = *sum;
    described.lock_id = arena_text(&arena, words->lock_id);
    described.taken_in = arena_text(&arena, words->taken_in ? words->taken_in : other->taken_in);
    described.lock = arena_text(&arena, words->lock);
    described.kind = arena_text(&arena, words->kind);
    described.held_by_readers = words->held_by_readers;
    described.virtual_threads = optional_larger(words->virtual_threads, other->virtual_threads);
    described.is_estimate = described.virtual_threads;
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
    uint32_t id;
    HASH_VALUE(lock->lock_id, strlen(lock->lock_id), id);
    struct ranked_lock *ranked = place_of(ranking, lock, id);
    ranked->last_record = ++ranking->records;
    add_instance(ranked, id);
    take_description(ranked, lock, lock->total_ns.value >= ranked->worst_record_ns);
    ranked->worst_record_ns = MAX(ranked->worst_record_ns, lock->total_ns.value);
    struct lock *sum = &ranked->sum;
    optional_add(&sum->waits, lock->waits);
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
        // Each of its locks may have had waiters of its own.
        if (lock->instances.value > 1)
            lock->waiters_is_lower_bound = known(true);
        else
            lock->instances = (optional){0};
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

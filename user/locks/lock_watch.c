// Turns one process's lock samples and sums into `lock` records.
#include "locks/lock_watch.h"

#include "locks/holder.h"
#include "locks/waiter.h"
#include "util/allowance.h"
#include "util/clock.h"
#include "util/queue.h"

#define REPORT_NS (10 * NS_PER_S)
// A lock that becomes busy has a few records sooner, so that a finding need not wait for the period to end.
#define EARLY_REPORT_NS (700 * NS_PER_MS)
#define EARLY_REPORT_FROM_NS (200 * NS_PER_MS)
#define MAX_EARLY_RECORDS 4
#define MAX_EARLY_AT_ONCE 8
#define MAX_BATCH (2 * MAX_LOCK_KEYS)
#define SEARCH_RETRY_NS (20 * NS_PER_MS)
#define SEARCH_TRIES 4
#define LONG_WAIT_SEARCH_NS (2 * NS_PER_S)
#define MAX_SEARCHES_AT_ONCE 8
// Looking for holders may take this part of a core.
#define SEARCH_PARTS 1000
#define LONG_WAIT_NS (250 * NS_PER_MS)

struct lock_watch {
    struct inspector *inspector;
    struct wait_classes *classes;
    bool reports_locks;
    struct lock_table table;
    struct arena batch_arena;
    LIST_OF(struct classified_waits) batch;
    int64_t reported_ns;
    int64_t next_recheck_ns;
    int64_t next_early_ns;
    bool may_have_early;
    bool has_waits;
    uint64_t reported_skips;
    int searches_left;
    int64_t next_search_ns;
    int64_t next_long_wait_search_ns;
    struct allowance searching;
};

struct lock_watch *lock_watch_new(struct inspector *inspector, struct wait_classes *classes,
                                  bool reports_locks, int64_t now_ns)
{
    struct lock_watch *watch = allocate_zeroed(sizeof(*watch));
    watch->inspector = inspector;
    watch->classes = classes;
    watch->table.frames = inspector->target->lock_frames;
    watch->reports_locks = reports_locks;
    watch->reported_ns = now_ns;
    return watch;
}

void lock_watch_free(struct lock_watch *watch)
{
    lock_table_free(&watch->table);
    arena_free(&watch->batch_arena);
    free(watch);
}

bool lock_watch_has_long_wait(const struct process_state *state, int64_t now_ns)
{
    return process_state_may_have_wait_older_than(state, LONG_WAIT_NS, now_ns);
}

static bool is_contention(const struct wait_class *class, const struct lock_key *key)
{
    return class && class->form != FORM_IDLE && !(class->yields_to_pauses && key->across_pause);
}

static void vote(struct thread_vote *votes, const struct thread *thread, bool waited_long)
{
    // What keeps someone waiting for long outvotes what did not.
    for (int left = waited_long ? THREAD_VOTE_MAX_LEAD : 1; left; left--)
        thread_vote_add(votes, thread);
}

static void note_waiter(struct lock_watch *watch, struct address_samples *samples,
                        const struct wait_class *class, const struct capture *capture,
                        const struct stack *stack, bool waited_long)
{
    AUTO_ARENA struct arena arena = {0};
    struct thread *waiter = inspector_describe(watch->inspector, capture, stack, &arena);
    waiter->blocked_in = NULL; // it is always futex
    vote(&samples->waiter, waiter, waited_long);
    if (samples->key.type == LOCK_NATIVE)
        return;
    struct lock_use use = waiter_lock_use(watch->inspector, class, capture, stack);
    // A stack that could not be read says nothing against an earlier one.
    if (use.taken_in) {
        samples->site = lock_name_hash(use.taken_in);
        samples->is_class_init = use.is_class_init;
    }
    if (use.logger)
        samples->logger = use.logger;
}

static void on_sample(struct lock_watch *watch, const struct lock_sample_event *sample)
{
    AUTO_ARENA struct arena arena = {0};
    struct stack stack = inspector_unwind(watch->inspector, &sample->capture, &arena);
    const struct wait_class *class =
        wait_class_learn(watch->classes, watch->inspector, &sample->key, &sample->capture, &stack);
    if (!watch->reports_locks || !is_contention(class, &sample->key))
        return;
    struct address_samples *samples = lock_table_samples(&watch->table, &sample->key, class, sample->is_new);
    note_waiter(watch, samples, class, &sample->capture, &stack, false);
    samples->wants_holder = true;
    watch->searches_left = SEARCH_TRIES;
}

static void add_batch(struct lock_watch *watch)
{
    lock_table_add_batch(&watch->table, watch->batch.items, watch->batch.count);
    watch->has_waits |= watch->batch.count;
    watch->may_have_early |= watch->batch.count;
    arena_free(&watch->batch_arena);
    memset(&watch->batch, 0, sizeof(watch->batch));
}

static void on_waits(struct lock_watch *watch, const struct lock_waits_event *event)
{
    const struct wait_class *class = wait_class_of(watch->classes, watch->inspector, &event->key);
    // Nearly all conditions are idle, and one that is not is waited on again.
    if (!class && !event->key.depth)
        process_state_add_lost(watch->inspector->state, EVENT_LOCK_WAITS, lock_waits_count(&event->waits));
    if (!is_contention(class, &event->key) || !lock_waits_count(&event->waits))
        return;
    *list_append(&watch->batch_arena, &watch->batch) =
        (struct classified_waits){event->key, event->waits, class, 0};
    if (watch->batch.count == MAX_BATCH)
        add_batch(watch);
}

void lock_watch_decode(struct lock_watch *watch, const struct event_header *event)
{
    if (event->type == EVENT_LOCK_SAMPLE)
        on_sample(watch, (const struct lock_sample_event *)event);
    else if (event->type == EVENT_LOCK_WAITS)
        on_waits(watch, (const struct lock_waits_event *)event);
    else
        add_batch(watch);
}

static void find_holder(struct lock_watch *watch, struct address_samples *samples,
                        const struct wait_class *class, const struct thread_snapshot *waiter,
                        const snapshot_list *threads)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    bool waited_long = clock_now_ns() - (int64_t)waiter->waiting_since_ns > LONG_WAIT_NS;
    if (waited_long && waiter_capture(watch->inspector, waiter, capture)) {
        struct stack stack = inspector_unwind(watch->inspector, capture, &arena);
        note_waiter(watch, samples, class, capture, &stack, true);
    }
    struct holding holding = holder_find(watch->inspector, class, waiter, threads, &arena);
    if (holding.lock) {
        free(samples->initialized_class);
        samples->initialized_class = must(strdup(holding.lock));
        thread_vote_clear(&samples->holder);
    }
    if (holding.thread && holding.is_behind_queue != samples->is_behind_queue) {
        samples->is_behind_queue = holding.is_behind_queue;
        thread_vote_clear(&samples->holder);
    }
    vote(&samples->holder, holding.thread, waited_long);
    samples->logger = holding.logger ? holding.logger : samples->logger;
    if (holding.thread || holding.is_by_readers)
        samples->is_held_by_readers = holding.is_by_readers;
    samples->is_shared |= waiter_has_company(waiter, threads);
    samples->wants_holder &= !holding.thread && class->form != FORM_POOL;
}

// Through the threads that are waiting right now: they know where the lock is, and prove that it is
// contended.
static void find_holders_among(struct lock_watch *watch, const snapshot_list *threads, bool for_long_waits,
                               int64_t now_ns)
{
    int searches = 0;
    waiters_follow_moves(watch->inspector, watch->classes, threads, lock_form_is_condition);
    list_for_each (thread, threads) {
        const struct lock_key *key = &thread->waits_on;
        const struct wait_class *class =
            key->type ? wait_class_of(watch->classes, watch->inspector, key) : NULL;
        if (!is_contention(class, key) || searches == MAX_SEARCHES_AT_ONCE)
            continue;
        struct address_samples *samples = lock_table_samples(&watch->table, key, class, false);
        bool is_long = for_long_waits && now_ns - (int64_t)thread->waiting_since_ns >= 1 << WAIT_AGE_SHIFT;
        if ((samples->wants_holder || is_long) && samples->searched_ns != now_ns) {
            samples->searched_ns = now_ns;
            find_holder(watch, samples, class, thread, threads);
            searches++;
        }
    }
}

static void find_holders(struct lock_watch *watch, bool for_long_waits, int64_t now_ns)
{
    AUTO_ARENA struct arena arena = {0};
    snapshot_list threads = process_state_may_have_wait_older_than(watch->inspector->state, 0, clock_now_ns())
                                ? inspector_threads(watch->inspector, &arena)
                                : (snapshot_list){0};
    find_holders_among(watch, &threads, for_long_waits, now_ns);
    bool still_wanted = false;
    for (size_t i = 0; i < watch->table.address_count; i++)
        still_wanted |= watch->table.addresses[i]->wants_holder &= watch->searches_left > 1;
    watch->searches_left = still_wanted ? watch->searches_left - 1 : 0;
}

static void find_holders_if_due(struct lock_watch *watch, int64_t now_ns)
{
    bool for_long_waits = watch->reports_locks && now_ns >= watch->next_long_wait_search_ns &&
                          lock_watch_has_long_wait(watch->inspector->state, now_ns);
    if (allowance_next_ns(&watch->searching, SEARCH_PARTS) > now_ns)
        watch->searches_left = 0;
    if (!for_long_waits && (!watch->searches_left || now_ns < watch->next_search_ns))
        return;
    int64_t began_cpu_ns = clock_thread_cpu_ns();
    find_holders(watch, for_long_waits, now_ns);
    allowance_pay(&watch->searching, SEARCH_PARTS, began_cpu_ns, now_ns);
    watch->next_search_ns = now_ns + SEARCH_RETRY_NS;
    if (for_long_waits)
        watch->next_long_wait_search_ns = now_ns + LONG_WAIT_SEARCH_NS;
}

static int worst_first(const void *left, const void *right)
{
    int64_t a = (*(struct tracked_lock *const *)left)->total_ns,
            b = (*(struct tracked_lock *const *)right)->total_ns;
    return (a < b) - (a > b);
}

static void report_skipped_samples(struct lock_watch *watch)
{
    const struct target *target = watch->inspector->target;
    uint64_t skips = process_state_lost(watch->inspector->state, EVENT_LOCK_SAMPLE);
    struct record record = target_record(target, RECORD_LOST, watch->reported_ns);
    record.lost = (struct lost){known((int64_t)(skips - watch->reported_skips)), LOST_STACKS};
    if (skips != watch->reported_skips)
        record_send(&target->sink, &record);
    watch->reported_skips = skips;
}

static void report_lock(struct lock_watch *watch, struct tracked_lock *lock)
{
    const struct target *target = watch->inspector->target;
    AUTO_RECORD struct record record = target_record(target, RECORD_LOCK, lock->from_ns);
    lock->busy_ns = lock->total_ns >= EARLY_REPORT_FROM_NS ? lock->until_ns : lock->busy_ns;
    record.lock = lock_table_take_record(&watch->table, lock, &record.arena);
    // Threads share the bits by which they are counted.
    if (process_state_thread_count(watch->inspector->state) > WAITER_BITS)
        record.lock.waiters_is_lower_bound = known(true);
    // An idle condition is not a lock at all.
    if (!record.lock.idle.value || !lock_form_is_condition(lock->class.form))
        record_send(&target->sink, &record);
}

static void report_early(struct lock_watch *watch, int64_t now_ns)
{
    int reports = 0;
    for (size_t i = 0; i < watch->table.lock_count && reports < MAX_EARLY_AT_ONCE; i++) {
        struct tracked_lock *lock = watch->table.locks[i];
        if (lock->total_ns < EARLY_REPORT_FROM_NS || lock->early_records == MAX_EARLY_RECORDS)
            continue;
        lock_table_gather_stacks(&watch->table);
        if (lock_table_is_idle(&watch->table, lock))
            continue;
        lock->early_records++;
        report_lock(watch, lock);
        reports++;
    }
    watch->may_have_early = reports == MAX_EARLY_AT_ONCE;
    watch->next_early_ns = now_ns + (reports ? EARLY_REPORT_NS : 0);
}

void lock_watch_report(struct lock_watch *watch, int64_t now_ns)
{
    lock_table_gather_stacks(&watch->table);
    struct tracked_lock *locks[COUNT_OF(watch->table.locks)];
    memcpy(locks, watch->table.locks, sizeof(locks));
    qsort(locks, watch->table.lock_count, sizeof(locks[0]), worst_first);
    for (size_t i = 0; i < watch->table.lock_count; i++) {
        if (locks[i]->total_ns < EARLY_REPORT_FROM_NS && now_ns - locks[i]->busy_ns >= REPORT_NS)
            locks[i]->early_records = 0;
        if (locks[i]->waits)
            report_lock(watch, locks[i]);
    }
    if (watch->has_waits)
        report_skipped_samples(watch);
    watch->has_waits = false;
    watch->reported_ns = now_ns;
}

static void add_last_wait(struct lock_watch *watch, const struct woken_wait *wait)
{
    uint64_t ns = wait->woke_ns - wait->since_ns;
    struct lock_waits_event event = {
        .key = wait->key,
        .waits = {.total_ns = ns, .max_ns = ns, .from_ns = wait->since_ns, .until_ns = wait->woke_ns}};
    event.waits.counts[MIN(histogram_power((int64_t)ns), WAIT_POWERS - 1)] = 1;
    event.waits.waiters[wait->ordinal % WAITER_BITS / 64] = UINT64_C(1) << wait->ordinal % 64;
    if (wait->woke_ns > wait->since_ns)
        on_waits(watch, &event);
}

void lock_watch_finish(struct lock_watch *watch, int64_t now_ns)
{
    AUTO_ARENA struct arena arena = {0};
    snapshot_list threads =
        watch->reports_locks ? inspector_threads(watch->inspector, &arena) : (snapshot_list){0};
    waiters_learn_sites(watch->inspector, watch->classes, &threads, now_ns);
    find_holders_among(watch, &threads, true, now_ns);
    list_for_each (thread, &threads) {
        // One that has not been classified is far likelier to be idle than not.
        if (thread->waits_on.type && wait_class_of(watch->classes, watch->inspector, &thread->waits_on))
            add_last_wait(watch, &(struct woken_wait){thread->waits_on, thread->waiting_since_ns, now_ns,
                                                      thread->woken.ordinal});
        else if (thread->woken.woke_ns)
            add_last_wait(watch, &thread->woken);
    }
    add_batch(watch);
    lock_watch_report(watch, now_ns);
}

int64_t lock_watch_poll(struct lock_watch *watch, int64_t now_ns)
{
    if (!watch->batch.count)
        wait_classes_trim(watch->classes, watch->inspector);
    if (now_ns >= watch->next_recheck_ns) {
        wait_classes_recheck(watch->classes, watch->inspector);
        watch->next_recheck_ns = now_ns + REPORT_NS;
    }
    find_holders_if_due(watch, now_ns);
    if (now_ns - watch->reported_ns >= REPORT_NS)
        lock_watch_report(watch, now_ns);
    int64_t deadline_ns = watch->has_waits ? watch->reported_ns + REPORT_NS : QUEUE_FOREVER;
    if (watch->may_have_early && now_ns >= watch->next_early_ns)
        report_early(watch, now_ns);
    if (watch->may_have_early)
        deadline_ns = MIN(deadline_ns, watch->next_early_ns);
    return watch->searches_left ? MIN(deadline_ns, watch->next_search_ns) : deadline_ns;
}

// Turns one process's lock samples and sums into `lock` records.
#include "locks/lock_watch.h"

#include "locks/holder.h"
#include "util/clock.h"
#include "util/queue.h"

#define REPORT_NS (10 * NS_PER_S)
#define MAX_BATCH (2 * MAX_LOCK_KEYS)
#define SEARCH_RETRY_NS (20 * NS_PER_MS)
#define SEARCH_TRIES 4
#define LONG_WAIT_SEARCH_NS (2 * NS_PER_S)
#define MAX_SEARCHES_AT_ONCE 8
// Looking for holders may take a thousandth of a core, after a first allowance.
#define SEARCH_SHARE 1000
#define SEARCH_ALLOWANCE_NS (100 * NS_PER_MS)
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
    bool has_waits;
    uint64_t reported_skips;
    int searches_left;
    int64_t next_search_ns;
    int64_t next_long_wait_search_ns;
    int64_t searches_paid_until_ns;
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

// A runtime takes a loader's lock and a class's on behalf of whatever code first uses the class. Only the
// native frames show that.
static bool is_taken_by_runtime(struct inspector *inspector, const struct capture *capture,
                                struct arena *arena)
{
    struct capture *native = memcpy(arena_allocate(arena, sizeof(*native)), capture, sizeof(*native));
    native->in_runtime_wait = false;
    struct stack stack = inspector_unwind(inspector, native, arena);
    list_for_each (frame, &stack.frames)
        if (frame->is_native && name_matches(frame->name, inspector->target->lock_frames->loading))
            return true;
    return false;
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
    struct wait_site site = wait_site_managed(watch->table.frames, stack, samples->key.type);
    samples->site = lock_name_hash(site.name);
    bool may_be_class_init = class->name && text_equals(class->name, watch->table.frames->class_init_lock);
    bool by_runtime = class->form == FORM_MONITOR && (may_be_class_init || site.logger) &&
                      is_taken_by_runtime(watch->inspector, capture, &arena);
    samples->is_class_init = by_runtime && may_be_class_init;
    if (site.logger && !by_runtime)
        samples->logger = site.logger;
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
    arena_free(&watch->batch_arena);
    memset(&watch->batch, 0, sizeof(watch->batch));
}

static void on_waits(struct lock_watch *watch, const struct lock_waits_event *event)
{
    const struct wait_class *class = wait_class_of(watch->classes, watch->inspector, &event->key);
    if (!class)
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
    const struct thread *holder = holder_describe(watch->inspector, class, waiter, threads, NULL, &arena);
    vote(&samples->holder, holder, waited_long);
    samples->wants_holder &= !holder;
}

// Through the threads that are waiting right now: they know where the lock is, and prove that it is
// contended.
static void find_holders_among(struct lock_watch *watch, const snapshot_list *threads, bool for_long_waits,
                               int64_t now_ns)
{
    int searches = 0;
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
    if (watch->searches_paid_until_ns > now_ns + SEARCH_ALLOWANCE_NS * SEARCH_SHARE)
        watch->searches_left = 0;
    if (!for_long_waits && (!watch->searches_left || now_ns < watch->next_search_ns))
        return;
    int64_t began_cpu_ns = clock_thread_cpu_ns();
    find_holders(watch, for_long_waits, now_ns);
    int64_t price_ns = (clock_thread_cpu_ns() - began_cpu_ns) * SEARCH_SHARE;
    watch->searches_paid_until_ns = MAX(watch->searches_paid_until_ns, now_ns) + price_ns;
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

void lock_watch_report(struct lock_watch *watch, int64_t now_ns)
{
    const struct target *target = watch->inspector->target;
    lock_table_gather_stacks(&watch->table);
    struct tracked_lock *locks[COUNT_OF(watch->table.locks)];
    memcpy(locks, watch->table.locks, sizeof(locks));
    qsort(locks, watch->table.lock_count, sizeof(locks[0]), worst_first);
    for (size_t i = 0; i < watch->table.lock_count; i++) {
        if (!locks[i]->waits)
            continue;
        AUTO_RECORD struct record record = target_record(target, RECORD_LOCK, locks[i]->from_ns);
        record.lock = lock_table_take_record(&watch->table, locks[i], &record.arena);
        // Threads share the bits by which they are counted.
        if (process_state_thread_count(watch->inspector->state) > WAITER_BITS)
            record.lock.waiters_is_lower_bound = known(true);
        record_send(&target->sink, &record);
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
    return watch->searches_left ? MIN(deadline_ns, watch->next_search_ns) : deadline_ns;
}

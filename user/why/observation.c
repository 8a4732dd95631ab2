// A tenth of a second's look at a process that is stalled.
#include "why/observation.h"

#include "util/clock.h"

// The usual period of a CPU quota, so that throttling shows in its true proportion.
#define WINDOW_NS (100 * NS_PER_MS)
#define MAX_DESCRIBED 128
#define MAX_CAPTURE_TRIES 2

struct observed_thread *observation_thread(const struct observation *observation, uint32_t tid)
{
    list_for_each (thread, &observation->threads)
        if (thread->snapshot.identity.tid == tid)
            return thread;
    return NULL;
}

void observation_describe(struct observation *observation, struct inspector *inspector,
                          struct observed_thread *thread)
{
    if (thread->description)
        return;
    struct arena *arena = &observation->arena;
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    uint32_t tid = thread->snapshot.identity.tid;
    thread->file = inspector_faulted_file(inspector, thread->snapshot.inode, arena);
    bool captured = false;
    for (int tries = 0; tries < MAX_CAPTURE_TRIES && !captured; tries++)
        captured = inspector_capture(inspector, tid, NULL, capture);
    if (!captured) {
        thread->description = target_thread(inspector->target, &thread->snapshot.identity, arena);
        return;
    }
    struct stack stack = inspector_unwind(inspector, capture, arena);
    thread->description = inspector_describe(inspector, capture, &stack, arena);
    thread->logger = thread->snapshot.activity == ACTIVITY_IO ? logger_in(&stack) : NULL;
    thread->lateness = inspector_explain_lateness(inspector, &stack, arena);
}

static void assess(struct observed_thread *thread, struct inspector *inspector, struct wait_classes *classes,
                   bool is_stopping)
{
    struct thread_snapshot *snapshot = &thread->snapshot;
    const struct wait_class *class =
        snapshot->waits_on.type ? wait_class_of(classes, inspector, &snapshot->waits_on) : NULL;
    thread->lock = class && class->form != FORM_IDLE ? class : NULL;
    thread->activity =
        snapshot->activity == ACTIVITY_IDLE && thread->lock ? ACTIVITY_LOCK : snapshot->activity;
    if (thread->activity == ACTIVITY_IDLE && !snapshot->wants_memory_since_ns)
        return;
    thread->role = inspector_role(inspector, snapshot);
    thread->is_late = is_stopping && inspector_holds_pause_up(inspector, snapshot);
    thread->matters = thread->role == ROLE_PAUSE_RUNNER || thread->role == ROLE_GC || thread->is_late ||
                      snapshot->in_runtime_io_since_ns || snapshot->wants_memory_since_ns;
}

static int by_tid(const void *left, const void *right)
{
    uint32_t a = ((const struct thread_snapshot *)left)->identity.tid,
             b = ((const struct thread_snapshot *)right)->identity.tid;
    return (a > b) - (a < b);
}

// A thread that was ready to run at both ends and got less than half a CPU was kept from one.
static enum activity running_activity(const struct thread_snapshot *before,
                                      const struct thread_snapshot *after, int64_t window_ns)
{
    if (after->activity != ACTIVITY_RUNNING || 2 * (int64_t)(after->cpu_ns - before->cpu_ns) >= window_ns)
        return ACTIVITY_RUNNING;
    return 2 * (int64_t)(after->throttled_ns - before->throttled_ns) >= window_ns ? ACTIVITY_THROTTLED
                                                                                  : ACTIVITY_QUEUED;
}

static void compare_with_now(struct observation *observation, struct inspector *inspector)
{
    snapshot_list now = inspector_threads(inspector, &observation->arena);
    int64_t window_ns = clock_now_ns() - observation->snapshots_ns, gc_cpu_ns = 0;
    list_sort(&now, by_tid);
    list_for_each (thread, &observation->threads) {
        struct thread_snapshot *before = &thread->snapshot;
        const struct thread_snapshot *after =
            now.count ? bsearch(before, now.items, now.count, sizeof(*before), by_tid) : NULL;
        if (!after)
            continue;
        if (thread->activity == ACTIVITY_RUNNING)
            thread->activity = running_activity(before, after, window_ns);
        if (after->cpu_ns == before->cpu_ns)
            continue;
        enum thread_role role = inspector_role(inspector, before);
        gc_cpu_ns +=
            role == ROLE_PAUSE_RUNNER || role == ROLE_GC ? (int64_t)(after->cpu_ns - before->cpu_ns) : 0;
    }
    if (inspector->target->runtime && now.count)
        observation->gc_cpu_cores = (optional_real){(double)gc_cpu_ns / (double)window_ns, true};
}

// The blocked come first: they are quick to capture, and likelier to be the cause. The verdict depends on
// whose write an I/O is, so those are described however long it takes.
static void describe_those_that_matter(struct observation *observation, struct inspector *inspector)
{
    int described = 0;
    list_for_each (thread, &observation->threads)
        if (thread->matters && thread->activity == ACTIVITY_IO && described++ < MAX_DISTINCT_STACKS)
            observation_describe(observation, inspector, thread);
    for (int pass = 0; pass < 2; pass++)
        list_for_each (thread, &observation->threads)
            if (thread->matters && (thread->activity == ACTIVITY_RUNNING) == pass &&
                described++ < MAX_DESCRIBED && clock_now_ns() - observation->began_ns < WINDOW_NS)
                observation_describe(observation, inspector, thread);
}

void observation_make(struct observation *observation, struct inspector *inspector,
                      struct wait_classes *classes, bool is_stopping)
{
    observation->began_ns = clock_now_ns();
    observation->progress = inspector_progress(inspector, &observation->arena);
    list_for_each (snapshot, &observation->snapshots) {
        struct observed_thread *thread = list_append(&observation->arena, &observation->threads);
        thread->snapshot = *snapshot;
        assess(thread, inspector, classes, is_stopping);
    }
    describe_those_that_matter(observation, inspector);
    struct timespec end = clock_timespec(observation->began_ns + WINDOW_NS);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
    compare_with_now(observation, inspector);
}

void observation_add_threads(const struct observation *observation, struct stall *stall, struct arena *arena)
{
    list_for_each (thread, &observation->threads)
        if (thread->matters &&
            !(thread->description && threads_fold(&stall->threads, thread->description, arena)))
            optional_add(&stall->threads_omitted, known(1));
}

static uint64_t lock_address(const struct observed_thread *thread)
{
    return wait_class_address(thread->lock, thread->snapshot.waits_on.address, (uintptr_t)thread->lock);
}

void observation_add_waiters(struct observation *observation, struct inspector *inspector,
                             const struct observed_thread *waiter, struct stall *stall, struct arena *arena)
{
    thread_list folded = {0};
    int described = 0;
    list_for_each (thread, &observation->threads) {
        if (!thread->lock || lock_address(thread) != lock_address(waiter))
            continue;
        optional_add(&stall->waiters, known(1));
        if (described++ < MAX_DESCRIBED)
            observation_describe(observation, inspector, thread);
        if (!thread->description || !threads_fold(&folded, thread->description, arena))
            optional_add(&stall->threads_omitted, known(1));
    }
    list_for_each (thread, &folded)
        *list_append(arena, &stall->threads) = *thread;
}

// A blocked write holds the rest up if it is a worker's own, or is the log's while a worker waits for that.
static struct observed_thread *find_blocking_write(struct observation *observation,
                                                   struct observed_thread *const *leaders)
{
    const struct observed_thread *waiter = leaders[ACTIVITY_LOCK];
    list_for_each (thread, &observation->threads)
        if (waiter && waiter->lock && waiter->lock->logger && thread->activity == ACTIVITY_IO &&
            thread->logger)
            return thread;
    return leaders[ACTIVITY_RUNNING] ? NULL : leaders[ACTIVITY_IO];
}

struct explanation observation_explain(struct observation *observation, struct inspector *inspector,
                                       bool is_stopping)
{
    struct shares votes = {0};
    struct observed_thread *leaders[ACTIVITY_COUNT] = {0};
    bool has_late_thread = false;
    list_for_each (thread, &observation->threads)
        has_late_thread |= is_stopping && thread->is_late;
    list_for_each (thread, &observation->threads) {
        if (!(has_late_thread
                  ? thread->is_late
                  : thread->matters && (thread->role == ROLE_PAUSE_RUNNER || thread->role == ROLE_GC)))
            continue;
        votes.ns[verdict_of_activity(thread->activity)]++;
        if (!leaders[thread->activity] || !leaders[thread->activity]->description)
            leaders[thread->activity] = thread;
    }
    struct observed_thread *culprit = find_blocking_write(observation, leaders);
    for (enum activity activity = ACTIVITY_RUNNING; !culprit && activity < ACTIVITY_COUNT; activity++)
        if (verdict_of_activity(activity) == shares_largest(&votes))
            culprit = leaders[activity];
    if (!culprit)
        return (struct explanation){0};
    observation_describe(observation, inspector, culprit);
    struct explanation explanation = {
        .verdict = verdict_of_activity(culprit->activity),
        .thread_was_late = culprit->is_late,
        .lateness = culprit->lateness,
        .logger = culprit->logger,
        .file = culprit->file,
        .quota = culprit->snapshot.quota,
        .lock = culprit->lock ? culprit->lock->name : NULL,
        .is_memory_map_lock = culprit->snapshot.activity == ACTIVITY_LOCK,
    };
    if (culprit->is_late && explanation.verdict == VERDICT_GC_WORK)
        explanation.verdict = VERDICT_SLOW_TO_SAFEPOINT;
    if (explanation.verdict == VERDICT_BLOCKED_IO || explanation.verdict == VERDICT_PAGE_FAULTS ||
        explanation.is_memory_map_lock ||
        (culprit->is_late && explanation.verdict != VERDICT_SUSPENDED &&
         explanation.verdict != VERDICT_LOCK_WAIT))
        explanation.thread = culprit->description;
    return explanation;
}

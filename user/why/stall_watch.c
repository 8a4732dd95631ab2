// Finds what is still going after too long, and decides when to report it.
#include "why/stall_watch.h"

#include <sys/syscall.h>

#include "locks/conditions.h"
#include "locks/holder.h"
#include "locks/idle.h"
#include "locks/waiter.h"
#include "util/clock.h"
#include "util/queue.h"
#include "why/sleepers.h"
#include "why/stall_report.h"

#define MAX_STALLS 64
#define MAX_REPORTS_AT_ONCE 8
#define MAX_IDLE_WAITS 1024
#define LATEST_SURVEY_NS NS_PER_S
// The kernel side's ages wrap round after twice this.
#define LONGEST_TRIGGER_NS (4 * NS_PER_S)
#define SNAPSHOT_HORIZON_NS (600 * NS_PER_MS)
// The events that say what a pause is for normally come this soon after its start.
#define PAUSE_OPENING_NS (10 * NS_PER_MS)
#define MIN_NS_BETWEEN_SNAPSHOTS (200 * NS_PER_MS)

typedef struct {
    struct ongoing_stall *items;
    size_t count;
    int64_t left_out; // for lack of room, of those that are due
} stall_list;

struct reported_stall {
    struct ongoing_stall ongoing;
    int64_t next_ns;
};

typedef LIST_OF(struct reported_stall) reported_list;

struct stall_watch {
    struct inspector *inspector;
    struct wait_classes *classes;
    struct stall_limits limits;
    int64_t attached_ns;
    int64_t seen_since_ns; // of its threads' switches; 0 while they are not
    struct sleepers sleepers;
    int64_t left_out; // at the latest snapshot
    int64_t snapshot_ns;
    int64_t waits_due_ns; // when the first of the waits in that snapshot falls due
    struct reported_stall reported[MAX_STALLS];
    // Long waits that keep nobody from work, and when to make sure of that again.
    reported_list idle;
    struct arena idle_arena;
};

// Surveying the threads that were asleep at the attach is dear, and one that wakes soon never needs it.
static int64_t survey_ns(const struct stall_watch *watch)
{
    return watch->seen_since_ns ? watch->seen_since_ns + MIN(watch->limits.stall_ns, LATEST_SURVEY_NS)
                                : QUEUE_FOREVER;
}

// With --light, each spell of watching the scheduler is like a new attach.
static void note_spell(struct stall_watch *watch)
{
    int64_t since_ns = kernel_switches_since_ns(watch->inspector->kernel);
    since_ns = since_ns ? MAX(since_ns, watch->attached_ns) : 0;
    if (since_ns == watch->seen_since_ns)
        return;
    watch->seen_since_ns = since_ns;
    arena_free(&watch->sleepers.arena);
    watch->sleepers = (struct sleepers){0};
    watch->waits_due_ns = survey_ns(watch);
    if (since_ns && watch->limits.reports_locks)
        sleepers_adopt_restless(watch->inspector, watch->classes, since_ns);
}

struct stall_watch *stall_watch_new(struct inspector *inspector, struct wait_classes *classes,
                                    struct stall_limits limits, int64_t attached_ns)
{
    struct stall_watch *watch = allocate_zeroed(sizeof(*watch));
    *watch = (struct stall_watch){
        .inspector = inspector, .classes = classes, .limits = limits, .attached_ns = attached_ns};
    watch->waits_due_ns = QUEUE_FOREVER;
    note_spell(watch);
    return watch;
}

void stall_watch_free(struct stall_watch *watch)
{
    arena_free(&watch->sleepers.arena);
    arena_free(&watch->idle_arena);
    free(watch);
}

static bool waits_are_near(const struct process_state *state, int64_t stall_ns, int64_t horizon_ns,
                           int64_t now_ns)
{
    return process_state_may_have_wait_older_than(state, MIN(stall_ns, LONGEST_TRIGGER_NS) - horizon_ns,
                                                  now_ns);
}

bool stall_watch_is_needed(const struct process_state *state, int64_t stall_ns, int64_t horizon_ns,
                           int64_t now_ns)
{
    struct pause_status pause = process_state_pause(state);
    return (pause.began_ns && (pause.is_slow_to_stop || now_ns + horizon_ns - pause.began_ns >= stall_ns)) ||
           waits_are_near(state, stall_ns, horizon_ns, now_ns);
}

// A lock's id is its address, which changes.
static bool is_same_stall(const struct ongoing_stall *a, const struct ongoing_stall *b)
{
    return a->kind == b->kind && a->began_ns == b->began_ns && (a->tid ? a->tid == b->tid : a->id == b->id);
}

// Its place among those already reported, or else the place that has been out of use for longest.
static struct reported_stall *place_of(struct stall_watch *watch, const struct ongoing_stall *ongoing)
{
    struct reported_stall *stalest = watch->reported;
    for (struct reported_stall *place = watch->reported; place < watch->reported + MAX_STALLS; place++) {
        if (is_same_stall(&place->ongoing, ongoing))
            return place;
        stalest = place->next_ns < stalest->next_ns ? place : stalest;
    }
    return stalest;
}

static int64_t due_ns(struct stall_watch *watch, const struct ongoing_stall *ongoing)
{
    const struct reported_stall *place = place_of(watch, ongoing);
    if (is_same_stall(&place->ongoing, ongoing))
        return place->next_ns;
    return ongoing->began_ns +
           (ongoing->kind == STALL_CYCLE ? watch->limits.cycle_ns : watch->limits.stall_ns);
}

static const struct reported_stall *find_idle(const reported_list *idle, uint32_t tid, int64_t began_ns)
{
    list_for_each (wait, idle)
        if (wait->ongoing.tid == tid && wait->ongoing.began_ns == began_ns)
            return wait;
    return NULL;
}

static bool looks_idle(struct inspector *inspector, const struct wait_class *class,
                       const struct thread_snapshot *thread, const snapshot_list *threads)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    if (!lone_wait_counts(class->lone_wait, clock_now_ns() - (int64_t)thread->waiting_since_ns) &&
        !waiter_has_company(thread, threads))
        return true;
    if (!waiter_capture(inspector, thread, capture))
        return false;
    struct stack stack = inspector_unwind(inspector, capture, &arena);
    if (lock_form_is_condition(class->form))
        return class->form != FORM_CLASS_INIT &&
               condition_site(inspector->target, &stack, &arena).form == FORM_IDLE;
    const struct thread *waiter = inspector_describe(inspector, capture, &stack, &arena);
    const struct lock_frames *frames = inspector->target->lock_frames;
    return lock_is_idle(frames, class, waiter, NULL) ||
           lock_is_idle(frames, class, waiter, holder_find(inspector, class, thread, threads, &arena).thread);
}

static bool has_stall(const stall_list *stalls, const struct ongoing_stall *wait)
{
    list_for_each (ongoing, stalls)
        if (ongoing->kind == wait->kind && ongoing->id == wait->id)
            return true;
    return false;
}

// Of several threads that wait for one thing, the one that has for longest stands for all.
static void add_wait(const struct stall_watch *watch, stall_list *stalls, struct ongoing_stall wait,
                     struct arena *arena)
{
    struct ongoing_stall *youngest = &wait;
    list_for_each (ongoing, stalls) {
        if (ongoing->kind == wait.kind && ongoing->id == wait.id) {
            *ongoing = wait.began_ns < ongoing->began_ns ? wait : *ongoing;
            return;
        }
        youngest = ongoing->tid && ongoing->began_ns > youngest->began_ns ? ongoing : youngest;
    }
    if (stalls->count < MAX_STALLS) {
        *list_append(arena, stalls) = wait;
        return;
    }
    stalls->left_out += watch->snapshot_ns - youngest->began_ns >= watch->limits.stall_ns;
    *youngest = wait;
}

static void add_waits(struct stall_watch *watch, const snapshot_list *threads, bool is_paused,
                      stall_list *stalls, struct arena *arena)
{
    list_for_each (thread, threads) {
        struct ongoing_stall wait = {.tid = thread->identity.tid, .is_lower_bound = thread->is_untouched};
        // One that polls is often found between waking and going back to sleep.
        if (thread->wants_memory_since_ns &&
            (thread->activity != ACTIVITY_RUNNING || thread->registers.syscall == SYS_clock_nanosleep)) {
            wait.kind = STALL_ALLOC_STALL;
            wait.began_ns = (int64_t)thread->wants_memory_since_ns;
            add_wait(watch, stalls, wait, arena);
        }
        if (thread->in_runtime_io_since_ns &&
            !(is_paused && inspector_role(watch->inspector, thread) == ROLE_PAUSE_RUNNER)) {
            wait.kind = STALL_LOG_WRITE;
            wait.id = wait.tid;
            wait.began_ns = (int64_t)thread->in_runtime_io_since_ns;
            add_wait(watch, stalls, wait, arena);
        }
    }
}

static int longest_waiting_first(const void *left, const void *right)
{
    uint64_t a = ((const struct thread_snapshot *)left)->waiting_since_ns,
             b = ((const struct thread_snapshot *)right)->waiting_since_ns;
    return (a > b) - (a < b);
}

// A wait is examined only when it would be reported. If it is idle, the next for that lock takes its place.
static void add_lock_waits(struct stall_watch *watch, snapshot_list *threads, bool is_paused,
                           stall_list *stalls, struct arena *arena)
{
    struct arena old_arena = watch->idle_arena;
    reported_list old = watch->idle;
    watch->idle_arena = (struct arena){0};
    watch->idle = (reported_list){0};
    list_sort(threads, longest_waiting_first);
    list_for_each (thread, threads) {
        const struct lock_key *key = &thread->waits_on;
        const struct wait_class *class =
            key->type ? wait_class_of(watch->classes, watch->inspector, key) : NULL;
        if (!class || class->form == FORM_IDLE ||
            (class->yields_to_pauses && (is_paused || key->across_pause)))
            continue;
        // Half way through a move, one lock has two addresses. So in a pause the oldest stands for all.
        bool may_be_moving = is_paused && (key->type == LOCK_PARK_BLOCKER || key->type == LOCK_CONDITION);
        int64_t began_ns = (int64_t)thread->waiting_since_ns, now_ns = watch->snapshot_ns;
        struct ongoing_stall wait = {
            STALL_LOCK,
            may_be_moving ? 0 : wait_class_address(class, key->address, lock_name_hash(class->name)),
            began_ns, began_ns == watch->seen_since_ns, thread->identity.tid};
        const struct reported_stall *idle = find_idle(&old, wait.tid, began_ns);
        if (idle && idle->next_ns > now_ns)
            *list_append(&watch->idle_arena, &watch->idle) = *idle;
        else if (!has_stall(stalls, &wait) && due_ns(watch, &wait) <= now_ns &&
                 watch->idle.count < MAX_IDLE_WAITS && looks_idle(watch->inspector, class, thread, threads))
            *list_append(&watch->idle_arena, &watch->idle) =
                (struct reported_stall){wait, began_ns + 2 * (now_ns - began_ns)};
        else
            add_wait(watch, stalls, wait, arena);
    }
    list_for_each (idle, &watch->idle)
        watch->waits_due_ns = MIN(watch->waits_due_ns, idle->next_ns);
    arena_free(&old_arena);
}

static void add_pause(const struct progress *progress, stall_list *stalls, struct arena *arena)
{
    if (progress->pause.began_ns)
        *list_append(arena, stalls) =
            (struct ongoing_stall){.kind = STALL_PAUSE,
                                   .began_ns = progress->pause.began_ns,
                                   .is_lower_bound = progress->pause.is_lower_bound};
}

static void add_cycles(const struct progress *progress, stall_list *stalls, struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(progress->cycles); i++)
        if (progress->cycles[i].began_ns)
            *list_append(arena, stalls) =
                (struct ongoing_stall){.kind = STALL_CYCLE,
                                       .id = i,
                                       .began_ns = progress->cycles[i].began_ns,
                                       .is_lower_bound = progress->cycles[i].is_lower_bound};
}

static bool may_be_contending(struct stall_watch *watch, const struct thread_snapshot *thread, int64_t now_ns)
{
    if (!thread->waits_on.type)
        return false;
    const struct wait_class *class = wait_class_of(watch->classes, watch->inspector, &thread->waits_on);
    return class ? class->form != FORM_IDLE : now_ns - (int64_t)thread->waiting_since_ns < NS_PER_S;
}

// A wait that turns out to be idle can last for ever. It must not ask for a snapshot again and again.
static void dismiss_idle_waits(struct stall_watch *watch, const struct wait_counts *waits_before,
                               const snapshot_list *threads, int64_t now_ns)
{
    bool is_live[WAIT_AGE_BUCKETS] = {0};
    list_for_each (thread, threads) {
        bool contends = may_be_contending(watch, thread, now_ns) &&
                        !find_idle(&watch->idle, thread->identity.tid, (int64_t)thread->waiting_since_ns);
        const uint64_t since_ns[] = {thread->wants_memory_since_ns, thread->in_runtime_io_since_ns,
                                     contends ? thread->waiting_since_ns : 0,
                                     thread->woken.woke_ns ? thread->woken.since_ns : 0};
        for (size_t i = 0; i < COUNT_OF(since_ns); i++)
            is_live[(since_ns[i] >> WAIT_AGE_SHIFT) % WAIT_AGE_BUCKETS] |= since_ns[i] != 0;
    }
    for (int i = 0; i < WAIT_AGE_BUCKETS; i++)
        if (!is_live[i])
            process_state_dismiss_waits(watch->inspector->state, waits_before, i);
}

// Returns how many threads are past the limit.
static int64_t take_snapshot(struct stall_watch *watch, struct observation *observation, int64_t now_ns)
{
    struct wait_counts waits_before = process_state_wait_counts(watch->inspector->state);
    observation->snapshots_ns = clock_now_ns();
    observation->snapshots = inspector_threads(watch->inspector, &observation->arena);
    // The kernel ends the list early if the thread that it has reached exits. What is left out may be
    // stalled.
    int64_t thread_count = process_status_number(&watch->inspector->target->process, "Threads");
    bool is_whole = thread_count > 0 && (int64_t)observation->snapshots.count >= thread_count;
    waiters_learn_sites(watch->inspector, watch->classes, &observation->snapshots, now_ns);
    if (is_whole)
        dismiss_idle_waits(watch, &waits_before, &observation->snapshots, now_ns);
    if (now_ns >= survey_ns(watch))
        sleepers_complete(&watch->sleepers, watch->inspector, watch->classes, &observation->snapshots,
                          watch->seen_since_ns);
    waiters_follow_moves(watch->inspector, watch->classes, &observation->snapshots, lock_form_is_managed);
    watch->snapshot_ns = now_ns;
    watch->waits_due_ns = watch->sleepers.surveyed ? QUEUE_FOREVER : survey_ns(watch);
    return MAX(thread_count - MAX_SNAPSHOT_THREADS, 0);
}

static bool wants_snapshot(struct stall_watch *watch, const stall_list *collections, int64_t now_ns)
{
    list_for_each (ongoing, collections)
        if (due_ns(watch, ongoing) <= now_ns)
            return true;
    return now_ns >= watch->waits_due_ns ||
           (now_ns - watch->snapshot_ns >= MIN_NS_BETWEEN_SNAPSHOTS &&
            waits_are_near(watch->inspector->state, watch->limits.stall_ns, SNAPSHOT_HORIZON_NS, now_ns));
}

// Each is counted once, as far as the numbers can tell.
static void report_left_out(struct stall_watch *watch, int64_t count)
{
    const struct target *target = watch->inspector->target;
    struct record record = target_record(target, RECORD_LOST, watch->snapshot_ns);
    record.lost = (struct lost){known(count - watch->left_out), LOST_STALLS};
    if (count > watch->left_out)
        record_send(&target->sink, &record);
    watch->left_out = count;
}

int64_t stall_watch_poll(struct stall_watch *watch, int64_t decoded_ns, int64_t now_ns)
{
    struct inspector *inspector = watch->inspector;
    note_spell(watch);
    struct observation observation = {0};
    struct progress progress = inspector_progress(inspector, NULL);
    stall_list stalls = {0};
    // The kernel side shows a pause at once, while the events that describe it may still be on their way.
    bool awaits_events = progress.pause.began_ns && !progress.pause.is_lower_bound &&
                         decoded_ns < progress.pause.began_ns + PAUSE_OPENING_NS;
    if (!awaits_events)
        add_pause(&progress, &stalls, &observation.arena);
    add_cycles(&progress, &stalls, &observation.arena);
    if (wants_snapshot(watch, &stalls, now_ns)) {
        int64_t past_the_limit = take_snapshot(watch, &observation, now_ns);
        add_waits(watch, &observation.snapshots, progress.pause.began_ns, &stalls, &observation.arena);
        if (watch->limits.reports_locks && watch->seen_since_ns)
            add_lock_waits(watch, &observation.snapshots, progress.pause.began_ns, &stalls,
                           &observation.arena);
        report_left_out(watch, stalls.left_out + watch->sleepers.unexamined + past_the_limit);
    }
    int64_t deadline_ns =
        awaits_events ? MAX(progress.pause.began_ns + watch->limits.stall_ns, now_ns + PAUSE_OPENING_NS)
                      : QUEUE_FOREVER;
    int reports = 0;
    list_for_each (ongoing, &stalls) {
        int64_t next_ns = due_ns(watch, ongoing);
        if (next_ns <= now_ns && reports < MAX_REPORTS_AT_ONCE) {
            if (!reports++)
                observation_make(&observation, inspector, watch->classes, progress.is_stopping);
            stall_report(inspector, &observation, ongoing);
            next_ns = ongoing->began_ns + 2 * (clock_now_ns() - ongoing->began_ns);
            *place_of(watch, ongoing) = (struct reported_stall){*ongoing, next_ns};
        }
        int64_t *soonest_ns = ongoing->tid ? &watch->waits_due_ns : &deadline_ns;
        *soonest_ns = MIN(*soonest_ns, next_ns);
    }
    arena_free(&observation.arena);
    return MIN(deadline_ns, watch->waits_due_ns);
}

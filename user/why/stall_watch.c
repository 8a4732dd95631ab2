// Finds what is still going after too long, and decides when to report it.
#include "why/stall_watch.h"

#include "util/clock.h"
#include "util/queue.h"
#include "why/sleepers.h"
#include "why/stall_report.h"

#define MAX_HANGS 64
#define MAX_REPORTS_AT_ONCE 8
// The kernel side's ages wrap round after twice this.
#define LONGEST_TRIGGER_NS (4 * NS_PER_S)
#define SNAPSHOT_HORIZON_NS (600 * NS_PER_MS)
#define MIN_NS_BETWEEN_SNAPSHOTS (200 * NS_PER_MS)

typedef struct {
    struct hang *items;
    size_t count;
    int64_t left_out; // for lack of room, of those that are due
} hang_list;

struct stall_watch {
    struct inspector *inspector;
    struct wait_classes *classes;
    struct stall_limits limits;
    int64_t attached_ns;
    struct sleepers sleepers;
    int64_t left_out; // at the latest snapshot
    int64_t snapshot_ns;
    int64_t waits_due_ns; // when the first of the waits in that snapshot falls due
    struct reported_hang {
        struct hang hang;
        int64_t next_ns;
    } reported[MAX_HANGS];
};

struct stall_watch *stall_watch_new(struct inspector *inspector, struct wait_classes *classes,
                                    struct stall_limits limits, int64_t attached_ns)
{
    struct stall_watch *watch = allocate_zeroed(sizeof(*watch));
    *watch = (struct stall_watch){
        .inspector = inspector, .classes = classes, .limits = limits, .attached_ns = attached_ns};
    watch->waits_due_ns = attached_ns + limits.stall_ns;
    return watch;
}

void stall_watch_free(struct stall_watch *watch)
{
    arena_free(&watch->sleepers.arena);
    free(watch);
}

static bool waits_are_near(const struct slot *slot, int64_t stall_ns, int64_t horizon_ns, int64_t now_ns)
{
    return slot_may_have_wait_older_than(slot, MIN(stall_ns, LONGEST_TRIGGER_NS) - horizon_ns, now_ns);
}

bool stall_watch_is_needed(const struct slot *slot, int64_t stall_ns, int64_t horizon_ns, int64_t now_ns)
{
    int64_t begin_ns = slot_pause_began_ns(slot);
    return (begin_ns && (slot->pause.is_slow || now_ns + horizon_ns - begin_ns >= stall_ns)) ||
           waits_are_near(slot, stall_ns, horizon_ns, now_ns);
}

// Of several threads that wait for one thing, the one that has for longest stands for all.
static void add_wait(const struct stall_watch *watch, hang_list *hangs, struct hang wait, struct arena *arena)
{
    struct hang *youngest = &wait;
    list_for_each (hang, hangs) {
        if (hang->kind == wait.kind && hang->id == wait.id) {
            *hang = wait.began_ns < hang->began_ns ? wait : *hang;
            return;
        }
        youngest = hang->tid && hang->began_ns > youngest->began_ns ? hang : youngest;
    }
    if (hangs->count < MAX_HANGS) {
        *list_append(arena, hangs) = wait;
        return;
    }
    hangs->left_out += watch->snapshot_ns - youngest->began_ns >= watch->limits.stall_ns;
    *youngest = wait;
}

static void add_waits(struct stall_watch *watch, const snapshot_list *threads, bool is_paused,
                      hang_list *hangs, struct arena *arena)
{
    list_for_each (thread, threads) {
        struct hang wait = {.tid = thread->identity.tid, .is_lower_bound = thread->is_untouched};
        if (thread->wants_memory_since_ns && thread->activity != ACTIVITY_RUNNING) {
            wait.kind = HANG_ALLOC_STALL;
            wait.began_ns = (int64_t)thread->wants_memory_since_ns;
            add_wait(watch, hangs, wait, arena);
        }
        if (thread->in_runtime_io_since_ns &&
            !(is_paused && inspector_role(watch->inspector, thread) == ROLE_VM)) {
            wait.kind = HANG_LOG_WRITE;
            wait.id = wait.tid;
            wait.began_ns = (int64_t)thread->in_runtime_io_since_ns;
            add_wait(watch, hangs, wait, arena);
        }
        const struct lock_key *key = &thread->waits_on;
        const struct wait_class *class = key->type && watch->limits.reports_locks
                                             ? wait_class_of(watch->classes, watch->inspector, key)
                                             : NULL;
        if (class && class->form != FORM_IDLE &&
            !(class->yields_to_pauses && (is_paused || key->across_pause))) {
            wait.kind = HANG_LOCK;
            // Half way through a move, one lock has two addresses. So in a pause the oldest stands for all.
            bool may_be_moving = is_paused && key->type == LOCK_PARK_BLOCKER;
            wait.id = may_be_moving ? 0 : lock_form_address(class->form, key->address, (uintptr_t) class);
            wait.began_ns = (int64_t)thread->waiting_since_ns;
            add_wait(watch, hangs, wait, arena);
        }
    }
}

static void add_collections(const struct progress *progress, hang_list *hangs, struct arena *arena)
{
    if (progress->pause.began_ns)
        *list_append(arena, hangs) = (struct hang){.kind = HANG_PAUSE,
                                                   .began_ns = progress->pause.began_ns,
                                                   .is_lower_bound = progress->pause.is_lower_bound};
    for (size_t i = 0; i < COUNT_OF(progress->cycles); i++)
        if (progress->cycles[i].began_ns)
            *list_append(arena, hangs) = (struct hang){.kind = HANG_CYCLE,
                                                       .id = i,
                                                       .began_ns = progress->cycles[i].began_ns,
                                                       .is_lower_bound = progress->cycles[i].is_lower_bound};
}

// A lock's id is its address, which changes.
static bool is_same_hang(const struct hang *a, const struct hang *b)
{
    return a->kind == b->kind && a->began_ns == b->began_ns && (a->tid ? a->tid == b->tid : a->id == b->id);
}

// Its place among those already reported, or else the place that has been out of use for longest.
static struct reported_hang *place_of(struct stall_watch *watch, const struct hang *hang)
{
    struct reported_hang *stalest = watch->reported;
    for (struct reported_hang *place = watch->reported; place < watch->reported + MAX_HANGS; place++) {
        if (is_same_hang(&place->hang, hang))
            return place;
        stalest = place->next_ns < stalest->next_ns ? place : stalest;
    }
    return stalest;
}

static int64_t due_ns(struct stall_watch *watch, const struct hang *hang)
{
    const struct reported_hang *place = place_of(watch, hang);
    if (is_same_hang(&place->hang, hang))
        return place->next_ns;
    return hang->began_ns + (hang->kind == HANG_CYCLE ? watch->limits.cycle_ns : watch->limits.stall_ns);
}

static bool may_be_contending(struct stall_watch *watch, const struct thread_snapshot *thread, int64_t now_ns)
{
    if (!thread->waits_on.type)
        return false;
    const struct wait_class *class = wait_class_of(watch->classes, watch->inspector, &thread->waits_on);
    return class ? class->form != FORM_IDLE : now_ns - (int64_t)thread->waiting_since_ns < NS_PER_S;
}

// A wait that the kernel side could not classify may turn out to be idle, and last for ever. It must not ask
// for a snapshot again and again.
static void dismiss_idle_waits(struct stall_watch *watch, const uint64_t *waits_before,
                               const snapshot_list *threads, int64_t now_ns)
{
    bool is_live[WAIT_AGE_BUCKETS] = {0};
    list_for_each (thread, threads) {
        const uint64_t since_ns[] = {thread->wants_memory_since_ns, thread->in_runtime_io_since_ns,
                                     may_be_contending(watch, thread, now_ns) ? thread->waiting_since_ns : 0};
        for (size_t i = 0; i < COUNT_OF(since_ns); i++)
            is_live[(since_ns[i] >> WAIT_AGE_SHIFT) % WAIT_AGE_BUCKETS] |= since_ns[i] != 0;
    }
    for (int i = 0; i < WAIT_AGE_BUCKETS && threads->count; i++)
        if (!is_live[i])
            watch->inspector->slot->waits_dismissed[i] = waits_before[i] >> 32;
}

// Each thread noted where its lock was when it went to sleep, and collections may have moved that since.
static void follow_moved_locks(struct stall_watch *watch, const snapshot_list *threads, int64_t now_ns)
{
    struct subject *subject = watch->inspector->subject;
    list_for_each (thread, threads) {
        if (thread->waits_on.type != LOCK_PARK_BLOCKER || !may_be_contending(watch, thread, now_ns))
            continue;
        struct lock_key current = {0};
        subject_threads(subject)->sleeper_state(subject, thread, &current);
        if (current.type == LOCK_PARK_BLOCKER)
            thread->waits_on.address = current.address;
    }
}

static void take_snapshot(struct stall_watch *watch, struct observation *observation, int64_t now_ns)
{
    uint64_t waits_before[WAIT_AGE_BUCKETS];
    memcpy(waits_before, watch->inspector->slot->waits_by_age, sizeof(waits_before));
    observation->snapshots_ns = clock_now_ns();
    observation->snapshots = inspector_threads(watch->inspector, &observation->arena);
    dismiss_idle_waits(watch, waits_before, &observation->snapshots, now_ns);
    // The survey is dear, and a thread that wakes before the limit never needs it.
    if (now_ns >= watch->attached_ns + watch->limits.stall_ns)
        sleepers_complete(&watch->sleepers, watch->inspector, watch->classes, &observation->snapshots,
                          watch->attached_ns);
    follow_moved_locks(watch, &observation->snapshots, now_ns);
    watch->snapshot_ns = now_ns;
    watch->waits_due_ns =
        watch->sleepers.surveyed ? QUEUE_FOREVER : watch->attached_ns + watch->limits.stall_ns;
}

static bool wants_snapshot(struct stall_watch *watch, const hang_list *collections, int64_t now_ns)
{
    list_for_each (hang, collections)
        if (due_ns(watch, hang) <= now_ns)
            return true;
    return now_ns >= watch->waits_due_ns ||
           (now_ns - watch->snapshot_ns >= MIN_NS_BETWEEN_SNAPSHOTS &&
            waits_are_near(watch->inspector->slot, watch->limits.stall_ns, SNAPSHOT_HORIZON_NS, now_ns));
}

static int64_t threads_past_the_limit(const struct stall_watch *watch, const snapshot_list *threads)
{
    if (threads->count < MAX_SNAPSHOT_THREADS)
        return 0;
    return MAX(process_status_number(&watch->inspector->subject->process, "Threads") - MAX_SNAPSHOT_THREADS,
               0);
}

// Each is counted once, as far as the numbers can tell.
static void report_left_out(struct stall_watch *watch, int64_t count)
{
    const struct subject *subject = watch->inspector->subject;
    struct record record = subject_record(subject, RECORD_LOST, watch->snapshot_ns);
    record.lost = (struct lost){known(count - watch->left_out), LOST_STALLS};
    if (count > watch->left_out)
        record_send(&subject->sink, &record);
    watch->left_out = count;
}

int64_t stall_watch_poll(struct stall_watch *watch, int64_t now_ns)
{
    struct inspector *inspector = watch->inspector;
    struct observation observation = {0};
    struct progress progress = inspector_progress(inspector, NULL);
    hang_list hangs = {0};
    add_collections(&progress, &hangs, &observation.arena);
    if (wants_snapshot(watch, &hangs, now_ns)) {
        take_snapshot(watch, &observation, now_ns);
        add_waits(watch, &observation.snapshots, progress.pause.began_ns, &hangs, &observation.arena);
        report_left_out(watch, hangs.left_out + watch->sleepers.unexamined +
                                   threads_past_the_limit(watch, &observation.snapshots));
    }
    int64_t deadline_ns = QUEUE_FOREVER;
    int reports = 0;
    list_for_each (hang, &hangs) {
        int64_t next_ns = due_ns(watch, hang);
        if (next_ns <= now_ns && reports < MAX_REPORTS_AT_ONCE) {
            if (!reports++)
                observation_make(&observation, inspector, watch->classes, progress.is_stopping);
            stall_report(inspector, &observation, hang);
            next_ns = hang->began_ns + 2 * (clock_now_ns() - hang->began_ns);
            *place_of(watch, hang) = (struct reported_hang){*hang, next_ns};
        }
        int64_t *soonest_ns = hang->tid ? &watch->waits_due_ns : &deadline_ns;
        *soonest_ns = MIN(*soonest_ns, next_ns);
    }
    arena_free(&observation.arena);
    return MIN(deadline_ns, watch->waits_due_ns);
}

// Explains pauses and allocation stalls.
#include "why/evidence.h"

#include "model/phases.h"
#include "model/threads.h"
#include "util/clock.h"
#include "util/queue.h"
#include "why/blocks.h"

#define MAX_LATE_THREADS 4
#define ANY_ROLE (~0U)
#define WORKER_ROLES (1U << ROLE_VM | 1U << ROLE_GC)
// Naming a thread and unwinding its stack is for pauses that someone will ask about.
#define WORTH_DESCRIBING_NS NS_PER_MS

// A thread that was seen to be holding a pause up.
struct look {
    uint32_t tid;
    int64_t last_seen_ns;
    bool always_ran;
    struct thread_vote stacks;
    struct lateness lateness;
};

struct evidence {
    struct inspector *inspector;
    struct wait_classes *classes;
    struct block_history blocks;
    struct late_thread_event last_to_stop;
    int64_t looked_at_ns; // the start of the pause that the looks are of
    int64_t next_look_ns;
    struct look looks[MAX_LATE_THREADS];
    struct arena looks_arena;
};

static struct lateness lateness_copy(struct lateness lateness, struct arena *arena)
{
    return (struct lateness){arena_text(arena, lateness.method), arena_text(arena, lateness.doing),
                             arena_text(arena, lateness.cure)};
}

struct evidence *evidence_new(struct inspector *inspector, struct wait_classes *classes)
{
    struct evidence *evidence = allocate_zeroed(sizeof(*evidence));
    evidence->inspector = inspector;
    evidence->classes = classes;
    return evidence;
}

static void forget_looks(struct evidence *evidence)
{
    for (int i = 0; i < MAX_LATE_THREADS; i++)
        thread_vote_clear(&evidence->looks[i].stacks);
    memset(evidence->looks, 0, sizeof(evidence->looks));
    arena_free(&evidence->looks_arena);
}

void evidence_free(struct evidence *evidence)
{
    forget_looks(evidence);
    blocks_free(&evidence->blocks);
    free(evidence);
}

static struct look *look_of(struct evidence *evidence, uint32_t tid, int64_t pause_begin_ns)
{
    for (int i = 0; i < MAX_LATE_THREADS && evidence->looked_at_ns == pause_begin_ns; i++)
        if (evidence->looks[i].tid == tid)
            return &evidence->looks[i];
    return NULL;
}

// Of two that stop at about the same time, one that slept was only queuing behind the other.
static bool was_later(const struct late_thread_event *one, const struct late_thread_event *other)
{
    if (MIN(one->late_ns, other->late_ns) < MAX(one->late_ns, other->late_ns) / 8 * 7)
        return one->late_ns > other->late_ns;
    return one->late_ns + other->times.ns[ACTIVITY_IDLE] + other->times.ns[ACTIVITY_LOCK] >
           other->late_ns + one->times.ns[ACTIVITY_IDLE] + one->times.ns[ACTIVITY_LOCK];
}

void evidence_decode(struct evidence *evidence, const struct event_header *event)
{
    const struct late_thread_event *late = (const struct late_thread_event *)event,
                                   *last = &evidence->last_to_stop;
    if (event->type == EVENT_BLOCKED) {
        blocks_add(&evidence->blocks, (const struct blocked_event *)event);
    } else if (event->type == EVENT_BLOCKED_STACK) {
        blocks_add_stack(&evidence->blocks, &evidence->inspector->subject->process,
                         (const struct blocked_stack_event *)event);
    } else {
        // A thread that was safely in native code all along also stops, when it comes back. One that was seen
        // to be unsafe goes before it.
        bool was_seen = look_of(evidence, late->thread.tid, (int64_t)event->time_ns),
             last_was_seen = look_of(evidence, last->thread.tid, (int64_t)event->time_ns);
        if (last->header.time_ns != event->time_ns || was_seen > last_was_seen ||
            (was_seen == last_was_seen && was_later(late, last)))
            evidence->last_to_stop = *late;
    }
}

static void look_at(struct evidence *evidence, const struct thread_snapshot *thread, int64_t now_ns)
{
    struct look *look = look_of(evidence, thread->identity.tid, evidence->looked_at_ns);
    for (int i = 0; !look && i < MAX_LATE_THREADS; i++) {
        if (evidence->looks[i].last_seen_ns < now_ns) { // free, or of a thread that has stopped since
            look = &evidence->looks[i];
            thread_vote_clear(&look->stacks);
            *look = (struct look){.tid = thread->identity.tid, .always_ran = true};
        }
    }
    if (!look)
        return;
    look->last_seen_ns = now_ns;
    look->always_ran &= thread->on_cpu;
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    bool is_captured = inspector_capture(evidence->inspector, look->tid, NULL, capture);
    struct pause_status pause = process_state_pause(evidence->inspector->slot);
    if (!is_captured || pause.synchronized_ns || pause.opened_ns != evidence->looked_at_ns)
        return;
    // One that has stopped since the snapshot would be blamed for the way that it stops.
    if ((thread->activity == ACTIVITY_RUNNING && capture->registers.syscall >= 0) ||
        !inspector_holds_pause_up(evidence->inspector, thread))
        return;
    struct stack stack = inspector_unwind(evidence->inspector, capture, &arena);
    thread_vote_add(&look->stacks, inspector_describe(evidence->inspector, capture, &stack, &arena));
    if (look->stacks.lead == 1)
        look->lateness = lateness_copy(inspector_explain_lateness(evidence->inspector, &stack, &arena),
                                       &evidence->looks_arena);
}

int64_t evidence_poll(struct evidence *evidence, int64_t now_ns)
{
    struct inspector *inspector = evidence->inspector;
    struct pause_status pause = process_state_pause(inspector->slot);
    int64_t begin_ns = pause.opened_ns;
    if (!begin_ns || !pause.is_slow_to_stop || pause.synchronized_ns || !inspector->subject->threads)
        return QUEUE_FOREVER;
    if (begin_ns != evidence->looked_at_ns) {
        forget_looks(evidence);
        evidence->looked_at_ns = begin_ns;
    } else if (now_ns < evidence->next_look_ns) {
        return evidence->next_look_ns;
    }
    AUTO_ARENA struct arena arena = {0};
    snapshot_list threads = inspector_threads(inspector, &arena);
    // Those that were late at the last look keep their places.
    for (int pass = 0; pass < 2; pass++)
        list_for_each (thread, &threads)
            if ((look_of(evidence, thread->identity.tid, begin_ns) != NULL) != pass &&
                inspector_holds_pause_up(inspector, thread))
                look_at(evidence, thread, now_ns);
    evidence->next_look_ns = clock_now_ns() + MAX(now_ns - begin_ns, 2 * SLOW_TO_STOP_NS) / 2;
    return evidence->next_look_ns;
}

static struct spent_time spent_time_of(const struct activity_times *times, int64_t late_classified_lock_ns)
{
    struct spent_time spent = {.idle_ns =
                                   MAX((int64_t)times->ns[ACTIVITY_IDLE] - late_classified_lock_ns, 0)};
    for (enum activity activity = ACTIVITY_RUNNING; activity < ACTIVITY_COUNT; activity++)
        spent.busy.ns[verdict_of_activity(activity)] = (int64_t)(times->ns[activity] & INT64_MAX >> 8);
    spent.busy.ns[VERDICT_LOCK_WAIT] += late_classified_lock_ns;
    return spent;
}

struct inquiry {
    struct evidence *evidence;
    struct span span;
    struct lock_blocks locks; // all that were waited for
    const struct late_thread_event *late;
    const struct look *look;
};

static struct spent_time follow(struct inquiry *inquiry, const struct activity_times *times,
                                struct block_filter filter)
{
    struct evidence *evidence = inquiry->evidence;
    struct lock_blocks locks =
        blocks_for_locks(&evidence->blocks, evidence->classes, evidence->inspector, filter);
    inquiry->locks.ns += locks.ns;
    inquiry->locks.for_a_log |= locks.for_a_log;
    inquiry->locks.name = locks.name ? locks.name : inquiry->locks.name;
    return spent_time_of(times, locks.late_classified_ns);
}

// A thread that becomes safe by entering native code never leaves the CPU to say so. Then the looks are all
// there is.
static void follow_late_thread(struct inquiry *inquiry, struct pause_timeline *timeline)
{
    struct evidence *evidence = inquiry->evidence;
    int64_t begin_ns = inquiry->span.from_ns;
    for (int i = 0; i < MAX_LATE_THREADS && evidence->looked_at_ns == begin_ns; i++)
        if (evidence->looks[i].tid &&
            (!inquiry->look || evidence->looks[i].last_seen_ns > inquiry->look->last_seen_ns))
            inquiry->look = &evidence->looks[i];
    const struct late_thread_event *late = &evidence->last_to_stop;
    int64_t seen_for_ns = inquiry->look ? inquiry->look->last_seen_ns - begin_ns : 0;
    if ((int64_t)late->header.time_ns == begin_ns && (int64_t)late->late_ns >= seen_for_ns) {
        inquiry->late = late;
        inquiry->look = look_of(evidence, late->thread.tid, begin_ns);
        struct span span = {begin_ns, begin_ns + (int64_t)late->late_ns};
        timeline->late_thread =
            follow(inquiry, &late->times,
                   (struct block_filter){.span = span, .roles = ANY_ROLE, .tid = late->thread.tid});
    } else if (inquiry->look && inquiry->look->always_ran && inquiry->look->stacks.leader) {
        timeline->late_thread.busy.ns[VERDICT_GC_WORK] = seen_for_ns;
    }
}

static struct block_total blocked(const struct inquiry *inquiry, enum activity activity, unsigned roles,
                                  uint32_t tid)
{
    return blocks_total(&inquiry->evidence->blocks,
                        (struct block_filter){inquiry->span, activity, roles, tid, .in_kernel = true});
}

// Any thread that is inside the runtime can hold its log's lock.
static unsigned io_roles(const struct inquiry *inquiry)
{
    return inquiry->locks.for_a_log ? ANY_ROLE : WORKER_ROLES;
}

static void find_culprit(const struct inquiry *inquiry, bool is_late_threads, struct findings *findings,
                         struct arena *arena)
{
    struct evidence *evidence = inquiry->evidence;
    uint32_t late_tid = is_late_threads && inquiry->late ? inquiry->late->thread.tid : 0;
    struct block_total block = {0};
    if (findings->verdict == VERDICT_BLOCKED_IO)
        block = blocked(inquiry, ACTIVITY_IO, late_tid ? ANY_ROLE : io_roles(inquiry), late_tid);
    else if (findings->verdict == VERDICT_PAGE_FAULTS)
        block = blocked(inquiry, ACTIVITY_FAULT, late_tid ? ANY_ROLE : WORKER_ROLES, late_tid);
    else if (findings->verdict == VERDICT_LOCK_WAIT)
        block = blocked(inquiry, ACTIVITY_LOCK, late_tid ? ANY_ROLE : WORKER_ROLES, late_tid);
    findings->is_memory_map_lock = findings->verdict == VERDICT_LOCK_WAIT && block.ns > inquiry->locks.ns;
    if (block.longest && (findings->verdict != VERDICT_LOCK_WAIT || findings->is_memory_map_lock))
        blocks_describe(&evidence->blocks, evidence->inspector, block.longest, findings, arena);
    findings->quota = process_state_quota(evidence->inspector->slot);
    findings->lock = inquiry->locks.name;
    if (!is_late_threads || findings->verdict == VERDICT_SUSPENDED || findings->verdict == VERDICT_LOCK_WAIT)
        return;
    findings->thread_was_late = true;
    findings->major_faults = inquiry->late ? (int64_t)inquiry->late->major_faults : 0;
    if (inquiry->look)
        findings->lateness = lateness_copy(inquiry->look->lateness, arena);
    if (findings->verdict == VERDICT_BLOCKED_IO && findings->thread)
        return;
    if (inquiry->look && inquiry->look->stacks.leader)
        findings->thread = thread_copy(inquiry->look->stacks.leader, arena);
    else if (inquiry->late)
        findings->thread = subject_thread(evidence->inspector->subject, &inquiry->late->thread, arena);
}

static struct why *conclude(const struct inquiry *inquiry, const struct shares *shares,
                            const struct shares *late_part, struct findings *findings, struct arena *arena)
{
    findings->verdict = shares_largest(shares);
    findings->ns = known(shares->ns[findings->verdict]);
    if (findings->ns.value >= WORTH_DESCRIBING_NS || findings->verdict == VERDICT_SLOW_TO_SAFEPOINT)
        find_culprit(inquiry, 2 * late_part->ns[findings->verdict] > findings->ns.value, findings, arena);
    struct why *why = sentence_explain(findings, arena);
    why->parts_ns = shares_by_name(shares, arena);
    return why;
}

static void explain_pause(struct evidence *evidence, const struct pause_event *event, struct record *record)
{
    struct pause *pause = &record->pause;
    int64_t begin_ns = (int64_t)event->header.time_ns,
            stopped_ns = add_saturating(begin_ns, pause->ttsp_ns.value);
    struct inquiry inquiry = {.evidence = evidence,
                              .span = {begin_ns, add_saturating(begin_ns, pause->total_ns.value)}};
    struct span stopping = {begin_ns, stopped_ns}, operating = {stopped_ns, inquiry.span.to_ns};
    struct pause_timeline timeline = {
        .total_ns = pause->total_ns.value,
        .stopping_ns = pause->ttsp_ns.value,
        .cleanup_ns = (int64_t)(event->cleanup_ns & INT64_MAX),
        .is_collection = !text_equals(pause->kind, KIND_VM),
    };
    timeline.coordinator[0] = follow(&inquiry, &event->vm_stopping,
                                     (struct block_filter){.span = stopping, .roles = 1U << ROLE_VM});
    timeline.coordinator[1] =
        follow(&inquiry, &event->vm, (struct block_filter){.span = operating, .roles = 1U << ROLE_VM});
    timeline.workers =
        follow(&inquiry, &event->workers, (struct block_filter){.span = operating, .roles = 1U << ROLE_GC});
    follow_late_thread(&inquiry, &timeline);
    if (inquiry.locks.for_a_log)
        timeline.log_holder_blocked_ns = blocked(&inquiry, ACTIVITY_IO, io_roles(&inquiry), 0).ns;
    struct shares late_part, shares = shares_of_pause(&timeline, &late_part);
    // Without its kind, there is no telling whose work it was.
    if (!pause->kind) {
        shares.ns[VERDICT_UNKNOWN] += shares.ns[VERDICT_GC_WORK];
        shares.ns[VERDICT_GC_WORK] = 0;
    }
    struct findings findings = {.operation = pause->op, .major_faults = (int64_t)event->major_faults};
    if (timeline.is_collection || timeline.cleanup_ns > (timeline.total_ns - timeline.stopping_ns) / 2)
        findings.operation = PHASE_CLEANUP; // all of a collection's pause that can be vm_work
    pause->why = conclude(&inquiry, &shares, &late_part, &findings, &record->arena);
}

static void explain_alloc_stall(struct evidence *evidence, const struct alloc_stall_event *event,
                                struct record *record)
{
    int64_t begin_ns = (int64_t)event->header.time_ns;
    struct inquiry inquiry = {.evidence = evidence,
                              .span = {begin_ns, add_saturating(begin_ns, event->total_ns)}};
    struct spent_time collector = follow(&inquiry, &event->collector,
                                         (struct block_filter){.span = inquiry.span, .roles = WORKER_ROLES});
    struct shares shares = shares_of_alloc_stall(event->total_ns, &collector,
                                                 blocked(&inquiry, ACTIVITY_IO, io_roles(&inquiry), 0).ns);
    record->alloc_stall.why =
        conclude(&inquiry, &shares, &(struct shares){0}, &(struct findings){0}, &record->arena);
}

void evidence_explain(void *evidence, const struct event_header *event, struct record *record)
{
    if (event->type == EVENT_PAUSE)
        explain_pause(evidence, (const struct pause_event *)event, record);
    else
        explain_alloc_stall(evidence, (const struct alloc_stall_event *)event, record);
}

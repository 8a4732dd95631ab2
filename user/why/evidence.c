// Explains pauses and allocation stalls.
#include "why/evidence.h"

#include "model/phases.h"
#include "model/threads.h"
#include "util/clock.h"
#include "util/queue.h"
#include "why/blocked_spans.h"
#include "why/neighbours.h"

#define MAX_LATE_THREADS 4
#define ANY_ROLE (~0U)
#define WORKER_ROLES (1U << ROLE_PAUSE_RUNNER | 1U << ROLE_GC)
// Naming a thread and unwinding its stack is for pauses that someone will ask about.
#define WORTH_DESCRIBING_NS NS_PER_MS

// A thread that was seen to be holding a pause up.
struct late_thread_sample {
    uint32_t tid;
    int64_t last_seen_ns;
    bool always_ran;
    struct thread_vote stacks;
    struct lateness lateness;
};

struct evidence {
    struct inspector *inspector;
    struct wait_classes *classes;
    struct blocked_spans blocked;
    struct late_thread_event last_to_stop;
    struct neighbours_event neighbours;
    int64_t sampled_pause_ns; // the start of the pause that the samples are of
    int64_t next_sample_ns;
    struct late_thread_sample samples[MAX_LATE_THREADS];
    struct arena samples_arena;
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

static void forget_samples(struct evidence *evidence)
{
    for (int i = 0; i < MAX_LATE_THREADS; i++)
        thread_vote_clear(&evidence->samples[i].stacks);
    memset(evidence->samples, 0, sizeof(evidence->samples));
    arena_free(&evidence->samples_arena);
}

void evidence_free(struct evidence *evidence)
{
    forget_samples(evidence);
    blocked_spans_free(&evidence->blocked);
    free(evidence);
}

static struct late_thread_sample *sample_of(struct evidence *evidence, uint32_t tid, int64_t pause_begin_ns)
{
    for (int i = 0; i < MAX_LATE_THREADS && evidence->sampled_pause_ns == pause_begin_ns; i++)
        if (evidence->samples[i].tid == tid)
            return &evidence->samples[i];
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
        blocked_spans_add(&evidence->blocked, (const struct blocked_event *)event);
    } else if (event->type == EVENT_NEIGHBOURS) {
        evidence->neighbours = *(const struct neighbours_event *)event;
    } else if (event->type == EVENT_BLOCKED_STACK) {
        blocked_spans_add_stack(&evidence->blocked, &evidence->inspector->target->process,
                                (const struct blocked_stack_event *)event);
    } else {
        // A thread that was safely in native code all along also stops, when it comes back. One that was seen
        // to be unsafe goes before it.
        bool was_seen = sample_of(evidence, late->thread.tid, (int64_t)event->time_ns),
             last_was_seen = sample_of(evidence, last->thread.tid, (int64_t)event->time_ns);
        if (last->header.time_ns != event->time_ns || was_seen > last_was_seen ||
            (was_seen == last_was_seen && was_later(late, last)))
            evidence->last_to_stop = *late;
    }
}

static void sample_late_thread(struct evidence *evidence, const struct thread_snapshot *thread,
                               int64_t now_ns)
{
    struct late_thread_sample *sample = sample_of(evidence, thread->identity.tid, evidence->sampled_pause_ns);
    for (int i = 0; !sample && i < MAX_LATE_THREADS; i++) {
        if (evidence->samples[i].last_seen_ns < now_ns) { // free, or of a thread that has stopped since
            sample = &evidence->samples[i];
            thread_vote_clear(&sample->stacks);
            *sample = (struct late_thread_sample){.tid = thread->identity.tid, .always_ran = true};
        }
    }
    if (!sample)
        return;
    sample->last_seen_ns = now_ns;
    sample->always_ran &= thread->on_cpu;
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    bool is_captured = inspector_capture(evidence->inspector, sample->tid, NULL, capture);
    struct pause_status pause = process_state_pause(evidence->inspector->state);
    if (!is_captured || pause.synchronized_ns || pause.opened_ns != evidence->sampled_pause_ns)
        return;
    // One that has stopped since the snapshot would be blamed for the way that it stops.
    if ((thread->activity == ACTIVITY_RUNNING && capture->registers.syscall >= 0) ||
        !inspector_holds_pause_up(evidence->inspector, thread))
        return;
    struct stack stack = inspector_unwind(evidence->inspector, capture, &arena);
    thread_vote_add(&sample->stacks, inspector_describe(evidence->inspector, capture, &stack, &arena));
    if (sample->stacks.lead == 1)
        sample->lateness = lateness_copy(inspector_explain_lateness(evidence->inspector, &stack, &arena),
                                         &evidence->samples_arena);
}

int64_t evidence_poll(struct evidence *evidence, int64_t now_ns)
{
    struct inspector *inspector = evidence->inspector;
    struct pause_status pause = process_state_pause(inspector->state);
    int64_t begin_ns = pause.opened_ns;
    if (!begin_ns || !pause.is_slow_to_stop || pause.synchronized_ns || !inspector->target->threads)
        return QUEUE_FOREVER;
    if (begin_ns != evidence->sampled_pause_ns) {
        forget_samples(evidence);
        evidence->sampled_pause_ns = begin_ns;
    } else if (now_ns < evidence->next_sample_ns) {
        return evidence->next_sample_ns;
    }
    AUTO_ARENA struct arena arena = {0};
    snapshot_list threads = inspector_threads(inspector, &arena);
    // Those that were late at the last look keep their places.
    for (int pass = 0; pass < 2; pass++)
        list_for_each (thread, &threads)
            if ((sample_of(evidence, thread->identity.tid, begin_ns) != NULL) != pass &&
                inspector_holds_pause_up(inspector, thread))
                sample_late_thread(evidence, thread, now_ns);
    evidence->next_sample_ns = clock_now_ns() + MAX(now_ns - begin_ns, 2 * SLOW_TO_STOP_NS) / 2;
    return evidence->next_sample_ns;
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

struct analysis {
    struct evidence *evidence;
    struct span span;
    struct lock_spans locks; // all that were waited for
    const struct late_thread_event *late;
    const struct late_thread_sample *sample;
};

static struct spent_time follow(struct analysis *analysis, const struct activity_times *times,
                                struct span_filter filter)
{
    struct evidence *evidence = analysis->evidence;
    struct lock_spans locks =
        blocked_spans_for_locks(&evidence->blocked, evidence->classes, evidence->inspector, filter);
    analysis->locks.ns += locks.ns;
    analysis->locks.for_a_log |= locks.for_a_log;
    analysis->locks.name = locks.name ? locks.name : analysis->locks.name;
    return spent_time_of(times, locks.late_classified_ns);
}

// A thread that becomes safe by entering native code never leaves the CPU to say so. Then the samples are all
// there is.
static void follow_late_thread(struct analysis *analysis, struct pause_timeline *timeline)
{
    struct evidence *evidence = analysis->evidence;
    int64_t begin_ns = analysis->span.from_ns;
    for (int i = 0; i < MAX_LATE_THREADS && evidence->sampled_pause_ns == begin_ns; i++)
        if (evidence->samples[i].tid &&
            (!analysis->sample || evidence->samples[i].last_seen_ns > analysis->sample->last_seen_ns))
            analysis->sample = &evidence->samples[i];
    const struct late_thread_event *late = &evidence->last_to_stop;
    int64_t seen_for_ns = analysis->sample ? analysis->sample->last_seen_ns - begin_ns : 0;
    if ((int64_t)late->header.time_ns == begin_ns && (int64_t)late->late_ns >= seen_for_ns) {
        analysis->late = late;
        analysis->sample = sample_of(evidence, late->thread.tid, begin_ns);
        struct span span = {begin_ns, begin_ns + (int64_t)late->late_ns};
        timeline->late_thread =
            follow(analysis, &late->times,
                   (struct span_filter){.span = span, .roles = ANY_ROLE, .tid = late->thread.tid});
    } else if (analysis->sample && analysis->sample->always_ran && analysis->sample->stacks.leader) {
        timeline->late_thread.busy.ns[VERDICT_GC_WORK] = seen_for_ns;
    }
}

static struct span_total blocked_for(const struct analysis *analysis, enum activity activity, unsigned roles,
                                     uint32_t tid)
{
    return blocked_spans_total(&analysis->evidence->blocked,
                               (struct span_filter){analysis->span, activity, roles, tid, .in_kernel = true});
}

// Any thread that is inside the runtime can hold its log's lock.
static unsigned io_roles(const struct analysis *analysis)
{
    return analysis->locks.for_a_log ? ANY_ROLE : WORKER_ROLES;
}

static void find_culprit(const struct analysis *analysis, bool is_late_threads,
                         struct explanation *explanation, struct arena *arena)
{
    struct evidence *evidence = analysis->evidence;
    uint32_t late_tid = is_late_threads && analysis->late ? analysis->late->thread.tid : 0;
    struct span_total blocked = {0};
    if (explanation->verdict == VERDICT_BLOCKED_IO)
        blocked = blocked_for(analysis, ACTIVITY_IO, late_tid ? ANY_ROLE : io_roles(analysis), late_tid);
    else if (explanation->verdict == VERDICT_PAGE_FAULTS)
        blocked = blocked_for(analysis, ACTIVITY_FAULT, late_tid ? ANY_ROLE : WORKER_ROLES, late_tid);
    else if (explanation->verdict == VERDICT_LOCK_WAIT)
        blocked = blocked_for(analysis, ACTIVITY_LOCK, late_tid ? ANY_ROLE : WORKER_ROLES, late_tid);
    explanation->is_memory_map_lock =
        explanation->verdict == VERDICT_LOCK_WAIT && blocked.ns > analysis->locks.ns;
    if (blocked.longest && (explanation->verdict != VERDICT_LOCK_WAIT || explanation->is_memory_map_lock))
        blocked_spans_describe(&evidence->blocked, evidence->inspector, blocked.longest, explanation, arena);
    explanation->quota = process_state_quota(evidence->inspector->state);
    explanation->lock = analysis->locks.name;
    if (!is_late_threads || explanation->verdict == VERDICT_SUSPENDED ||
        explanation->verdict == VERDICT_LOCK_WAIT)
        return;
    explanation->thread_was_late = true;
    explanation->major_faults = analysis->late ? (int64_t)analysis->late->major_faults : 0;
    if (analysis->sample)
        explanation->lateness = lateness_copy(analysis->sample->lateness, arena);
    if (explanation->verdict == VERDICT_BLOCKED_IO && explanation->thread)
        return;
    if (analysis->sample && analysis->sample->stacks.leader)
        explanation->thread = thread_copy(analysis->sample->stacks.leader, arena);
    else if (analysis->late)
        explanation->thread = target_thread(evidence->inspector->target, &analysis->late->thread, arena);
}

static struct why *conclude(const struct analysis *analysis, const struct shares *shares,
                            const struct shares *late_part, struct explanation *explanation,
                            struct arena *arena)
{
    explanation->verdict = shares_largest(shares);
    explanation->ns = known(shares->ns[explanation->verdict]);
    if (explanation->ns.value >= WORTH_DESCRIBING_NS || explanation->verdict == VERDICT_SLOW_TO_SAFEPOINT)
        find_culprit(analysis, 2 * late_part->ns[explanation->verdict] > explanation->ns.value, explanation,
                     arena);
    struct why *why = sentence_explain(explanation, arena);
    why->parts_ns = shares_by_name(shares, arena);
    return why;
}

static void explain_pause(struct evidence *evidence, const struct pause_event *event, struct record *record)
{
    struct pause *pause = &record->pause;
    int64_t begin_ns = (int64_t)event->header.time_ns,
            stopped_ns = add_saturating(begin_ns, pause->ttsp_ns.value);
    struct analysis analysis = {.evidence = evidence,
                                .span = {begin_ns, add_saturating(begin_ns, pause->total_ns.value)}};
    struct span stopping = {begin_ns, stopped_ns}, operating = {stopped_ns, analysis.span.to_ns};
    struct pause_timeline timeline = {
        .total_ns = pause->total_ns.value,
        .stopping_ns = pause->ttsp_ns.value,
        .cleanup_ns = (int64_t)(event->cleanup_ns & INT64_MAX),
        .is_collection = !text_equals(pause->kind, KIND_VM),
    };
    timeline.coordinator[0] =
        follow(&analysis, &event->runner_stopping,
               (struct span_filter){.span = stopping, .roles = 1U << ROLE_PAUSE_RUNNER});
    timeline.coordinator[1] = follow(
        &analysis, &event->runner, (struct span_filter){.span = operating, .roles = 1U << ROLE_PAUSE_RUNNER});
    timeline.workers =
        follow(&analysis, &event->workers, (struct span_filter){.span = operating, .roles = 1U << ROLE_GC});
    follow_late_thread(&analysis, &timeline);
    if (analysis.locks.for_a_log)
        timeline.log_holder_blocked_ns = blocked_for(&analysis, ACTIVITY_IO, io_roles(&analysis), 0).ns;
    struct shares late_part, shares = shares_of_pause(&timeline, &late_part);
    // Without its kind, there is no telling whose work it was.
    if (!pause->kind) {
        shares.ns[VERDICT_UNKNOWN] += shares.ns[VERDICT_GC_WORK];
        shares.ns[VERDICT_GC_WORK] = 0;
    }
    struct explanation explanation = {.operation = pause->op, .major_faults = (int64_t)event->major_faults};
    if (timeline.is_collection || timeline.cleanup_ns > (timeline.total_ns - timeline.stopping_ns) / 2)
        explanation.operation = PHASE_CLEANUP; // all of a collection's pause that can be vm_work
    pause->why = conclude(&analysis, &shares, &late_part, &explanation, &record->arena);
    neighbours_add(pause->why, &evidence->neighbours, begin_ns, evidence->inspector->target, &record->arena);
}

static void explain_alloc_stall(struct evidence *evidence, const struct alloc_stall_event *event,
                                struct record *record)
{
    int64_t begin_ns = (int64_t)event->header.time_ns;
    struct analysis analysis = {.evidence = evidence,
                                .span = {begin_ns, add_saturating(begin_ns, event->total_ns)}};
    struct spent_time collector = follow(&analysis, &event->collector,
                                         (struct span_filter){.span = analysis.span, .roles = WORKER_ROLES});
    struct shares shares = shares_of_alloc_stall(
        event->total_ns, &collector, blocked_for(&analysis, ACTIVITY_IO, io_roles(&analysis), 0).ns);
    record->alloc_stall.why =
        conclude(&analysis, &shares, &(struct shares){0}, &(struct explanation){0}, &record->arena);
}

static struct why *unexplained(optional total_ns, struct arena *arena)
{
    struct shares shares = {.ns[VERDICT_UNKNOWN] = total_ns.value};
    struct why *why = arena_allocate(arena, sizeof(*why));
    *why = (struct why){.verdict = verdict_name(VERDICT_UNKNOWN),
                        .text = "With --light, the scheduler was not being watched then.",
                        .parts_ns = shares_by_name(&shares, arena)};
    return why;
}

void evidence_explain(void *context, const struct event_header *event, struct record *record)
{
    struct evidence *evidence = context;
    int64_t since_ns = kernel_switches_since_ns(evidence->inspector->kernel);
    bool is_seen = since_ns && (int64_t)event->time_ns >= since_ns;
    if (!is_seen && event->type == EVENT_PAUSE)
        record->pause.why = unexplained(record->pause.total_ns, &record->arena);
    else if (!is_seen)
        record->alloc_stall.why = unexplained(record->alloc_stall.total_ns, &record->arena);
    else if (event->type == EVENT_PAUSE)
        explain_pause(evidence, (const struct pause_event *)event, record);
    else
        explain_alloc_stall(evidence, (const struct alloc_stall_event *)event, record);
}

// Makes the `stall` record for something that is still going.
#include "why/stall_report.h"

#include "locks/holder.h"
#include "locks/waiter.h"
#include "util/clock.h"
#include "why/deadlock.h"
#include "why/neighbours.h"

static const char *const kind_names[] = {
    [STALL_PAUSE] = "pause", [STALL_CYCLE] = "cycle",         [STALL_ALLOC_STALL] = "alloc_stall",
    [STALL_LOCK] = "lock",   [STALL_LOG_WRITE] = "log_write",
};

// Says of the lock what a `lock` record would. False if the waiter has moved on since the snapshot: then the
// stacks that were taken meanwhile may be from after its wait.
static bool describe_lock(struct inspector *inspector, const struct observed_thread *waiter,
                          const struct holding *holding, struct stall *stall, struct arena *arena)
{
    struct capture *capture = arena_allocate(arena, sizeof(*capture));
    struct stack stack = waiter_capture(inspector, &waiter->snapshot, capture)
                             ? inspector_unwind(inspector, capture, arena)
                             : (struct stack){0};
    if (capture->registers.sp && capture->registers.sp != waiter->snapshot.registers.sp)
        return false;
    struct lock_use use = waiter_lock_use(inspector, waiter->lock, capture, &stack);
    const struct logger *logger = holding->logger ? holding->logger : use.logger;
    stall->lock = holding->lock ? holding->lock : waiter->lock->name;
    stall->kind = lock_form_kind(use.is_class_init          ? FORM_CLASS_INIT
                                 : holding->is_behind_queue ? FORM_QUEUE
                                                            : waiter->lock->form);
    stall->taken_in = use.taken_in;
    stall->logging = (optional){logger != NULL, logger || stack.frames.count};
    stall->log = logger ? logger->log : NULL;
    stall->cure = logger ? logger->cure : NULL;
    stall->held_by_readers = (optional){holding->is_by_readers, holding->is_by_readers};
    // The first look can have met it awake, between two sleeps of one wait.
    stall->waiter = waiter->description->stack.count || !stack.frames.count
                        ? waiter->description
                        : inspector_describe(inspector, capture, &stack, arena);
    stall->holder = holding->thread;
    return true;
}

// A lock wait takes the cause of its holder.
static struct explanation explain_lock(struct inspector *inspector, struct observation *observation,
                                       const struct observed_thread *waiter, const struct holding *holding,
                                       struct stall *stall, struct arena *arena)
{
    deadlock_find(inspector, observation, waiter, stall, arena);
    struct explanation explanation = {
        .verdict = VERDICT_LOCK_WAIT, .lock = stall->lock, .lock_kind = stall->kind, .thread = stall->holder};
    const struct observed_thread *holder =
        stall->holder ? observation_thread(observation, stall->holder->tid.value) : NULL;
    if (holder && holder->lock && holder->lock->form != FORM_IDLE)
        stall->holder->waits_for = holder->lock->name;
    if (!holder || holder->activity == ACTIVITY_IDLE || holder->activity == ACTIVITY_RUNNING)
        return explanation;
    explanation.verdict = verdict_of_activity(holder->activity);
    explanation.quota = holder->snapshot.quota;
    explanation.logger = logger_in(&holding->stack);
    return explanation;
}

// The stacks were taken at the start of the look, and the phase should be the one that they are in.
static void describe_activity(const struct activity_under_way *under_way,
                              const struct activity_under_way *at_first, struct stall *stall)
{
    stall->op = under_way->operation;
    stall->phase =
        at_first->began_ns == under_way->began_ns && at_first->phase ? at_first->phase : under_way->phase;
}

// Returns false if there is nothing to report after all.
static bool explain(struct inspector *inspector, struct observation *observation,
                    const struct ongoing_stall *ongoing, struct stall *stall, struct explanation *explanation,
                    struct arena *arena)
{
    struct progress progress = inspector_progress(inspector, arena);
    struct observed_thread *waiter = ongoing->tid ? observation_thread(observation, ongoing->tid) : NULL;
    if (waiter)
        observation_describe(observation, inspector, waiter);
    if (ongoing->kind == STALL_LOCK) {
        if (!waiter || !waiter->lock)
            return false;
        struct holding holding =
            holder_find(inspector, waiter->lock, &waiter->snapshot, &observation->snapshots, arena);
        if (!describe_lock(inspector, waiter, &holding, stall, arena))
            return false;
        *explanation = explain_lock(inspector, observation, waiter, &holding, stall, arena);
        return true;
    }
    if (ongoing->kind == STALL_LOG_WRITE && waiter) {
        *explanation = (struct explanation){
            .verdict = VERDICT_BLOCKED_IO, .thread = waiter->description, .logger = waiter->logger};
        return waiter->logger;
    }
    if (ongoing->kind == STALL_ALLOC_STALL && waiter)
        stall->waiter = waiter->description;
    const struct activity_under_way *cycle =
        &progress.cycles[ongoing->kind == STALL_CYCLE ? ongoing->id : !progress.cycles[0].began_ns];
    bool about_pause =
        ongoing->kind == STALL_PAUSE || (ongoing->kind == STALL_ALLOC_STALL && progress.pause.began_ns);
    const struct progress *at_first =
        progress.is_stopping == observation->progress.is_stopping ? &observation->progress : &progress;
    describe_activity(about_pause ? &progress.pause : cycle,
                      about_pause ? &at_first->pause : &at_first->cycles[cycle - progress.cycles], stall);
    *explanation = observation_explain(observation, inspector, progress.is_stopping);
    explanation->operation = stall->op;
    if (about_pause && !progress.pause_is_collection && explanation->verdict == VERDICT_GC_WORK)
        explanation->verdict = progress.pause_is_known ? VERDICT_VM_WORK : VERDICT_UNKNOWN;
    return ongoing->kind == STALL_ALLOC_STALL
               ? waiter != NULL
               : (about_pause ? progress.pause.began_ns : cycle->began_ns) == ongoing->began_ns;
}

void stall_report(struct inspector *inspector, struct observation *observation,
                  const struct ongoing_stall *ongoing)
{
    AUTO_RECORD struct record record = target_record(inspector->target, RECORD_STALL, ongoing->began_ns);
    struct stall *stall = &record.stall;
    struct explanation explanation = {0};
    if (!explain(inspector, observation, ongoing, stall, &explanation, &record.arena))
        return;
    stall->what = kind_names[ongoing->kind];
    // A wait was last seen going in the snapshot.
    stall->elapsed_ns =
        known((ongoing->tid ? observation->snapshots_ns : clock_now_ns()) - ongoing->began_ns);
    stall->elapsed_is_lower_bound = known(ongoing->is_lower_bound);
    stall->gc_cpu_cores = observation->gc_cpu_cores;
    if (stall->holder)
        *list_append(&record.arena, &stall->threads) = *stall->holder;
    if (ongoing->kind == STALL_LOCK)
        observation_add_waiters(observation, inspector, observation_thread(observation, ongoing->tid), stall,
                                &record.arena);
    else
        observation_add_threads(observation, stall, &record.arena);
    stall->why = sentence_explain(&explanation, &record.arena);
    struct neighbours_event seen = process_state_neighbours(inspector->state);
    neighbours_add(stall->why, &seen, ongoing->began_ns, inspector->target, &record.arena);
    record_send(&inspector->target->sink, &record);
}

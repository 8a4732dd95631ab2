// Makes the `stall` record for something that is still going.
#include "why/stall_report.h"

#include "locks/holder.h"
#include "util/clock.h"

static const char *const kind_names[] = {
    [HANG_PAUSE] = "pause", [HANG_CYCLE] = "cycle",         [HANG_ALLOC_STALL] = "alloc_stall",
    [HANG_LOCK] = "lock",   [HANG_LOG_WRITE] = "log_write",
};

static struct observed_thread *thread_of(struct observation *observation, uint32_t tid)
{
    list_for_each (thread, &observation->threads)
        if (thread->snapshot.identity.tid == tid)
            return thread;
    return NULL;
}

// A lock wait takes the cause of its holder.
static struct findings explain_lock(struct inspector *inspector, struct observation *observation,
                                    const struct observed_thread *waiter, struct stall *stall,
                                    struct arena *arena)
{
    struct findings findings = {.verdict = VERDICT_LOCK_WAIT, .lock = waiter->lock->name};
    stall->lock = waiter->lock->name;
    stall->waiter = waiter->description;
    struct stack stack;
    findings.thread = stall->holder =
        holder_describe(inspector, waiter->lock, &waiter->snapshot, &observation->snapshots, &stack, arena);
    if (!stall->holder)
        return findings;
    const struct observed_thread *holder = thread_of(observation, stall->holder->tid.value);
    if (!holder || holder->activity == ACTIVITY_IDLE || holder->activity == ACTIVITY_RUNNING)
        return findings;
    findings.verdict = verdict_of_activity(holder->activity);
    findings.quota = holder->snapshot.quota;
    findings.logger = logger_in(&stack);
    return findings;
}

static void describe_activity(const struct activity_under_way *under_way, struct stall *stall)
{
    stall->op = under_way->operation;
    stall->phase = under_way->phase;
}

// Returns false if there is nothing to report after all.
static bool explain(struct inspector *inspector, struct observation *observation, const struct hang *hang,
                    struct stall *stall, struct findings *findings, struct arena *arena)
{
    struct progress progress = inspector_progress(inspector, arena);
    struct observed_thread *waiter = hang->tid ? thread_of(observation, hang->tid) : NULL;
    if (waiter)
        observation_describe(observation, inspector, waiter);
    if (hang->kind == HANG_LOCK) {
        if (!waiter || !waiter->lock)
            return false;
        *findings = explain_lock(inspector, observation, waiter, stall, arena);
        return true;
    }
    if (hang->kind == HANG_LOG_WRITE && waiter) {
        *findings = (struct findings){
            .verdict = VERDICT_BLOCKED_IO, .thread = waiter->description, .logger = waiter->logger};
        return waiter->logger;
    }
    if (hang->kind == HANG_ALLOC_STALL && waiter)
        stall->waiter = waiter->description;
    const struct activity_under_way *cycle =
        &progress.cycles[hang->kind == HANG_CYCLE ? hang->id : !progress.cycles[0].began_ns];
    bool about_pause =
        hang->kind == HANG_PAUSE || (hang->kind == HANG_ALLOC_STALL && progress.pause.began_ns);
    describe_activity(about_pause ? &progress.pause : cycle, stall);
    *findings = observation_findings(observation, inspector, progress.is_stopping);
    findings->operation = stall->op;
    if (about_pause && !progress.pause_is_collection && findings->verdict == VERDICT_GC_WORK)
        findings->verdict = progress.pause_is_known ? VERDICT_VM_WORK : VERDICT_UNKNOWN;
    return hang->kind == HANG_ALLOC_STALL
               ? waiter != NULL
               : (about_pause ? progress.pause.began_ns : cycle->began_ns) == hang->began_ns;
}

void stall_report(struct inspector *inspector, struct observation *observation, const struct hang *hang)
{
    AUTO_RECORD struct record record = subject_record(inspector->subject, RECORD_STALL, hang->began_ns);
    struct stall *stall = &record.stall;
    struct findings findings = {0};
    if (!explain(inspector, observation, hang, stall, &findings, &record.arena))
        return;
    stall->what = kind_names[hang->kind];
    // A wait was last seen going in the snapshot.
    stall->elapsed_ns = known((hang->tid ? observation->snapshots_ns : clock_now_ns()) - hang->began_ns);
    stall->elapsed_is_lower_bound = known(hang->is_lower_bound);
    stall->gc_cpu_cores = observation->gc_cpu_cores;
    if (stall->holder)
        *list_append(&record.arena, &stall->threads) = *stall->holder;
    if (hang->kind == HANG_LOCK)
        observation_add_waiters(observation, inspector, thread_of(observation, hang->tid), stall,
                                &record.arena);
    else
        observation_add_threads(observation, stall, &record.arena);
    stall->why = sentence_explain(&findings, &record.arena);
    record_send(&inspector->subject->sink, &record);
}

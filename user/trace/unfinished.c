// Reports the pause and the allocation stalls that are still going when a process dies or tracing ends.
#include "trace/unfinished.h"

#include "kernel/process_state.h"
#include "model/verdict.h"
#include "util/clock.h"
#include "util/queue.h"

// A pause that began before the attach can end with no event.
#define EARLY_PAUSE_LOOK_NS (100 * NS_PER_MS)

static void note_and_pass_on(void *context, const struct record *record)
{
    struct unfinished *unfinished = context;
    pthread_mutex_lock(&unfinished->mutex);
    open_stalls_note(&unfinished->stalls, record);
    if (record->type == RECORD_PAUSE)
        unfinished->overdue = (struct progress){0};
    pthread_mutex_unlock(&unfinished->mutex);
    record_send(&unfinished->next, record);
}

void unfinished_init(struct unfinished *unfinished, struct target *target, int64_t stall_ns)
{
    *unfinished = (struct unfinished){
        .target = target, .next = target->sink, .stall_ns = stall_ns, .mutex = PTHREAD_MUTEX_INITIALIZER};
    target->sink = (struct record_sink){note_and_pass_on, unfinished};
}

void unfinished_free(struct unfinished *unfinished)
{
    open_stalls_clear(&unfinished->stalls);
}

int64_t unfinished_poll(struct unfinished *unfinished, int64_t now_ns)
{
    struct target *target = unfinished->target;
    if (!target->runtime)
        return QUEUE_FOREVER;
    struct progress progress = target->runtime->progress(target, NULL);
    bool is_early = progress.pause.is_lower_bound;
    bool is_overdue = progress.pause.began_ns && now_ns - progress.pause.began_ns >= unfinished->stall_ns;
    if (is_overdue) {
        AUTO_ARENA struct arena arena = {0};
        progress = target->runtime->progress(target, &arena);
    }
    // A large process takes long to die, and that does not make its last pause a long one.
    bool is_alive = (!is_overdue && !unfinished->overdue.pause.began_ns) ||
                    memory_read(&target->process.memory, target->mapping.start, &(char){0}, 1);
    pthread_mutex_lock(&unfinished->mutex);
    if (is_alive || (is_overdue && !is_early && progress.pause_is_collection))
        unfinished->overdue = is_overdue ? progress : (struct progress){0};
    pthread_mutex_unlock(&unfinished->mutex);
    return is_early ? now_ns + EARLY_PAUSE_LOOK_NS : QUEUE_FOREVER;
}

// When the pause that has passed the limit began, or 0. The kernel side has it even if the worker is stuck.
static int64_t open_pause_began_ns(const struct unfinished *unfinished, int64_t ended_ns)
{
    const struct target *target = unfinished->target;
    const struct activity_under_way *seen = &unfinished->overdue.pause;
    int64_t began_ns = seen->is_lower_bound && !process_state_pause(target->state).any_has_begun
                           ? seen->began_ns
                           : process_state_pause(target->state).began_ns;
    if (!began_ns || ended_ns - began_ns < unfinished->stall_ns)
        return 0;
    if (!process_has_exited(&target->process))
        return began_ns;
    return began_ns == seen->began_ns && !pause_may_be_exit(seen->operation, ended_ns - began_ns) ? began_ns
                                                                                                  : 0;
}

static void report_pause(const struct unfinished *unfinished, int64_t began_ns, int64_t ended_ns)
{
    static const struct progress unseen;
    const struct progress *seen =
        unfinished->overdue.pause.began_ns == began_ns ? &unfinished->overdue : &unseen;
    AUTO_RECORD struct record record = target_record(unfinished->target, RECORD_PAUSE, began_ns);
    struct pause *pause = &record.pause;
    *pause = (struct pause){.total_ns = known(ended_ns - began_ns),
                            .unfinished = known(true),
                            .op = seen->pause.operation,
                            .kind = seen->pause_kind,
                            .gc = seen->pause_gc};
    int64_t stopped_ns = process_state_pause(unfinished->target->state).synchronized_ns;
    // Some runtimes can tell that all threads have stopped, but not when.
    if (!seen->pause.is_lower_bound && (stopped_ns || seen->is_stopping || seen == &unseen))
        pause->ttsp_ns = known((stopped_ns ? MIN(stopped_ns, ended_ns) : ended_ns) - began_ns);
    const struct record *stall = open_stalls_pause(&unfinished->stalls);
    const struct why *found =
        stall && stall->time_us > record.time_us - SAME_TIME_US ? stall->stall.why : NULL;
    // Until every thread has stopped, one that runs is only waiting for them.
    struct why stopping = {.verdict = verdict_name(VERDICT_UNKNOWN),
                           .text = "Some thread had still not stopped."};
    if (seen->is_stopping && (!found || verdict_is_work(found->verdict)))
        found = &stopping;
    pause->why = open_stall_why(found, pause->total_ns.value, &record.arena);
    record_send(&unfinished->next, &record);
}

void unfinished_report(struct unfinished *unfinished, int64_t ended_ns)
{
    pthread_mutex_lock(&unfinished->mutex);
    int64_t began_ns = unfinished->is_reported ? 0 : open_pause_began_ns(unfinished, ended_ns);
    if (began_ns)
        report_pause(unfinished, began_ns, ended_ns);
    for (size_t i = 0; i < unfinished->stalls.count && !unfinished->is_reported; i++) {
        AUTO_RECORD struct record record;
        if (open_stall_conclude(&unfinished->stalls.latest[i], clock_wall_us(ended_ns), &record) &&
            record.type == RECORD_ALLOC_STALL)
            record_send(&unfinished->next, &record);
    }
    unfinished->is_reported = true;
    pthread_mutex_unlock(&unfinished->mutex);
}

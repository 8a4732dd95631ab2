// Turns Go's stops of the world into pauses.
#include "runtimes/go/stops.h"

#include "kernel/process_state.h"
#include "model/phases.h"
#include "runtimes/go/cycles.h"
#include "runtimes/go/stacks.h"

// In the runtime's order and words. Before it gave reasons, the function that asks tells.
static const struct reason {
    const char *name;
    const char *const *callers;
} reasons[] = {
    {NULL, NULL},
    {"mark termination", PATTERNS("runtime.gcMarkDone*", "runtime.gcBgMarkWorker", "runtime.gcAssistAlloc")},
    {"sweep termination", NULL},
    {"write heap dump", PATTERNS("runtime/debug.WriteHeapDump")},
    {"goroutine profile", PATTERNS("runtime.goroutineProfileWithLabels*")},
    {"goroutine profile cleanup", NULL},
    {"all goroutines stack trace", PATTERNS("runtime.Stack")},
    {"read mem stats", PATTERNS("runtime.ReadMemStats")},
    {"AllThreadsSyscall", PATTERNS("syscall.runtime_doAllThreadsSyscall")},
    {"GOMAXPROCS", PATTERNS("runtime.GOMAXPROCS")},
    {"start trace", PATTERNS("runtime.StartTrace")},
    {"stop trace", PATTERNS("runtime.StopTrace")},
};

static const char *name_of(uint8_t reason)
{
    return reason < COUNT_OF(reasons) ? reasons[reason].name : NULL;
}

static const char *kind_of(uint8_t reason)
{
    return GO_REASON_IS_GC(reason) ? KIND_CYCLE : reason == GO_REASON_UNKNOWN ? NULL : KIND_VM;
}

static uint8_t reason_by_caller(const struct thread *requester)
{
    for (size_t reason = 0; requester && reason < COUNT_OF(reasons); reason++)
        if (name_matches(requester->stack.items[0], reasons[reason].callers))
            return reason;
    return GO_REASON_UNKNOWN;
}

// The kernel side learns only later that all threads have stopped, so it has counted some of the operation as
// stopping. That part is mostly running, while the wait for other threads is mostly sleep.
static void divide_runners_time(struct pause_event *event, int64_t operation_ns)
{
    __u64 *stopping = event->runner_stopping.ns, *operating = event->runner.ns;
    int64_t left_ns = operation_ns;
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        left_ns -= MIN((int64_t)(operating[activity] & INT64_MAX), left_ns);
    for (enum activity activity = ACTIVITY_RUNNING; activity < ACTIVITY_COUNT; activity++) {
        int64_t ns = MIN((int64_t)(stopping[activity] & INT64_MAX), left_ns);
        stopping[activity] -= ns;
        operating[activity] += ns;
        left_ns -= ns;
    }
}

static void on_pause(struct target *target, struct pause_event event)
{
    struct go_program *program = go_program_of(target);
    AUTO_RECORD struct record record = target_record(target, RECORD_PAUSE, (int64_t)event.header.time_ns);
    struct pause *pause = &record.pause;
    uint8_t reason = (uint8_t)event.operation;
    struct thread *requester =
        !GO_REASON_IS_GC(reason) && program->callers.header.time_ns == event.header.time_ns
            ? go_stacks_describe_callers(target, &program->callers, &record.arena)
            : NULL;
    if (reason == GO_REASON_UNKNOWN)
        reason = reason_by_caller(requester);
    pause->total_ns = known(MAX(event.total_ns, 0));
    pause->ttsp_ns = known(MIN(MAX(event.ttsp_ns, 0), pause->total_ns.value));
    if (!(event.operation & GO_END_IS_EXACT))
        pause->total_is_lower_bound = known(true);
    pause->op = name_of(reason);
    pause->kind = kind_of(reason);
    if (GO_REASON_IS_GC(reason))
        pause->gc = go_cycles_identify(&program->cycle);
    else
        pause->gc.requester = requester;
    pause_set_phases(pause, &(phase_list){0}, &record.arena);
    divide_runners_time(&event, pause->total_ns.value - pause->ttsp_ns.value);
    target_send_explained(target, &event.header, &record);
    if (GO_REASON_IS_GC(reason))
        go_cycles_add_pause(target, &event, pause->total_ns.value);
}

void go_stops_decode(struct target *target, const struct event_header *event)
{
    if (event->type == EVENT_PAUSE)
        on_pause(target, *(const struct pause_event *)event);
    else if (event->type == EVENT_RUNTIME && event->kind == EVENT_GO_CALLERS)
        go_program_of(target)->callers = *(const struct go_callers_event *)event;
    else if (event->type == EVENT_RUNTIME)
        go_cycles_decode(target, event);
}

// A stop that began before the attach sends no event.
static bool is_in_early_stop(const struct target *target)
{
    uint64_t flag = go_program_of(target)->landmarks.is_stopping;
    return flag && !process_state_pause(target->state).any_has_begun &&
           memory_u8(&target->process.memory, target->bias + flag) == 1;
}

void go_stops_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                         int64_t attached_ns)
{
    (void)threads, (void)count;
    go_cycles_note_start(target, attached_ns);
    if (is_in_early_stop(target))
        go_program_of(target)->early_stop_seen_ns = attached_ns;
}

// In a stop that is no collection, nothing fires between the last thread's stopping and the restart.
static bool waits_for_a_thread(struct target *target, struct arena *arena)
{
    size_t count;
    const struct thread_snapshot *threads = target->list_threads(target->describe_context, &count, arena);
    for (size_t i = 0; i < count; i++)
        // Which thread runs a stop from before the attach is not known, but that one stays in the runtime.
        if (target->threads->holds_pause_up(target, &threads[i]) &&
            (!go_program_of(target)->early_stop_seen_ns ||
             !go_stacks_is_in_runtime(target, threads[i].registers.pc)))
            return true;
    return false;
}

struct progress go_stops_progress(struct target *target, struct arena *arena)
{
    struct go_program *program = go_program_of(target);
    struct pause_status pause = process_state_pause(target->state);
    if (program->early_stop_seen_ns && !is_in_early_stop(target))
        program->early_stop_seen_ns = 0;
    uint8_t reason = pause.began_ns ? (uint8_t)pause.operation : GO_REASON_UNKNOWN;
    if (arena && reason == GO_REASON_UNKNOWN && pause.began_ns &&
        (int64_t)program->callers.header.time_ns == pause.began_ns)
        reason = reason_by_caller(go_stacks_describe_callers(target, &program->callers, arena));
    struct progress progress = {
        .pause = {pause.began_ns ? pause.began_ns : program->early_stop_seen_ns,
                  !pause.began_ns && program->early_stop_seen_ns, name_of(reason), NULL},
        .pause_is_known = reason != GO_REASON_UNKNOWN,
        .pause_is_collection = GO_REASON_IS_GC(reason),
        .pause_kind = kind_of(reason),
        .cycles[0] = go_cycles_under_way(target),
    };
    progress.is_stopping =
        progress.pause.began_ns && !pause.synchronized_ns && (!arena || waits_for_a_thread(target, arena));
    return progress;
}

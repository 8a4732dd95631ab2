// Go's stops of the world, which never overlap. The runtime passes its own clock readings from function to
// function. A time namespace shifts that clock, so only differences between those readings are used.
#pragma once

#include "bpf/runtimes/go/threads.bpf.h"
#include "user/runtimes/go/shared.h"

// The stop that is open. Each is 0 until it is known.
struct go_stop {
    __u64 start_ns, stopped_ns, end_ns; // by the runtime's clock
    __u64 last_thread_stopped_ns;
    __u64 heap_bytes;
    __u32 starts_cycle; // so its end is told after the restart
    __u32 has_restarted;
};

_Static_assert(sizeof(struct go_stop) <= sizeof(((struct process_state *)0)->runtime_data), "too large");

static __always_inline const struct go_config *go_config(const struct process_state *process)
{
    return (const struct go_config *)process->config.runtime_data;
}

static __always_inline struct go_stop *go_stop(struct process_state *process)
{
    return (struct go_stop *)process->runtime_data;
}

static __always_inline void go_open_stop(struct process_state *process, struct thread_state *thread,
                                         __u8 reason, __u64 now_ns)
{
    if (process->pause.begin_ns) // its end was missed
        __sync_fetch_and_add(&process->lost[EVENT_PAUSE], 1);
    __u64 pacer = go_config(process)->pacer;
    // The runtime has just read this for its own trace. By the time that all have stopped, it has grown.
    *go_stop(process) =
        (struct go_stop){.heap_bytes = pacer ? user_u64(pacer + offsetof(struct go_pacer, heap_bytes)) : 0};
    process->pause.begin_ns = 0;
    account(process->index, HANDLE_OF(thread), now_ns);
    pause_begin(process, thread);
    process->pause.event.operation = reason;
    thread->role = ROLE_PAUSE_RUNNER;
    thread->role_is_settled = false;
    drop_note(note_of(current_task()));
    process->pause.begin_ns = now_ns;
}

static __always_inline void go_note_all_stopped(struct process_state *process, __u64 now_ns)
{
    if (!process->pause.synchronized_ns)
        pause_all_stopped(process, now_ns);
}

// Each thread that was running goroutines comes here, as the last thing before it says that it has stopped.
static __always_inline void go_on_stop_thread(struct process_state *process, struct thread_state *thread,
                                              __u64 now_ns)
{
    __u64 begin_ns = process->pause.begin_ns;
    if (process->pause.synchronized_ns || now_ns < begin_ns)
        return;
    go_stop(process)->last_thread_stopped_ns = now_ns;
    if (now_ns - begin_ns < LATE_NS || !switches_since_ns)
        return;
    go_follow_thread(process, thread, now_ns);
    emit_late_thread(process, thread, now_ns - begin_ns);
}

static __always_inline void go_close_stop(struct process_state *process, __u64 now_ns)
{
    const struct go_stop *stop = go_stop(process);
    struct pause_event *event = &process->pause.event;
    __u64 from_ns = process->pause.begin_ns;
    account_current(process, now_ns);
    event->header.time_ns = from_ns;
    if (stop->start_ns > from_ns && stop->start_ns < now_ns)
        from_ns = stop->start_ns;
    event->total_ns = now_ns - from_ns;
    if (stop->start_ns && stop->end_ns) {
        event->total_ns = stop->end_ns - stop->start_ns;
        event->operation |= GO_END_IS_EXACT;
    }
    if (stop->stopped_ns)
        event->ttsp_ns = stop->stopped_ns - stop->start_ns;
    else if (stop->last_thread_stopped_ns > from_ns)
        event->ttsp_ns = stop->last_thread_stopped_ns - from_ns;
    process->pause.released_ns = now_ns;
    pause_send(process);
}

static __always_inline void go_on_start_world(struct process_state *process, __u64 start_ns, __u64 stopped_ns,
                                              __u64 now_ns)
{
    struct go_stop *stop = go_stop(process);
    go_note_all_stopped(process, now_ns);
    if (go_config(process)->minor_version >= GO_PASSES_START)
        stop->start_ns = start_ns;
    if (go_config(process)->minor_version >= GO_PASSES_STOPPED)
        stop->stopped_ns = stopped_ns;
    stop->has_restarted = true;
}

static __always_inline bool go_stop_is_over(struct process_state *process)
{
    const struct go_stop *stop = go_stop(process);
    return stop->has_restarted && (stop->end_ns || !stop->starts_cycle);
}

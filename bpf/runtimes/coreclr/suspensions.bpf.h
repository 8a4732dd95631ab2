// Any thread can suspend the others. It announces that before it has the lock that lets it, and announces the
// restart after letting go, so two suspensions' reports can overlap.
#pragma once

#include "bpf/runtimes/coreclr/state.bpf.h"

static __always_inline void open_suspension(struct process_state *process, struct thread_state *thread,
                                            __u64 now_ns)
{
    struct pause_state *pause = &process->pause;
    // Until the last pause ended, the time was that one's.
    __u64 begin_ns = clr_thread(thread)->begin_ns > clr_state(process)->restarted_ns
                         ? clr_thread(thread)->begin_ns
                         : clr_state(process)->restarted_ns;
    count_cpu(process, thread, current_task());
    account(process->index, HANDLE_OF(thread), now_ns);
    pause_begin(process, thread);
    pause->event.operation = clr_thread(thread)->reason;
    pause->is_for_gc = CORECLR_SUSPENDS_FOR_GC(clr_thread(thread)->reason);
    thread->role = ROLE_PAUSE_RUNNER;
    thread->role_is_settled = false;
    drop_note(note_of(current_task()));
    pause->begin_ns = begin_ns < now_ns ? begin_ns : now_ns;
}

static __noinline void emit_gc_records(struct process_state *process)
{
    struct coreclr_records_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event)
        return;
    event->header = (struct event_header){.kind = EVENT_CORECLR_RECORDS, .time_ns = process->pause.begin_ns};
    stamp(process, EVENT_RUNTIME, &event->header);
    bpf_probe_read_user(event->records, sizeof(event->records),
                        (void *)clr_config(process)->blocking_records);
    bpf_ringbuf_submit(event, wakeup_for(EVENT_RUNTIME));
}

// A collection's record is complete only now.
static __always_inline void close_suspension(struct process_state *process, __u64 now_ns)
{
    if (clr_state(process)->has_collected && clr_config(process)->blocking_records &&
        has_room_for(EVENT_RUNTIME))
        emit_gc_records(process);
    clr_state(process)->has_collected = false;
    clr_state(process)->restarted_ns = process->pause.released_ns = now_ns;
    pause_end(process);
}

static __always_inline void on_suspend_begin(struct process_state *process, struct thread_state *thread,
                                             __u32 reason, __u64 now_ns)
{
    clr_thread(thread)->begin_ns = now_ns;
    clr_thread(thread)->reason = reason;
    // If its own last one is still open, the end of that was missed, and its length is unknown.
    bool missed_end = runs_the_pause(process);
    if (missed_end)
        __sync_fetch_and_add(&process->lost[EVENT_PAUSE], 1);
    if (missed_end || !process->pause.begin_ns)
        open_suspension(process, thread, now_ns);
}

static __always_inline void on_suspend_end(struct process_state *process, struct thread_state *thread,
                                           __u64 now_ns)
{
    if (!clr_thread(thread)->begin_ns)
        return;
    if (process->pause.begin_ns && process->pause.synchronized_ns)
        close_suspension(process, now_ns);
    if (!runs_the_pause(process))
        open_suspension(process, thread, now_ns);
    clr_thread(thread)->begin_ns = 0;
    clr_thread(thread)->owes_restart = true;
    pause_all_stopped(process, now_ns);
}

// The thread that suspended the others is the one to restart them, in a background or server GC too. It
// speaks only of its own suspension, which the next may have ended already.
static __always_inline void on_restart_end(struct process_state *process, struct thread_state *thread,
                                           __u64 now_ns)
{
    bool is_late = clr_thread(thread)->owes_restart && !runs_the_pause(process);
    clr_thread(thread)->owes_restart = false;
    if (!is_late && process->pause.begin_ns && process->pause.synchronized_ns) {
        account_current(process, now_ns);
        count_cpu(process, thread, current_task());
        close_suspension(process, now_ns);
    }
}

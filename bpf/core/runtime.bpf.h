// What a runtime's probes call: to find their process, and to report pauses and waits for memory.
#pragma once

#include "bpf/core/switch.bpf.h"

// Every probe starts with this. NULL if it has nothing to do.
static __always_inline struct process_state *probe_enter(__u64 cookie, __u64 now_ns)
{
    struct process_state *process = process_at(COOKIE_INDEX(cookie));
    if (!process || !process->armed)
        return NULL;
    struct task_struct *task = current_task();
    task_value(&threads, task, true); // in case memory was short before
    struct thread_state *thread = thread_of(process, task);
    if (!switches_since_ns)
        report_throttling_if_due(process, now_ns);
    else if (thread)
        resume_if_missed(process, thread, task, KERNEL(task->nvcsw), now_ns);
    return process;
}

// For a runtime that has put its own times in the event.
static __always_inline void pause_send(struct process_state *process)
{
    send_neighbours(process);
    emit(process, EVENT_PAUSE, &process->pause.event, sizeof(process->pause.event));
    process->pause.begin_ns = 0;
    follow_pause(process, false);
}

// Set released_ns first.
static __always_inline void pause_end(struct process_state *process)
{
    struct pause_state *pause = &process->pause;
    pause->event.header.time_ns = pause->begin_ns;
    pause->event.total_ns = pause->released_ns - pause->begin_ns;
    pause->event.ttsp_ns = pause->synchronized_ns ? (__s64)(pause->synchronized_ns - pause->begin_ns) : -1;
    pause_send(process);
}

// The current thread is to run it. It is open once the caller has described it, and set begin_ns.
static __always_inline void pause_begin(struct process_state *process, const struct thread_state *thread)
{
    struct pause_state *pause = &process->pause;
    __u8 serial = pause->serial % 255 + 1;
    follow_pause(process, true);
    __builtin_memset(pause, 0, sizeof(*pause));
    pause->serial = serial;
    pause->task_id = (__u32)bpf_get_current_pid_tgid();
    pause->tid = thread ? thread->tid : 0;
    remember_throttling(process, current_task());
}

static __always_inline void pause_all_stopped(struct process_state *process, __u64 now_ns)
{
    account_current(process, now_ns);
    process->pause.synchronized_ns = now_ns;
    count_pause(process);
}

static __always_inline void read_collector_times(const struct process_state *process, __u64 now_ns,
                                                 struct activity_times *times)
{
    *times = process->gc_times;
    times->ns[ACTIVITY_RUNNING] = gc_running_ns(process, now_ns);
}

static __always_inline void alloc_stall_begin(struct process_state *process, struct thread_state *thread,
                                              __u64 now_ns)
{
    if (thread->allocation.began_ns)
        count_wait(process, thread->allocation.began_ns, -1);
    thread->allocation.began_ns = now_ns;
    read_collector_times(process, now_ns, &thread->allocation.collector_before);
    count_wait(process, now_ns, 1);
}

// Gives an event for the caller to complete and submit, or NULL. A `total_ns` of 0 ends it without one.
static __always_inline struct alloc_stall_event *
alloc_stall_end(struct process_state *process, struct thread_state *thread, __u64 end_ns, __s64 total_ns)
{
    __u64 began_ns = thread->allocation.began_ns;
    if (began_ns)
        count_wait(process, began_ns, -1);
    thread->allocation.began_ns = 0;
    if (!total_ns)
        return NULL;
    struct alloc_stall_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event) {
        __sync_fetch_and_add(&process->lost[EVENT_ALLOC_STALL], 1);
        return NULL;
    }
    read_collector_times(process, bpf_ktime_get_ns(), &event->collector);
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        event->collector.ns[i] =
            began_ns ? (event->collector.ns[i] - thread->allocation.collector_before.ns[i]) & RUNNING_NS_MASK
                     : 0;
    stamp(process, EVENT_ALLOC_STALL, &event->header);
    event->header.time_ns = end_ns - total_ns;
    event->total_ns = total_ns;
    identify_current(process, thread, &event->thread);
    return event;
}

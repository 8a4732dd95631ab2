// What a runtime's probes call: to find their process, and to report pauses and waits for memory.
#pragma once

#include "bpf/core/switch.bpf.h"

// Every probe starts with this. NULL if it has nothing to do.
static __always_inline struct slot *probe_enter(__u64 cookie, __u64 now_ns)
{
    struct slot *slot = slot_at(COOKIE_INDEX(cookie));
    if (!slot || !slot->armed)
        return NULL;
    struct task_struct *task = bpf_get_current_task_btf();
    allocate_thread(task); // in case memory was short before
    struct thread *thread = thread_of(slot, task);
    if (thread)
        resume_if_missed(slot, thread, task, task->nvcsw, now_ns);
    return slot;
}

// For a runtime that has put its own times in the event.
static __always_inline void pause_send(struct slot *slot)
{
    emit(slot, EVENT_PAUSE, &slot->pause.event, sizeof(slot->pause.event));
    slot->pause.begin_ns = 0;
    follow_pause(slot, false);
}

// Set released_ns first.
static __always_inline void pause_end(struct slot *slot)
{
    struct pause_state *pause = &slot->pause;
    pause->event.header.time_ns = pause->begin_ns;
    pause->event.total_ns = pause->released_ns - pause->begin_ns;
    pause->event.ttsp_ns = pause->synchronized_ns ? (__s64)(pause->synchronized_ns - pause->begin_ns) : -1;
    pause_send(slot);
}

// The current thread is to run it. It is open once the caller has described it, and set begin_ns.
static __always_inline void pause_begin(struct slot *slot, const struct thread *thread)
{
    struct pause_state *pause = &slot->pause;
    __u8 serial = pause->serial % 255 + 1;
    follow_pause(slot, true);
    __builtin_memset(pause, 0, sizeof(*pause));
    pause->serial = serial;
    pause->task_id = (__u32)bpf_get_current_pid_tgid();
    pause->tid = thread ? thread->tid : 0;
    remember_throttling(slot, bpf_get_current_task_btf());
}

static __always_inline void pause_all_stopped(struct slot *slot, __u64 now_ns)
{
    account_current(slot, now_ns);
    slot->pause.synchronized_ns = now_ns;
    slot->epoch++;
}

static __always_inline void read_collector_times(const struct slot *slot, __u64 now_ns,
                                                 struct activity_times *times)
{
    *times = slot->gc_times;
    times->ns[ACTIVITY_RUNNING] = gc_running_ns(slot, now_ns);
}

static __always_inline void alloc_stall_begin(struct slot *slot, struct thread *thread, __u64 now_ns)
{
    if (thread->allocation.began_ns)
        count_wait(slot, thread->allocation.began_ns, -1);
    thread->allocation.began_ns = now_ns;
    read_collector_times(slot, now_ns, &thread->allocation.collector_before);
    count_wait(slot, now_ns, 1);
}

// Gives an event for the caller to complete and submit, or NULL. A `total_ns` of 0 ends it without one.
static __always_inline struct alloc_stall_event *alloc_stall_end(struct slot *slot, struct thread *thread,
                                                                 __u64 end_ns, __s64 total_ns)
{
    __u64 began_ns = thread->allocation.began_ns;
    if (began_ns)
        count_wait(slot, began_ns, -1);
    thread->allocation.began_ns = 0;
    if (!total_ns)
        return NULL;
    struct alloc_stall_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event) {
        __sync_fetch_and_add(&slot->lost[EVENT_ALLOC_STALL], 1);
        return NULL;
    }
    read_collector_times(slot, bpf_ktime_get_ns(), &event->collector);
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        event->collector.ns[i] =
            began_ns ? (event->collector.ns[i] - thread->allocation.collector_before.ns[i]) & RUNNING_NS_MASK
                     : 0;
    stamp(slot, EVENT_ALLOC_STALL, &event->header);
    event->header.time_ns = end_ns - total_ns;
    event->total_ns = total_ns;
    identify_current(slot, thread, &event->thread);
    return event;
}

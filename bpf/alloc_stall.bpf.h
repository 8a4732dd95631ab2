// One thread's wait for memory, under ZGC and Shenandoah.
#pragma once

#include "bpf/dormancy.bpf.h"
#include "bpf/thread_names.bpf.h"
#include "bpf/timeline.bpf.h"

#define Z_PHASE_NAME_OFFSET 16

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
    refresh_java_name(slot, thread);
}

// A `total_ns` of 0 ends it without a record.
static __noinline void alloc_stall_end(struct slot *slot, struct thread *thread, __u64 end_ns, __s64 total_ns,
                                       __u64 name)
{
    __u64 began_ns = thread->allocation.began_ns;
    if (began_ns)
        count_wait(slot, began_ns, -1);
    if (thread->allocation.call.return_slot)
        follow_every_switch(slot, -1);
    thread->allocation.began_ns = thread->allocation.call.return_slot = 0;
    if (!total_ns)
        return;
    struct alloc_stall_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event) {
        __sync_fetch_and_add(&slot->lost[EVENT_ALLOC_STALL], 1);
        return;
    }
    read_collector_times(slot, bpf_ktime_get_ns(), &event->collector);
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        event->collector.ns[i] =
            began_ns ? (event->collector.ns[i] - thread->allocation.collector_before.ns[i]) & RUNNING_NS_MASK
                     : 0;
    stamp(slot, EVENT_ALLOC_STALL, &event->header);
    event->header.time_ns = end_ns - total_ns;
    event->total_ns = total_ns;
    event->name = name;
    identify_current(slot, thread, &event->thread);
    recall_java_name(&event->java_name);
    bpf_ringbuf_submit(event, wakeup_for(EVENT_ALLOC_STALL));
}

// A thread that wakes from a stall can meet a relocation stall before the first has been reported.
static __always_inline bool is_nested_z_stall(const struct thread *thread, __u64 phase)
{
    return thread->allocation.began_ns && thread->allocation.z_phase != phase;
}

static __always_inline void on_z_stall_start(struct slot *slot, struct thread *thread, __u64 phase,
                                             __u64 now_ns)
{
    if (is_nested_z_stall(thread, phase))
        return;
    thread->allocation.z_phase = phase;
    alloc_stall_begin(slot, thread, now_ns);
}

// ZGC times its own stalls. The arguments point to its two clock readings.
static __always_inline void on_z_stall_end(struct slot *slot, struct thread *thread, __u64 phase, __u64 start,
                                           __u64 end, __u64 now_ns)
{
    if (!is_nested_z_stall(thread, phase))
        alloc_stall_end(slot, thread, now_ns, user_u64(end) - user_u64(start),
                        user_u64(phase + Z_PHASE_NAME_OFFSET));
}

// Shenandoah does not. Its stall runs from the call that handles the failure until the thread last resumed
// inside that call.
static __always_inline void finish_waiting_call(struct slot *slot, struct thread *thread)
{
    __u64 began_ns = thread->allocation.began_ns, resumed_ns = thread->resumed_ns;
    alloc_stall_end(slot, thread, resumed_ns, resumed_ns > began_ns ? resumed_ns - began_ns : 0, 0);
}

static __always_inline void on_allocation_failure(struct slot *slot, struct thread *thread,
                                                  const struct pt_regs *regs, __u64 now_ns)
{
    if (thread->allocation.began_ns)
        finish_waiting_call(slot, thread);
    if (slot->config.hotspot.allocation_failure_may_not_wait && !(__u8)CALL_ARG2(regs))
        return;
    alloc_stall_begin(slot, thread, now_ns);
    thread->allocation.call = call_at_entry(regs);
    follow_every_switch(slot, 1); // its end shows only at a switch
}

static __always_inline void on_stall_probe(struct slot *slot, enum probe_kind probe,
                                           const struct pt_regs *regs, __u64 now_ns)
{
    struct thread *thread = current_thread(slot);
    if (!thread)
        __sync_fetch_and_add(&slot->lost[EVENT_ALLOC_STALL], probe != PROBE_Z_STALL_START);
    else if (probe == PROBE_Z_STALL_START)
        on_z_stall_start(slot, thread, CALL_ARG0(regs), now_ns);
    else if (probe == PROBE_Z_STALL_END)
        on_z_stall_end(slot, thread, CALL_ARG0(regs), CALL_ARG1(regs), CALL_ARG2(regs), now_ns);
    else if (probe == PROBE_Z_GENERATIONAL_STALL_END)
        on_z_stall_end(slot, thread, CALL_ARG0(regs), CALL_ARG2(regs), CALL_ARG3(regs), now_ns);
    else
        on_allocation_failure(slot, thread, regs, now_ns);
}

static __always_inline void alloc_stall_check(struct slot *slot, struct thread *thread,
                                              struct task_struct *task)
{
    if (thread->allocation.call.return_slot && !call_is_going(&thread->allocation.call, task))
        finish_waiting_call(slot, thread);
}

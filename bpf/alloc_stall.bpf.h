// One thread's wait for memory, under ZGC and Shenandoah.
#pragma once

#include "bpf/capture.bpf.h"

#define Z_PHASE_NAME_OFFSET 16

static __always_inline void emit_alloc_stall(struct slot *slot, struct thread *thread, __u64 began_ns,
                                             __s64 total_ns, __u64 name)
{
    struct alloc_stall_event event;
    __builtin_memset(&event, 0, sizeof(event));
    event.header.time_ns = began_ns;
    event.total_ns = total_ns;
    event.name = name;
    identify_current(slot, thread, &event.thread);
    emit(slot, EVENT_ALLOC_STALL, &event, sizeof(event));
}

// ZGC times its own stalls. The arguments point to its two clock readings.
static __always_inline void on_z_stall_end(struct slot *slot, __u64 phase, __u64 start, __u64 end,
                                           __u64 now_ns)
{
    struct thread *thread = current_thread(slot);
    __s64 total_ns = user_u64(end) - user_u64(start);
    if (thread)
        emit_alloc_stall(slot, thread, now_ns - total_ns, total_ns, user_u64(phase + Z_PHASE_NAME_OFFSET));
    else
        __sync_fetch_and_add(&slot->lost[EVENT_ALLOC_STALL], 1);
}

// Shenandoah does not. Its stall runs from the call that handles the failure until the thread last resumed
// inside that call.
static __always_inline void finish_waiting_call(struct slot *slot, struct thread *thread)
{
    __u64 began_ns = thread->allocation.began_ns, resumed_ns = thread->allocation.resumed_ns;
    thread->allocation.began_ns = 0;
    if (began_ns && resumed_ns > began_ns)
        emit_alloc_stall(slot, thread, began_ns, resumed_ns - began_ns, 0);
}

static __always_inline void on_allocation_failure(struct slot *slot, const struct pt_regs *regs, __u64 now_ns)
{
    struct thread *thread = current_thread(slot);
    if (!thread)
        return;
    finish_waiting_call(slot, thread);
    if (slot->config.hotspot.allocation_failure_may_not_wait && !(__u8)CALL_ARG2(regs))
        return;
    thread->allocation.call = call_at_entry(regs);
    thread->allocation.began_ns = now_ns;
}

static __always_inline void alloc_stall_check(struct slot *slot, struct thread *thread,
                                              struct task_struct *task)
{
    if (!call_is_going(&thread->allocation.call, task))
        finish_waiting_call(slot, thread);
}

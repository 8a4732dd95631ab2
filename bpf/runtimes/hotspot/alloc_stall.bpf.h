// One thread's wait for memory, under ZGC and Shenandoah.
#pragma once

#include "bpf/runtimes/hotspot/thread_names.bpf.h"

#define NS_BETWEEN_Z_LOOKS (10 * NS_PER_MS)
#define Z_PHASE_NAME_OFFSET 16
#define Z_STALL_NAME_START 0x697461636f6c6c41ULL // "Allocati"

static __always_inline void begin_stall(struct process_state *process, struct thread_state *thread,
                                        __u64 now_ns)
{
    alloc_stall_begin(process, thread, now_ns);
    refresh_java_name(process, thread);
}

// A `total_ns` of 0 ends it without a record.
static __noinline void end_stall(struct process_state *process, struct thread_state *thread, __u64 end_ns,
                                 __s64 total_ns, bool is_held_up)
{
    if (jvm_thread(thread)->stalled_call.sp)
        follow_every_switch(process, -1);
    jvm_thread(thread)->stalled_call.sp = 0;
    struct alloc_stall_event *event = alloc_stall_end(process, thread, end_ns, total_ns);
    if (!event)
        return;
    event->is_held_up = is_held_up;
    recall_java_name(&event->thread_name);
    bpf_ringbuf_submit(event, wakeup_for(EVENT_ALLOC_STALL));
}

// ZGC times its relocation stalls and its waits for JNI critical regions with the same functions.
static __always_inline bool is_z_stall(__u64 phase)
{
    return user_u64(user_u64(phase + Z_PHASE_NAME_OFFSET)) == Z_STALL_NAME_START;
}

// User space then looks whether a JNI critical region holds the cycle up.
static __always_inline void on_z_stall_start(struct process_state *process, struct thread_state *thread,
                                             __u64 now_ns)
{
    struct event_header event = {.kind = EVENT_LOCKER_IS_SLOW, .time_ns = now_ns};
    begin_stall(process, thread, now_ns);
    if (now_ns < jvm_state(process)->locker_wanted_ns + NS_BETWEEN_Z_LOOKS)
        return;
    jvm_state(process)->locker_wanted_ns = now_ns;
    emit(process, EVENT_RUNTIME, &event, sizeof(event));
    wake_tracer(process);
}

// ZGC times its own stalls. The arguments point to its two clock readings.
static __always_inline void on_z_stall_end(struct process_state *process, struct thread_state *thread,
                                           __u64 start, __u64 end, __u64 now_ns)
{
    end_stall(process, thread, now_ns, user_u64(end) - user_u64(start), false);
}

// Shenandoah does not. Its stall runs from the call that handles the failure until the thread last resumed
// inside that call.
static __always_inline void finish_waiting_call(struct process_state *process, struct thread_state *thread)
{
    __u64 began_ns = thread->allocation.began_ns, resumed_ns = thread->resumed_ns;
    end_stall(process, thread, resumed_ns, resumed_ns > began_ns ? resumed_ns - began_ns : 0, false);
}

static __always_inline void on_allocation_failure(struct process_state *process, struct thread_state *thread,
                                                  const struct pt_regs *regs, __u64 now_ns)
{
    if (thread->allocation.began_ns)
        finish_waiting_call(process, thread);
    if (!switches_since_ns ||
        (jvm_config(process)->allocation_failure_may_not_wait && !(__u8)CALL_ARG2(regs)))
        return;
    begin_stall(process, thread, now_ns);
    jvm_thread(thread)->stalled_call = call_at_entry(regs);
    follow_every_switch(process, 1); // its end shows only at a switch
}

static __always_inline void on_stall_probe(struct process_state *process, enum hotspot_probe probe,
                                           const struct pt_regs *regs, __u64 now_ns)
{
    if (probe != PROBE_ALLOCATION_FAILURE && !is_z_stall(CALL_ARG0(regs)))
        return;
    struct thread_state *thread = current_thread(process);
    if (!thread)
        __sync_fetch_and_add(&process->lost[EVENT_ALLOC_STALL], probe != PROBE_Z_STALL_START);
    else if (probe == PROBE_Z_STALL_START)
        on_z_stall_start(process, thread, now_ns);
    else if (probe == PROBE_Z_STALL_END)
        on_z_stall_end(process, thread, CALL_ARG1(regs), CALL_ARG2(regs), now_ns);
    else if (probe == PROBE_Z_GENERATIONAL_STALL_END)
        on_z_stall_end(process, thread, CALL_ARG2(regs), CALL_ARG3(regs), now_ns);
    else
        on_allocation_failure(process, thread, regs, now_ns);
}

static __always_inline void alloc_stall_check(struct process_state *process, struct thread_state *thread,
                                              struct task_struct *task)
{
    if (jvm_thread(thread)->stalled_call.sp && !call_is_going(&jvm_thread(thread)->stalled_call, task))
        finish_waiting_call(process, thread);
}

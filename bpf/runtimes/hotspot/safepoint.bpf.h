// HotSpot's safepoints: three probes on the VM thread make one pause event.
#pragma once

#include "bpf/runtimes/hotspot/g1.bpf.h"
#include "bpf/runtimes/hotspot/gc.bpf.h"

#define COUNTER_UNKNOWN (~0ULL)

static __always_inline __u64 read_counter(__u64 address)
{
    __u64 value;
    return !address || bpf_probe_read_user(&value, sizeof(value), (void *)address) ? COUNTER_UNKNOWN : value;
}

static __always_inline __u64 current_operation(const struct hotspot_config *jvm)
{
    if (jvm->operation_type) {
        __u32 type;
        return bpf_probe_read_user(&type, sizeof(type), (void *)jvm->operation_type) ? OPERATION_UNKNOWN
                                                                                     : type;
    }
    __u64 object;
    if (bpf_probe_read_user(&object, sizeof(object), (void *)jvm->operation_object))
        return OPERATION_UNKNOWN;
    if (!object)
        return OPERATION_NONE;
    // The page with the vtable may not be resident, and a probe cannot fault it in. User space has read
    // it once, which makes that rare.
    __u64 type_method = user_u64(user_u64(object) + jvm->operation_type_method_offset);
    return type_method ? type_method : OPERATION_UNKNOWN;
}

// An operation starts with its vtable and the thread that asked for it. That thread's GC id ties a pause to
// its cycle with no probe inside the pause.
static __always_inline void describe_operation(const struct hotspot_config *jvm, struct pause_event *event)
{
    event->operation = current_operation(jvm);
    event->request = jvm->operation_object ? user_u64(jvm->operation_object) : 0;
    event->requester_gc_id = event->request && jvm->thread_gc_id_offset
                                 ? thread_gc_id(jvm, user_u64(event->request + sizeof(void *)))
                                 : GC_ID_UNKNOWN;
}

static __always_inline void on_safepoint_begin(struct process_state *process, const struct pt_regs *regs,
                                               __u64 now_ns)
{
    const struct hotspot_config *jvm = jvm_config(process);
    struct pause_state *pause = &process->pause;
    // It has no role yet if roles go by name.
    struct thread_state *thread = current_thread(process);
    if (thread)
        account(process->index, HANDLE_OF(thread), now_ns);
    if (pause->begin_ns && jvm_state(process)->safepoint.is_ending && pause->released_ns)
        pause_end(process);
    pause_begin(process, thread);
    __builtin_memset(&jvm_state(process)->safepoint, 0, sizeof(jvm_state(process)->safepoint));
    describe_operation(jvm, &pause->event);
    jvm_state(process)->safepoint.cycle_phases = cycle_phase_count(process);
    if (!jvm->end_time)
        jvm_state(process)->safepoint.logging_call = call_at_entry(regs);
    pause->begin_ns = now_ns;
}

static __always_inline void on_safepoint_synchronized(struct process_state *process, __u64 now_ns)
{
    pause_all_stopped(process, now_ns);
    jvm_state(process)->safepoint.operations_ns = read_counter(jvm_config(process)->operation_counter);
}

// What is left of `ns` without the time that the pause's operations took, or 0 if that is unknown.
static __always_inline __u64 less_operations_ns(const struct process_state *process, __u64 ns)
{
    __u64 before_ns = jvm_state(process)->safepoint.operations_ns,
          after_ns = read_counter(jvm_config(process)->operation_counter);
    bool is_known = process->pause.begin_ns && process->pause.synchronized_ns &&
                    before_ns != COUNTER_UNKNOWN && after_ns != COUNTER_UNKNOWN;
    return is_known && after_ns - before_ns < ns ? ns - (after_ns - before_ns) : 0;
}

static __always_inline void time_cleanup_and_leaving(struct process_state *process, __u64 sync, __u64 end)
{
    const struct hotspot_config *jvm = jvm_config(process);
    struct pause_event *event = &process->pause.event;
    __u64 cleaned = read_counter(jvm->cleanup_time), left = read_counter(jvm->leave_time);
    if (cleaned < sync || cleaned > end)
        cleaned = sync;
    event->cleanup_ns = cleaned - sync;
    event->leaving_ns =
        left >= cleaned && left <= end ? end - left : less_operations_ns(process, end - cleaned);
}

// Where the JVM keeps its own times, the end probe fires after the threads are running again and after
// a log line that may block. So those times are the pause, and they hold even if we missed its start.
static __always_inline bool send_pause_timed_by_jvm(struct process_state *process, __u64 now_ns)
{
    const struct hotspot_config *jvm = jvm_config(process);
    struct pause_event *event = &process->pause.event;
    __u64 begin = user_u64(jvm->begin_time), sync = user_u64(jvm->sync_time), end = user_u64(jvm->end_time);
    if (!begin || sync < begin || end < sync || end - begin > now_ns)
        return false;
    event->header.time_ns = process->pause.begin_ns;
    if (!process->pause.begin_ns) {
        __builtin_memset(event, 0, sizeof(*event));
        event->header.time_ns = now_ns - (end - begin);
        describe_operation(jvm, event);
    }
    event->total_ns = end - begin;
    event->ttsp_ns = sync - begin;
    time_cleanup_and_leaving(process, sync, end);
    pause_send(process);
    return true;
}

static __always_inline void on_safepoint_end(struct process_state *process, const struct pt_regs *regs,
                                             __u64 now_ns)
{
    struct pause_state *pause = &process->pause;
    const struct thread_state *thread = account_current(process, now_ns);
    // It began before the attach, and may have moved objects too.
    if (!pause->begin_ns)
        count_pause(process);
    if (!pause->released_ns)
        pause->released_ns = now_ns;
    // The tables are read here, once, because from JDK 13 the application is running again by now.
    if (jvm_state(process)->safepoint.g1_times)
        emit_g1_times(process, jvm_state(process)->safepoint.g1_times);
    jvm_state(process)->safepoint.g1_times = 0;
    if (pause->begin_ns && jvm_state(process)->cycle_timer)
        emit_timer_phases(process, EVENT_CYCLE_PAUSE_PHASES,
                          partitions_of(process, jvm_state(process)->cycle_timer),
                          jvm_state(process)->safepoint.cycle_phases);
    if ((jvm_config(process)->end_time && send_pause_timed_by_jvm(process, now_ns)) || !pause->begin_ns)
        return;
    if (!jvm_config(process)->end_time)
        pause->event.cleanup_ns = less_operations_ns(process, now_ns - pause->synchronized_ns);
    // Before JDK 13 this function writes a log line and only then lets the threads go. If that blocks, the
    // pause is longer than the line says, so it is sent once the call has returned.
    jvm_state(process)->safepoint.logging_call = call_at_entry(regs);
    jvm_state(process)->safepoint.is_ending = true;
    if (!thread || jvm_config(process)->end_time || !switches_since_ns)
        pause_end(process);
}

// The VM thread is leaving the CPU. Whether the application is stopped meanwhile depends on where it is.
static __always_inline void pause_thread_leaves(struct process_state *process, struct task_struct *task,
                                                __u64 now_ns)
{
    struct pause_state *pause = &process->pause;
    if (jvm_config(process)->end_time) {
        if (pause->synchronized_ns && !pause->released_ns && user_u64(jvm_config(process)->end_time))
            pause->released_ns = now_ns;
    } else if (jvm_state(process)->safepoint.is_ending) {
        if (call_is_going(&jvm_state(process)->safepoint.logging_call, task))
            pause->released_ns = 0;
        else
            pause_end(process);
    } else if (!pause->synchronized_ns && jvm_state(process)->safepoint.logging_call.sp) {
        pause->is_postponed = call_is_going(&jvm_state(process)->safepoint.logging_call, task);
        if (!pause->is_postponed)
            jvm_state(process)->safepoint.logging_call.sp = 0;
    }
}

static __always_inline void pause_thread_resumes(struct process_state *process, __u64 now_ns)
{
    struct pause_state *pause = &process->pause;
    if (jvm_state(process)->safepoint.is_ending && !pause->released_ns)
        pause->released_ns = now_ns;
    if (pause->is_postponed) {
        pause->begin_ns = now_ns;
        pause->is_postponed = false;
        __builtin_memset(&pause->event.runner_stopping, 0, sizeof(pause->event.runner_stopping));
    }
}

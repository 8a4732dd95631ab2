// HotSpot's safepoints: three probes on the VM thread make one pause event.
#pragma once

#include "bpf/dormancy.bpf.h"
#include "bpf/g1.bpf.h"
#include "bpf/gc.bpf.h"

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
static __always_inline __u32 requester_gc_id(const struct hotspot_config *jvm)
{
    __u64 operation = jvm->thread_gc_id_offset ? user_u64(jvm->operation_object) : 0;
    return operation ? thread_gc_id(jvm, user_u64(operation + sizeof(void *))) : GC_ID_UNKNOWN;
}

static __always_inline void send_pause(struct slot *slot)
{
    emit(slot, EVENT_PAUSE, &slot->pause.event, sizeof(slot->pause.event));
    slot->pause.begin_ns = 0;
    slot->pause.is_ending = false;
    follow_pause(slot, false);
}

static __always_inline void send_pause_timed_by_probes(struct slot *slot)
{
    struct pause_state *pause = &slot->pause;
    pause->event.header.time_ns = pause->begin_ns;
    pause->event.total_ns = pause->released_ns - pause->begin_ns;
    pause->event.ttsp_ns = pause->synchronized_ns ? (__s64)(pause->synchronized_ns - pause->begin_ns) : -1;
    send_pause(slot);
}

static __always_inline void reset_pause(struct slot *slot, const struct thread *thread)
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

static __always_inline void on_safepoint_begin(struct slot *slot, const struct pt_regs *regs, __u64 now_ns)
{
    const struct hotspot_config *jvm = &slot->config.hotspot;
    struct pause_state *pause = &slot->pause;
    // It has no role yet if roles go by name.
    struct thread *thread = current_thread(slot);
    if (thread)
        account(slot->index, thread, now_ns);
    if (pause->is_ending && pause->released_ns)
        send_pause_timed_by_probes(slot);
    reset_pause(slot, thread);
    pause->event.operation = current_operation(jvm);
    pause->event.requester_gc_id = requester_gc_id(jvm);
    pause->cycle_phases = cycle_phase_count(slot);
    if (!jvm->end_time)
        pause->logging_call = call_at_entry(regs);
    pause->begin_ns = now_ns;
}

static __always_inline void on_safepoint_synchronized(struct slot *slot, __u64 now_ns)
{
    account_current(slot, now_ns);
    slot->pause.synchronized_ns = now_ns;
    slot->epoch++;
    slot->pause.operations_ns = read_counter(slot->config.hotspot.operation_counter);
}

// What is left of `ns` without the time that the pause's operations took, or 0 if that is unknown.
static __always_inline __u64 less_operations_ns(const struct slot *slot, __u64 ns)
{
    __u64 before_ns = slot->pause.operations_ns,
          after_ns = read_counter(slot->config.hotspot.operation_counter);
    bool is_known = slot->pause.begin_ns && slot->pause.synchronized_ns && before_ns != COUNTER_UNKNOWN &&
                    after_ns != COUNTER_UNKNOWN;
    return is_known && after_ns - before_ns < ns ? ns - (after_ns - before_ns) : 0;
}

static __always_inline void time_cleanup_and_leaving(struct slot *slot, __u64 sync, __u64 end)
{
    const struct hotspot_config *jvm = &slot->config.hotspot;
    struct pause_event *event = &slot->pause.event;
    __u64 cleaned = read_counter(jvm->cleanup_time), left = read_counter(jvm->leave_time);
    if (cleaned < sync || cleaned > end)
        cleaned = sync;
    event->cleanup_ns = cleaned - sync;
    event->leaving_ns = left >= cleaned && left <= end ? end - left : less_operations_ns(slot, end - cleaned);
}

// Where the JVM keeps its own times, the end probe fires after the threads are running again and after
// a log line that may block. So those times are the pause, and they hold even if we missed its start.
static __always_inline bool send_pause_timed_by_jvm(struct slot *slot, __u64 now_ns)
{
    const struct hotspot_config *jvm = &slot->config.hotspot;
    struct pause_event *event = &slot->pause.event;
    __u64 begin = user_u64(jvm->begin_time), sync = user_u64(jvm->sync_time), end = user_u64(jvm->end_time);
    if (!begin || sync < begin || end < sync || end - begin > now_ns)
        return false;
    event->header.time_ns = slot->pause.begin_ns;
    if (!slot->pause.begin_ns) {
        __builtin_memset(event, 0, sizeof(*event));
        event->header.time_ns = now_ns - (end - begin);
        event->operation = current_operation(jvm);
        event->requester_gc_id = requester_gc_id(jvm);
    }
    event->total_ns = end - begin;
    event->ttsp_ns = sync - begin;
    time_cleanup_and_leaving(slot, sync, end);
    send_pause(slot);
    return true;
}

static __always_inline void on_safepoint_end(struct slot *slot, const struct pt_regs *regs, __u64 now_ns)
{
    struct pause_state *pause = &slot->pause;
    const struct thread *thread = account_current(slot, now_ns);
    // It began before the attach, and may have moved objects too.
    if (!pause->begin_ns)
        slot->epoch++;
    if (!pause->released_ns)
        pause->released_ns = now_ns;
    // The tables are read here, once, because from JDK 13 the application is running again by now.
    if (pause->g1_times)
        emit_g1_times(slot, pause->g1_times);
    pause->g1_times = 0;
    if (pause->begin_ns && slot->cycle_timer)
        emit_timer_phases(slot, EVENT_CYCLE_PAUSE_PHASES, partitions_of(slot, slot->cycle_timer),
                          pause->cycle_phases);
    if ((slot->config.hotspot.end_time && send_pause_timed_by_jvm(slot, now_ns)) || !pause->begin_ns)
        return;
    if (!slot->config.hotspot.end_time)
        pause->event.cleanup_ns = less_operations_ns(slot, now_ns - pause->synchronized_ns);
    // Before JDK 13 this function writes a log line and only then lets the threads go. If that blocks, the
    // pause is longer than the line says, so it is sent once the call has returned.
    pause->logging_call = call_at_entry(regs);
    pause->is_ending = true;
    if (!thread || slot->config.hotspot.end_time)
        send_pause_timed_by_probes(slot);
}

// The VM thread is leaving the CPU. Whether the application is stopped meanwhile depends on where it is.
static __always_inline void pause_thread_leaves(struct slot *slot, struct task_struct *task, __u64 now_ns)
{
    struct pause_state *pause = &slot->pause;
    if (slot->config.hotspot.end_time) {
        if (pause->synchronized_ns && !pause->released_ns && user_u64(slot->config.hotspot.end_time))
            pause->released_ns = now_ns;
    } else if (pause->is_ending) {
        if (call_is_going(&pause->logging_call, task))
            pause->released_ns = 0;
        else
            send_pause_timed_by_probes(slot);
    } else if (!pause->synchronized_ns && pause->logging_call.return_slot) {
        pause->is_postponed = call_is_going(&pause->logging_call, task);
        if (!pause->is_postponed)
            pause->logging_call.return_slot = 0;
    }
}

static __always_inline void pause_thread_resumes(struct slot *slot, __u64 now_ns)
{
    struct pause_state *pause = &slot->pause;
    if (pause->is_ending && !pause->released_ns)
        pause->released_ns = now_ns;
    if (pause->is_postponed) {
        pause->begin_ns = now_ns;
        pause->is_postponed = false;
        __builtin_memset(&pause->event.vm_stopping, 0, sizeof(pause->event.vm_stopping));
    }
}

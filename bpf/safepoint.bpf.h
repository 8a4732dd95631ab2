// HotSpot's safepoints: three probes on the VM thread make one pause event.
#pragma once

#include "bpf/cpu.bpf.h"
#include "bpf/g1.bpf.h"
#include "bpf/gc.bpf.h"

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

static __always_inline void on_safepoint_begin(struct slot *slot, __u64 now_ns)
{
    struct pause_state *pause = &slot->pause;
    __u8 serial = pause->serial % 255 + 1;
    *pause = (struct pause_state){0};
    pause->serial = serial;
    pause->task_id = (__u32)bpf_get_current_pid_tgid();
    pause->operation = current_operation(&slot->config.hotspot);
    pause->requester_gc_id = requester_gc_id(&slot->config.hotspot);
    pause->cycle_phases = cycle_phase_count(slot);
    pause->begin_ns = now_ns;
    cpu_flush_current(slot, now_ns);
}

static __always_inline void on_safepoint_synchronized(struct slot *slot, __u64 now_ns)
{
    slot->pause.synchronized_ns = now_ns;
    slot->epoch++;
}

// Where the JVM keeps its own times, the end probe fires after the threads are running again and after
// a log line that may block. So those times are the pause, and they hold even if we missed its start.
static __always_inline bool time_by_jvm(struct slot *slot, struct pause_event *event, __u64 now_ns)
{
    const struct hotspot_config *jvm = &slot->config.hotspot;
    __u64 begin = user_u64(jvm->begin_time), sync = user_u64(jvm->sync_time), end = user_u64(jvm->end_time);
    if (!begin || sync < begin || end < sync)
        return false;
    event->total_ns = end - begin;
    event->ttsp_ns = sync - begin;
    if (!slot->pause.begin_ns) {
        event->header.time_ns = now_ns - event->total_ns;
        event->operation = current_operation(jvm);
        event->requester_gc_id = requester_gc_id(jvm);
    }
    return true;
}

static __always_inline bool time_by_probes(struct slot *slot, struct pause_event *event, __u64 now_ns)
{
    const struct pause_state *pause = &slot->pause;
    event->total_ns = now_ns - pause->begin_ns;
    event->ttsp_ns = pause->synchronized_ns ? (__s64)(pause->synchronized_ns - pause->begin_ns) : -1;
    return pause->begin_ns;
}

static __always_inline void on_safepoint_end(struct slot *slot, __u64 now_ns)
{
    struct pause_state *pause = &slot->pause;
    cpu_flush_current(slot, now_ns);
    // The tables are read here, once, because from JDK 13 the application is running again by now.
    if (pause->g1_times)
        emit_g1_times(slot, pause->g1_times);
    if (pause->begin_ns && slot->cycle_timer)
        emit_timer_phases(slot, EVENT_CYCLE_PAUSE_PHASES, partitions_of(slot, slot->cycle_timer),
                          pause->cycle_phases);
    struct pause_event event = {
        .header.time_ns = pause->begin_ns,
        .operation = pause->operation,
        .requester_gc_id = pause->requester_gc_id,
        .details = pause->details,
        .cpu = pause->cpu,
    };
    if ((slot->config.hotspot.end_time && time_by_jvm(slot, &event, now_ns)) ||
        time_by_probes(slot, &event, now_ns))
        emit(slot, EVENT_PAUSE, &event, sizeof(event));
    pause->begin_ns = 0;
    pause->g1_times = 0;
}

// HotSpot's safepoints: three probes on the VM thread make one pause event.
#pragma once

#include "bpf/common.bpf.h"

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

static __always_inline void on_safepoint_begin(struct slot *slot, __u64 now_ns)
{
    slot->pause.synchronized_ns = 0;
    slot->pause.operation = current_operation(&slot->config.hotspot);
    slot->pause.begin_ns = now_ns;
}

static __always_inline void on_safepoint_synchronized(struct slot *slot, __u64 now_ns)
{
    slot->pause.synchronized_ns = now_ns;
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
    struct pause_event event = {.header.time_ns = slot->pause.begin_ns, .operation = slot->pause.operation};
    if ((slot->config.hotspot.end_time && time_by_jvm(slot, &event, now_ns)) ||
        time_by_probes(slot, &event, now_ns))
        emit(slot, EVENT_PAUSE, &event, sizeof(event));
    slot->pause.begin_ns = 0;
}

// Whose CPU time is the collector's. The kernel side counts it at each switch, and user space adds the time
// of threads that have not switched.
#pragma once

#include "bpf/shared.h"

static inline __attribute__((always_inline)) bool works_for_collector(const struct slot *slot, __u32 role)
{
    const struct pause_state *pause = &slot->pause;
    __u64 latest_pause_ns = pause->begin_ns ? pause->begin_ns : pause->event.header.time_ns;
    bool collects = pause->is_for_gc || (latest_pause_ns && slot->collection_began_ns >= latest_pause_ns);
    return role == ROLE_GC || (role == ROLE_VM && collects);
}

// What the kernel side and user space share: each target's slot, and the events in the ring buffer.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define MAX_TARGETS 1024
#define RING_BYTES (2 << 20)

enum probe_kind {
    PROBE_SAFEPOINT_BEGIN,
    PROBE_SAFEPOINT_SYNCHRONIZED,
    PROBE_SAFEPOINT_END,
};

// A uprobe's cookie names its target's slot and what it is a probe for.
#define PROBE_COOKIE(slot, kind) ((__u64)(slot) << 8 | (kind))
#define COOKIE_SLOT(cookie) ((__u32)((cookie) >> 8))
#define COOKIE_KIND(cookie) ((__u8)(cookie))

enum event_type {
    EVENT_EXEC,
    EVENT_PAUSE,
    EVENT_TYPE_COUNT,
};

// Addresses in one JVM. 0 stands for something that this build lacks.
struct hotspot_config {
    // The JVM's own clock readings for the latest safepoint, from JDK 13.
    __u64 begin_time;
    __u64 sync_time;
    __u64 end_time;
    // The current operation: a number from JDK 13, an object before.
    __u64 operation_type;
    __u64 operation_object;
    __u64 operation_type_method_offset;
};

// Written by user space before the probes go in.
struct target_config {
    struct hotspot_config hotspot;
};

// The pause in progress. A time is 0 until its probe has fired.
struct pause_state {
    __u64 begin_ns;
    __u64 synchronized_ns;
    __u64 operation;
};

// One per traced process, in an array that user space maps.
struct slot {
    __u32 owner; // tells this target's events from those of the slot's earlier ones; 0 turns the probes off
    __u16 index;
    __u16 armed; // set once every probe is in, so that no pause is seen by only some of them
    struct target_config config;
    struct pause_state pause;
    __u64 lost[EVENT_TYPE_COUNT];
};

struct event_header {
    __u16 type;
    __u16 slot;
    __u32 owner;
    __u64 time_ns; // CLOCK_MONOTONIC
};

#define OPERATION_UNKNOWN (~0ULL)
#define OPERATION_NONE (~1ULL)

// The header has the time at which the pause began.
struct pause_event {
    struct event_header header;
    __s64 total_ns;
    __s64 ttsp_ns;   // negative if unknown
    __u64 operation; // its number, or the address of its type() method, or one of the two above
};

// What the kernel side and user space share about CoreCLR.
#pragma once

#include "bpf/shared/events.h"

enum coreclr_probe {
    PROBE_SUSPEND_BEGIN,
    PROBE_SUSPEND_END,
    PROBE_RESTART_END,
    PROBE_CORECLR_GC_START,
    PROBE_CORECLR_GC_END,
    PROBE_CORECLR_COLLECT,
};

// The kinds of EVENT_RUNTIME.
enum coreclr_event {
    EVENT_CORECLR_GC,
    EVENT_CORECLR_REQUEST,
};

#define CORECLR_GC_COPIES 2

#define CORECLR_SUSPEND_FOR_GC 1
#define CORECLR_SUSPEND_FOR_GC_PREP 6
#define CORECLR_SUSPENDS_FOR_GC(reason)                                                                      \
    ((reason) == CORECLR_SUSPEND_FOR_GC || (reason) == CORECLR_SUSPEND_FOR_GC_PREP)

struct coreclr_config {
    __u64 gc_settings[CORECLR_GC_COPIES]; // addresses
};

// The start of the collector's gc_mechanisms, which is the same from .NET 6 to 10.
struct coreclr_gc_settings {
    __u64 index;
    __u32 generation;
    __u32 unused_1[4];
    __u32 concurrent;
    __u32 unused_2[7];
    __u32 reason;
    __u32 unused_3[2];
    __u32 interrupts_background;
};

struct coreclr_gc_event {
    struct event_header header;
    __u64 background_cpu_ns; // so far
    __u64 is_end;
    struct coreclr_gc_settings settings;
};

// A call of GC.Collect.
struct coreclr_request_event {
    struct event_header header;
    struct thread_identity thread;
};

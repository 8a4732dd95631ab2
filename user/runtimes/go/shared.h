// What the kernel side and user space share about Go.
#pragma once

#include "bpf/shared/events.h"

enum go_probe {
    PROBE_GO_STOP_WORLD,
    PROBE_GO_STOP_THREAD,
    PROBE_GO_START_WORLD,
    PROBE_GO_START_CYCLE,
    PROBE_GO_END_CYCLE, // only where PROBE_GO_START_WORLD is not told when the stop began
    PROBE_GO_RESET_LIVE,
    PROBE_GO_FINISH_TRANSITION,
    GO_PROBE_COUNT,
};

// The kinds of EVENT_RUNTIME. Each comes before the pause that it belongs to.
enum go_event {
    EVENT_GO_CALLERS,
    EVENT_GO_CYCLE_START,
    EVENT_GO_MARKED,
};

// The minor versions from which the runtime passes these.
#define GO_PASSES_REASON 21
#define GO_PASSES_START 22
#define GO_PASSES_STOPPED 23
// And from which the system stack's frames lead back to the goroutine's on every processor.
#define GO_LINKS_STACKS 25

// Before that: in a goroutine, its thread and the frame pointer that it saved; in a thread, its goroutine.
// A goroutine starts with the bounds of its stack.
#define GO_THREAD_OFFSET 48
#define GO_SAVED_FRAME_OFFSET 104
#define GO_GOROUTINE_OFFSET 192

// A pause's `operation` is the runtime's reason for it, and this flag.
#define GO_REASON_UNKNOWN 0
#define GO_REASON_MARK_TERMINATION 1
#define GO_REASON_SWEEP_TERMINATION 2
#define GO_REASON_IS_GC(reason)                                                                              \
    ((reason) == GO_REASON_MARK_TERMINATION || (reason) == GO_REASON_SWEEP_TERMINATION)
#define GO_END_IS_EXACT 0x100

enum go_trigger {
    GO_TRIGGER_HEAP,
    GO_TRIGGER_TIME,
    GO_TRIGGER_CALL,
};

// The part of gcControllerState that is the same from Go 1.19 to 1.26, but for where it starts.
struct go_pacer {
    __u64 percent_goal_bytes; // what GOGC alone would allow
    __u64 unused_1;
    __u64 triggered_bytes; // all ones between cycles
    __u64 goal_bytes;
    __u64 heap_bytes;
    __u64 unused_2[5];
    __u64 marked_bytes; // by the cycle before
    __u64 unused_3[4];
    __s64 assist_ns, dedicated_ns, fractional_ns, idle_ns;
    __s64 mark_start_ns;
};

struct go_config {
    __u32 minor_version;
    __u64 pacer;       // its address, or 0
    __u64 cycle_count; // likewise
};

#define GO_MAX_CALLERS 32

struct go_callers_event {
    struct event_header header;
    __u64 count;
    __u64 return_addresses[GO_MAX_CALLERS];
};

struct go_cycle_start_event {
    struct event_header header;
    __s64 mark_start_ns; // by the runtime's clock
    __u64 heap_bytes;
    __u32 trigger;
    __u32 number; // or 0
};

struct go_marked_event {
    struct event_header header;
    __u64 live_bytes;
    struct go_pacer pacer;
};

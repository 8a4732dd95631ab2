// What the kernel side and user space share about Node.js.
#pragma once

#include "bpf/shared/events.h"

enum node_probe {
    PROBE_NODE_PAUSE_BEGIN,
    PROBE_NODE_PAUSE_END,
};

// The kinds of EVENT_RUNTIME.
enum node_event {
    EVENT_NODE_COLLECTION,
    EVENT_NODE_REQUEST,
};

#define NODE_MAX_HELPERS 32

// In V8's GCTracer.
#define NODE_TRACER_WORDS 12
#define NODE_REASON_OFFSET 16
#define NODE_REASON_HEAP_PROFILER 11
#define NODE_REASON_TESTING 21

struct node_config {
    __u32 main_tid;
    __u32 knows_helpers;
    __u32 helper_tids[NODE_MAX_HELPERS];
    // The kernel side's sum of the main thread's pauses, less its waits for a CPU in them, and the end of the
    // latest.
    __u64 paused_ns, resumed_ns;
};

_Static_assert(sizeof(struct node_config) <= RUNTIME_CONFIG_BYTES, "too large");

// The header has the time of the first probe. The main thread's is followed by its pause_event.
struct node_collection_event {
    struct event_header header;
    struct thread_identity thread;
    __u64 ended_ns;
    __u64 own_begin_us, own_end_us; // arguments, in the versions that have them
    __u64 tracer[NODE_TRACER_WORDS];
};

// It comes before the collection that its thread asked for.
struct node_request_event {
    struct event_header header;
    struct capture capture;
};

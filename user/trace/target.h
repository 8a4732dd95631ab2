// One process that is being traced, and the thread that does everything that could block on it: examining,
// attaching, decoding and detaching. A stuck process therefore holds up nothing but its own records.
#pragma once

#include <stdatomic.h>

#include "output/pipeline.h"
#include "runtime/subject.h"
#include "trace/live_status.h"
#include "trace/tracer.h"
#include "trace/unfinished.h"
#include "util/queue.h"

enum target_stage {
    TARGET_WORKING,
    TARGET_FLUSHED,  // it will send no more records
    TARGET_FINISHED, // its probes are out, and its thread no longer touches it
};

// What all targets share. It lasts for good.
struct target_context {
    const char *host;
    const struct trace_settings *settings;
    struct pipeline *pipeline;
    struct exporter *exporter; // or NULL
    struct kernel *kernel;
    void (*stage_changed)(void *listener); // called on a target's thread
    void *listener;
};

struct target {
    const struct target_context *context;
    struct subject subject; // the thread's alone, but for what is fixed once `attached_ns` is set
    struct slot *slot;
    struct queue inbox; // of events; closing it ends the thread
    _Atomic(enum target_stage) stage;
    _Atomic int64_t attached_ns; // 0 until its `attach` has been sent
    _Atomic int64_t ended_ns;    // 0 until its last events have been passed on
    atomic_bool lacks_runtime;
    struct unfinished unfinished;
    struct live_status_watch live_status;
    // Why it ended before its process did. They are fixed once it is TARGET_FLUSHED.
    bool is_unwanted;
    int setback; // an errno
};

// On failure errno says why.
struct target *target_start(const struct target_context *context, pid_t pid, unsigned slot_index);

// For the main thread: counts an event for which the inbox had no room.
void target_count_dropped(struct target *target, const struct event_header *event);

// For the main thread: whether something has been going for so long, or will have within `horizon_ns`, that
// the target should be woken to look.
bool target_needs_watching(const struct target *target, int64_t horizon_ns, int64_t now_ns);

// Only once it is TARGET_FINISHED.
void target_free(struct target *target);

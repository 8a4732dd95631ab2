// One process that is being traced, and the thread that does everything that could block on it: examining,
// attaching, decoding and detaching. A stuck process therefore holds up nothing but its own records.
#pragma once

#include <stdatomic.h>

#include "output/pipeline.h"
#include "runtime/target.h"
#include "trace/cycle_cpu.h"
#include "trace/live_status.h"
#include "trace/tracer.h"
#include "trace/unfinished.h"
#include "util/queue.h"

enum worker_stage {
    WORKER_RUNNING,
    WORKER_FLUSHED,  // it will send no more records
    WORKER_FINISHED, // its probes are out, and its thread no longer touches it
};

// What all workers share. It lasts for good.
struct worker_context {
    const char *host;
    const struct trace_settings *settings;
    struct pipeline *pipeline;
    struct exporter *exporter; // or NULL
    struct kernel *kernel;
    void (*stage_changed)(void *listener); // called on the worker's thread
    void *listener;
};

struct process_worker {
    const struct worker_context *context;
    struct target target; // the thread's alone, but for what is fixed once `attached_ns` is set
    struct process_state *state;
    struct queue inbox;           // of events; closing it ends the thread
    _Atomic int64_t delivered_ns; // its events until then have been put in the inbox
    _Atomic(enum worker_stage) stage;
    _Atomic int64_t attached_ns; // 0 until its `attach` has been sent
    _Atomic int64_t ended_ns;    // 0 until its last events have been passed on
    atomic_bool lacks_runtime;
    struct unfinished unfinished;
    struct cycle_cpu cycle_cpu;
    struct live_status_watch live_status;
    // Why it ended before its process did. They are fixed once it is WORKER_FLUSHED.
    bool is_unwanted;
    int transient_error; // an errno
};

// On failure errno says why.
struct process_worker *process_worker_start(const struct worker_context *context, pid_t pid,
                                            unsigned process_index);

// For the main thread: counts an event for which the inbox had no room.
void process_worker_count_dropped(struct process_worker *worker, const struct event_header *event);

// For the main thread: whether something has been going for so long, or will have within `horizon_ns`, that
// the worker should be woken to look.
bool process_worker_needs_watching(const struct process_worker *worker, int64_t horizon_ns, int64_t now_ns);

// Only once it is WORKER_FINISHED.
void process_worker_free(struct process_worker *worker);

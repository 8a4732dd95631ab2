// One process that is being traced, and the thread that does everything that could block on it: examining,
// attaching, decoding and detaching. A stuck process therefore holds up nothing but its own records.
#pragma once

#include <stdatomic.h>

#include "process/scope.h"
#include "runtime/subject.h"
#include "trace/kernel.h"
#include "util/queue.h"

enum target_stage {
    TARGET_WORKING,
    TARGET_FLUSHED,  // it will send no more records
    TARGET_FINISHED, // its probes are out, and its thread no longer touches it
};

// What all targets share. It lasts for good.
struct target_context {
    const char *host;
    const struct scope *scope;
    struct record_sink sink;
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
    atomic_bool lacks_runtime;
};

// On failure errno says why.
struct target *target_start(const struct target_context *context, pid_t pid, unsigned slot_index);

// Only once it is TARGET_FINISHED.
void target_free(struct target *target);

// Reports the pause and the allocation stalls that are still going when a process dies or tracing ends.
#pragma once

#include <pthread.h>

#include "model/open_stalls.h"
#include "runtime/target.h"

// It stands between a target and its sink, to see the stalls.
struct unfinished {
    struct target *target;
    struct record_sink next;
    int64_t stall_ns;
    pthread_mutex_t mutex; // for the rest, and never held while the process is read
    struct open_stalls stalls;
    struct progress overdue; // the latest look at a pause that had passed the limit
    bool is_reported;
};

// Takes the place of the target's sink.
void unfinished_init(struct unfinished *unfinished, struct target *target, int64_t stall_ns);
void unfinished_free(struct unfinished *unfinished);

// For the worker: notes what can be read only while the process lives. Returns when to call it
// again.
int64_t unfinished_poll(struct unfinished *unfinished, int64_t now_ns);

// Sends the records, once. It never blocks, so the main thread may call it for a worker that is stuck.
void unfinished_report(struct unfinished *unfinished, int64_t ended_ns);

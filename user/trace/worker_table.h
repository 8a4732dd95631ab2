// The workers, as the main thread sees them: it starts them, passes them events, and ends them. Nothing here
// blocks.
#pragma once

#include <event2/event.h>

#include "output/pipeline.h"
#include "trace/process_worker.h"

struct worker_table_listener {
    void (*emptied)(void *context); // the last worker has gone
    // At least twice a second. The records from before that time have been sent, or soon will be.
    void (*polled)(void *context, int64_t until_ns);
    void *context;
};

// Loads the kernel side, and polls it from then on. Reports its own failure.
struct worker_table *worker_table_new(struct event_base *loop, const char *host,
                                      const struct trace_settings *settings, struct pipeline *pipeline,
                                      struct worker_table_listener listener);

enum discovery_hint {
    HINT_NONE,
    HINT_HAS_RUNTIME,   // which may be no news
    HINT_LOADS_RUNTIME, // just now
};

// Starts a worker for a process, unless it has one. If that fails, it says so and tries again.
void worker_table_consider(struct worker_table *table, pid_t pid, enum discovery_hint hint);

// Sends a `lost` record that is no one process's.
void worker_table_count_lost(const struct worker_table *table, const char *what);

// A clause that starts with a semicolon, or nothing.
const char *worker_table_cure_for(int error);

// Both include the processes that are to be tried again.
bool worker_table_has(const struct worker_table *table, pid_t pid);
bool worker_table_is_empty(const struct worker_table *table);

void worker_table_close_interval(struct worker_table *table);

// Ends every worker. Keep the loop running until `emptied`, or until patience runs out.
void worker_table_end_all(struct worker_table *table);

// Sends the `detach` of each worker that is stuck.
void worker_table_abandon(struct worker_table *table);

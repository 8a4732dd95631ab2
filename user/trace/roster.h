// The targets, as the main thread sees them: it starts them, passes them events, and ends them. Nothing here
// blocks.
#pragma once

#include <event2/event.h>

#include "output/pipeline.h"
#include "trace/target.h"

struct roster_listener {
    void (*emptied)(void *context); // the last target has gone
    void (*polled)(void *context);  // at least twice a second
    void *context;
};

// Loads the kernel side, and polls it from then on. Reports its own failure.
struct roster *roster_new(struct event_base *loop, const char *host, const struct trace_settings *settings,
                          struct pipeline *pipeline, struct roster_listener listener);

enum sighting {
    SIGHTING_NONE,
    SIGHTING_HAS_RUNTIME,   // which may be no news
    SIGHTING_LOADS_RUNTIME, // just now
};

// Starts a target for a process, unless it has one. If that fails, it says so and tries again.
void roster_consider(struct roster *roster, pid_t pid, enum sighting sighting);

// Sends a `lost` record that is no one process's.
void roster_count_lost(const struct roster *roster, const char *what);

// A clause that starts with a semicolon, or nothing.
const char *roster_cure_for(int error);

// Both include the processes that are to be tried again.
bool roster_has(const struct roster *roster, pid_t pid);
bool roster_is_empty(const struct roster *roster);

void roster_close_interval(struct roster *roster);

// Ends every target. Keep the loop running until `emptied`, or until patience runs out.
void roster_end_all(struct roster *roster);

// Sends the `detach` of each target that is stuck.
void roster_abandon(struct roster *roster);

// The targets, as the main thread sees them: it starts them, passes them events, and ends them. Nothing here
// blocks.
#pragma once

#include <event2/event.h>

#include "trace/pipeline.h"
#include "trace/target.h"

// Loads the kernel side. `emptied` is called whenever the last target has gone. Reports its own failure.
struct roster *roster_new(struct event_base *loop, const char *host, const struct scope *scope,
                          struct pipeline *pipeline, void (*emptied)(void *), void *listener);

// Starts a target for a process, unless it has one. `maps_runtime` says that it has just been seen to.
void roster_consider(struct roster *roster, pid_t pid, bool maps_runtime);
bool roster_has(const struct roster *roster, pid_t pid);
bool roster_is_empty(const struct roster *roster);

// Passes on the events that have come, and reports those that were lost.
void roster_poll(struct roster *roster);
void roster_close_interval(struct roster *roster);

// Ends every target. Keep the loop running until `emptied`, or until patience runs out.
void roster_end_all(struct roster *roster);

// Sends the `detach` of each target that is stuck.
void roster_abandon(struct roster *roster);

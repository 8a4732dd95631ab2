// Finds the processes that have a runtime, those running now and those to come, and offers them to the table
// of workers.
#pragma once

#include "trace/worker_table.h"

// It lasts until we exit. Reports its own failure.
struct discovery *discovery_new(struct event_base *loop, const struct scope *scope,
                                struct worker_table *workers);

// Looks at the processes that are already running.
void discovery_begin(struct discovery *discovery);

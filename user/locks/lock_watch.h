// Turns one process's lock samples and sums into `lock` records. It belongs to the process's worker.
#pragma once

#include "locks/lock_table.h"

// Without `reports_locks` it only learns call sites.
struct lock_watch *lock_watch_new(struct inspector *inspector, struct wait_classes *classes,
                                  bool reports_locks, int64_t now_ns);
void lock_watch_free(struct lock_watch *watch);

void lock_watch_decode(struct lock_watch *watch, const struct event_header *event);

// Looks for holders and sends records, as they fall due. Returns when to call it again.
int64_t lock_watch_poll(struct lock_watch *watch, int64_t now_ns);

// Sends a record for each lock that has been waited for since its last.
void lock_watch_report(struct lock_watch *watch, int64_t now_ns);

// The same when tracing ends. A wait that is still going counts until now.
void lock_watch_finish(struct lock_watch *watch, int64_t now_ns);

// Whether a wait has been going for a few tenths of a second. Any thread may ask, and it costs next to
// nothing.
bool lock_watch_has_long_wait(const struct process_state *state, int64_t now_ns);

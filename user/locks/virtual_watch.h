// Estimates the waits of one process's virtual threads.
#pragma once

#include "stacks/inspector.h"

struct virtual_watch *virtual_watch_new(struct inspector *inspector);
void virtual_watch_free(struct virtual_watch *watch);

// Call it a few times a second while they are in use, with the carriers' activity. Returns when it wants to
// be called sooner.
int64_t virtual_watch_poll(struct virtual_watch *watch, uint64_t activity, int64_t now_ns);

// Sends a record for each lock that has been waited for since its last.
void virtual_watch_report(struct virtual_watch *watch);

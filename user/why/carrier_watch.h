// Watches a process's virtual threads once it has any: whether their carriers are blocked, and their locks.
#pragma once

#include "locks/virtual_watch.h"

// A zeroed one has seen none.
struct carrier_watch {
    struct virtual_watch *locks;
    uint64_t activity;
    int64_t active_ns; // when that last changed
    int64_t next_look_ns;
    int64_t blocked_since_ns; // or 0
    int64_t next_report_ns;
};

// Sends `stall` and `lock` records as they fall due. Returns when to call it again.
int64_t carrier_watch_poll(struct carrier_watch *watch, struct inspector *inspector, int64_t stall_ns,
                           int64_t now_ns);

// Sends a record for each lock that has been waited for since its last.
void carrier_watch_report(struct carrier_watch *watch);
void carrier_watch_free(struct carrier_watch *watch);

// Reports what is still going after too long. It belongs to the process's worker.
#pragma once

#include "locks/wait_classes.h"

struct stall_limits {
    int64_t stall_ns;
    int64_t cycle_ns;
    bool reports_locks;
};

struct stall_watch *stall_watch_new(struct inspector *inspector, struct wait_classes *classes,
                                    struct stall_limits limits, int64_t attached_ns);
void stall_watch_free(struct stall_watch *watch);

// The process's events until `decoded_ns` are known. Returns when to call it again, at the latest.
int64_t stall_watch_poll(struct stall_watch *watch, int64_t decoded_ns, int64_t now_ns);

// Whether a pause or a wait may pass the limit within `horizon_ns`. Any thread may ask, and it costs next to
// nothing.
bool stall_watch_is_needed(const struct process_state *state, int64_t stall_ns, int64_t horizon_ns,
                           int64_t now_ns);

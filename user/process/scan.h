// One pass over /proc, or over some processes, in the background, which a stuck process cannot hold up.
#pragma once

#include "process/process.h"

struct scan_listener {
    // These are called on the scan's threads, possibly after scan_release(), so `context` must last for good.
    bool (*wanted)(void *context, const struct process *process);
    void (*found)(void *context, pid_t pid);
    void (*failed)(void *context, int error); // some process could not be looked at, for now
    void *context;
};

struct scan *scan_start(struct scan_listener listener);

// It copies the list.
struct scan *scan_start_on(struct scan_listener listener, const pid_list *pids);

// Call this regularly: it starts another thread if the scan has made no progress. False once every process
// has been taken up.
bool scan_continue(struct scan *scan);
bool scan_is_taken_up(const struct scan *scan);
void scan_release(struct scan *scan);

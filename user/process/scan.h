// One pass over /proc in the background, which a stuck process cannot hold up.
#pragma once

#include "process/process.h"

struct scan_listener {
    // These are called on the scan's threads, possibly after scan_release(), so `context` must last for good.
    bool (*wanted)(const struct process *process);
    void (*found)(void *context, pid_t pid);
    void (*failed)(void *context, int error); // some process could not be looked at, for now
    void *context;
};

struct scan *scan_start(struct scan_listener listener);

// Call this regularly: it starts another thread if the scan has made no progress. False once every process
// has been taken up.
bool scan_continue(struct scan *scan);
void scan_release(struct scan *scan);

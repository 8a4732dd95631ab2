// Hears from the kernel whenever any process maps a file as code.
#pragma once

#include <sys/types.h>

#include "util/base.h"

struct mapping_listener {
    void (*mapped)(void *context, pid_t pid, const char *path);
    void (*overflowed)(void *context); // some were missed
    void *context;
};

// Reports its own failure.
struct mapping_watch *mapping_watch_new(struct mapping_listener listener);

// Readable when there is something to drain.
int mapping_watch_fd(const struct mapping_watch *watch);

// Returns whether there was anything.
bool mapping_watch_drain(struct mapping_watch *watch);

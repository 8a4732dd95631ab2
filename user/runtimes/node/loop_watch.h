// The watch for a blocked event loop.
#pragma once

#include "runtimes/node/node.h"

// To be freed with free().
struct loop_watch *loop_watch_new(void);

int64_t loop_watch_poll(struct target *target, int64_t now_ns);

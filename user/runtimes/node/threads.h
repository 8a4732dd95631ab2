// A Node.js process's threads.
#pragma once

#include "runtimes/node/node.h"

extern const struct runtime_threads node_threads;

// Tells the kernel side which threads help the collector.
void node_threads_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                             int64_t attached_ns);

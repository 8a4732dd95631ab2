// Reads the runtime's own structure for a thread.
#pragma once

#include "runtimes/coreclr/clr.h"

// The runtime's Thread, or 0 for one that has never run managed code.
uint64_t clr_thread_at(const struct clr *clr, uint64_t thread_pointer);

uint32_t clr_thread_state(const struct clr *clr, uint64_t thread);

// Where on its stack it left managed code.
uint64_t clr_thread_last_frame(const struct clr *clr, uint64_t thread);

// Thread.ManagedThreadId.
uint32_t clr_thread_id(const struct clr *clr, uint64_t thread);

// What it waits for. At most one of the two is not zeroed.
struct clr_wait {
    enum coreclr_wait sort;
    struct coreclr_blocking_item item;
    uint64_t initializer_lock;
    struct coreclr_blocking_lock initializer;
};

struct clr_wait clr_thread_wait(const struct clr *clr, uint64_t thread);

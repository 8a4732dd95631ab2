// Notices when work is queued for .NET's thread pool, and the pool's threads are blocked.
#pragma once

#include "runtimes/coreclr/clr.h"

// For clr->thread_pool, and to be given to free().
struct thread_pool *thread_pool_new(void);

// Sends `stall` records as they fall due. Returns when to call it again.
int64_t thread_pool_poll(struct clr *clr, int64_t now_ns);

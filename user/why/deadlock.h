// Finds out whether a wait that has stalled can ever end.
#pragma once

#include "why/observation.h"

// Fills in the stall's `deadlock` if the waiter is in a cycle or behind one, or behind an owner that has
// ended.
void deadlock_find(struct inspector *inspector, struct observation *observation,
                   const struct observed_thread *waiter, struct stall *stall, struct arena *arena);

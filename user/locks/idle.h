// Tells a lock that keeps nobody from work, by what its waiter and its holder are doing.
#pragma once

#include "locks/wait_classes.h"

// `holder` may be NULL, and then only the waiter decides. Without a waiter, a lock is not idle. Nor is a
// pool or a queue, for which see conditions.h.
bool lock_is_idle(const struct lock_frames *frames, const struct wait_class *class,
                  const struct thread *waiter, const struct thread *holder);

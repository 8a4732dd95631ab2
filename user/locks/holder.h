// Finds the thread that holds a lock, and catches it while it does.
#pragma once

#include "locks/wait_classes.h"

// For the lock that `waiter` is waiting for. NULL if there is no telling, or it let go too soon. `stack` gets
// its frames, and may be NULL.
struct thread *holder_describe(struct inspector *inspector, const struct wait_class *class,
                               const struct thread_snapshot *waiter, const snapshot_list *threads,
                               struct stack *stack, struct arena *arena);

// False if it has stopped waiting since the snapshot.
bool waiter_capture(struct inspector *inspector, const struct thread_snapshot *waiter,
                    struct capture *capture);

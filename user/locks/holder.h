// Finds the thread that holds a lock, and catches it while it does.
#pragma once

#include "locks/wait_classes.h"

// For the lock that `waiter` is waiting for. False if there is no telling, or it let go too soon.
bool holder_capture(struct inspector *inspector, const struct wait_class *class,
                    const struct thread_snapshot *waiter, const snapshot_list *threads,
                    struct capture *capture);

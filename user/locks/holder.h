// Finds the thread that holds a lock, and catches it while it does.
#pragma once

#include "locks/wait_classes.h"

struct holding {
    struct thread *thread; // NULL if there is no telling, or it let go too soon
    struct stack stack;
    const char *lock; // the class that is being initialized, or NULL
    bool is_by_readers;
    bool is_behind_queue; // the lock only orders those who wait for a logger's queue, and `thread` empties
                          // that
    const struct logger *logger; // that empties a queue, where its waiters do not show that
};

// For the lock that `waiter` is waiting for. A queue's holder is the thread that should empty it.
struct holding holder_find(struct inspector *inspector, const struct wait_class *class,
                           const struct thread_snapshot *waiter, const snapshot_list *threads,
                           struct arena *arena);

// The same without a stack. `class` is NULL for a wait that is not being followed.
struct ownership holder_ownership(struct inspector *inspector, const struct wait_class *class,
                                  const struct thread_snapshot *waiter, const snapshot_list *threads,
                                  struct arena *arena);

// NULL unless the owner is a virtual thread that stays off its carrier, and keeps the lock, meanwhile.
struct thread *holder_describe_virtual(struct inspector *inspector, const struct ownership *ownership,
                                       struct arena *arena);

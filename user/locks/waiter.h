// A thread that is waiting for a lock: its stack, what that says about the lock, and who waits with it.
#pragma once

#include "locks/wait_classes.h"

// False if it has stopped waiting since the snapshot.
bool waiter_capture(struct inspector *inspector, const struct thread_snapshot *waiter,
                    struct capture *capture);

struct lock_use {
    const char *taken_in; // or NULL
    const struct logger *logger;
    bool is_class_init;
};

struct lock_use waiter_lock_use(struct inspector *inspector, const struct wait_class *class,
                                const struct capture *capture, const struct stack *stack);

// Each thread noted where its lock was when it went to sleep, and collections may have moved that since.
void waiters_follow_moves(struct inspector *inspector, struct wait_classes *classes,
                          const snapshot_list *threads, bool (*of_form)(enum lock_form));

// Whether another of them waits for the same thing.
bool waiter_has_company(const struct thread_snapshot *waiter, const snapshot_list *threads);

// A condition's sample can be skipped in a burst, and a thread that then stays asleep gives no other. This
// learns the sites of such threads, and gives each its own site's key.
void waiters_learn_sites(struct inspector *inspector, struct wait_classes *classes,
                         const snapshot_list *threads, int64_t now_ns);

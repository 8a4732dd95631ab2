// Decides from a waiting thread's stack whether it wants a lock, and which.
#pragma once

#include "libc/libc.h"
#include "model/record.h"
#include "runtime/threads.h"

enum lock_form {
    FORM_IDLE, // not a lock, or not known to be one
    FORM_PTHREAD_MUTEX,
    FORM_C_LIBRARY_LOCK, // stdio's or malloc's
    FORM_RWLOCK,
    FORM_SEMAPHORE,
    FORM_EVENT_MUTEX, // each waiter sleeps on a futex of its own, so only the call site identifies it
    FORM_MONITOR,
    FORM_PARKED,
    FORM_CONDITION,    // a class of them, whose waits are one of the next four, or idle
    FORM_LIBRARY_LOCK, // that is made of a condition
    FORM_POOL,
    FORM_QUEUE,
    FORM_CLASS_INIT,
};

// These are known by their call site, and not by their address.
static inline bool lock_form_is_condition(enum lock_form form)
{
    return form >= FORM_CONDITION;
}

static inline bool lock_form_is_managed(enum lock_form form)
{
    return form >= FORM_MONITOR;
}

static inline enum libc_lock lock_form_in_libc(enum lock_form form)
{
    return form == FORM_PTHREAD_MUTEX ? LIBC_MUTEX : form == FORM_RWLOCK ? LIBC_RWLOCK : LIBC_INNER_LOCK;
}

// A pool is shared. A condition that only one thread waits on is more often its own signal, or its answer.
enum lone_wait {
    LONE_WAIT_COUNTS,
    LONE_WAIT_COUNTS_IF_LONG,
    LONE_WAIT_IS_IDLE,
};

struct wait_site {
    enum lock_form form;
    bool is_known_idle;    // by a function that it passed through
    bool yields_to_pauses; // a wait across a pause is the pause's doing
    size_t depth;          // of the frame that asked for the lock
    const char *name;      // that frame's, or NULL
    const struct logger *logger;
    enum lone_wait lone_wait;
};

// `runtime_primitives` may be NULL.
struct wait_site wait_site_native(const struct stack *stack, const struct thread_registers *registers,
                                  const struct libc *libc, const struct primitive *runtime_primitives);
struct wait_site wait_site_managed(const struct lock_frames *frames, const struct stack *stack,
                                   enum lock_type type);

// Of the frame that asked for a runtime's lock, in a waiter's stack as a record has it.
size_t wait_site_depth(const struct lock_frames *frames, const text_list *stack);

// For a lock record.
const char *lock_form_kind(enum lock_form form);

// A tenth of a second's look at a process that is stalled: what its threads are doing, and so why.
#pragma once

#include "locks/wait_classes.h"
#include "model/threads.h"
#include "why/sentence.h"

struct observed_thread {
    struct thread_snapshot snapshot; // at the start
    enum thread_role role;
    bool matters; // it is the runtime's own and busy, or is holding a pause up, or is out of memory
    bool is_late;
    const struct wait_class *lock; // that it waits for, or NULL
    enum activity activity;        // for most of the time
    struct thread *description;    // or NULL
    const struct logger *logger;   // whose write it is in
    struct lateness lateness;
    struct faulted_file file;
};

struct observation {
    LIST_OF(struct observed_thread) threads;
    snapshot_list snapshots;
    int64_t snapshots_ns; // just before they were taken
    int64_t began_ns;
    struct progress progress; // by then
    optional_real gc_cpu_cores;
    struct arena arena;
};

// Goes on from a snapshot that has just been taken, and lives in the observation's arena.
void observation_make(struct observation *observation, struct inspector *inspector,
                      struct wait_classes *classes, bool is_stopping);

// NULL if there is none.
struct observed_thread *observation_thread(const struct observation *observation, uint32_t tid);

// Captures a thread's stack, unless that has been done.
void observation_describe(struct observation *observation, struct inspector *inspector,
                          struct observed_thread *thread);

// Adds the threads that matter, with identical stacks folded, and counts those that it leaves out.
void observation_add_threads(const struct observation *observation, struct stall *stall, struct arena *arena);

// The same for all that wait for the same lock as `waiter`.
void observation_add_waiters(struct observation *observation, struct inspector *inspector,
                             const struct observed_thread *waiter, struct stall *stall, struct arena *arena);

// What the runtime's own threads, or the late ones, are being held up by. It describes the culprit.
struct explanation observation_explain(struct observation *observation, struct inspector *inspector,
                                       bool is_stopping);

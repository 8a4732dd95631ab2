// What a runtime knows about its virtual threads. They wait without sleeping in the kernel, so they are read
// from the heap, and what is read holds only until the next pause.
#pragma once

#include "model/record.h"
#include "runtime/threads.h"

// Something that virtual threads were seen waiting for.
struct virtual_wait {
    uint64_t address;
    enum lock_type type;
    enum lock_sort sort;
    const char *class;
    uint64_t thread; // one of them
    int64_t seen;
};

struct virtual_search {
    LIST_OF(struct virtual_wait) waits;
    double share;  // of all virtual threads, that it looked at
    uint64_t next; // where to go on from
    bool failed;
};

// The operating system's threads that run them.
struct carriers {
    uint64_t activity;   // changes whenever a virtual thread is given one
    int64_t backlog;     // virtual threads that are ready, and have none
    bool may_be_blocked; // there is a backlog, and each is outside the runtime's code with a thread mounted
};

struct runtime_virtual_threads {
    // It costs one read. Call the others only once it has been true.
    bool (*are_in_use)(struct target *target);
    // Under a collector that leaves references to where an object used to be, any search may miss some.
    bool (*may_be_hidden)(struct target *target);
    struct carriers (*carriers)(struct target *target);
    bool (*is_mounted_on)(struct target *target, const struct thread_snapshot *thread);
    // Looks at a bounded number of them. `from` is 0, or an earlier search's `next`.
    struct virtual_search (*search)(struct target *target, uint64_t from, struct arena *arena);
    // Unknown for what keeps no count or list of its waiters.
    optional (*count_waiters)(struct target *target, const struct virtual_wait *wait);
    // Fills in the stack, and returns the name, of one that has no carrier. Unless `waits_for` is 0, it does
    // so only while the thread waits for that address.
    const char *(*unwind)(struct target *target, uint64_t thread, uint64_t waits_for, struct stack *stack,
                          struct arena *arena);
    struct ownership (*find_owner)(struct target *target, const struct virtual_wait *wait,
                                   const struct thread_snapshot *threads, size_t thread_count,
                                   struct arena *arena);
};

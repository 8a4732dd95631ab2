// The latest long blocks of the threads that matter. A zeroed history is empty.
#pragma once

#include <limits.h>

#include "locks/wait_classes.h"
#include "why/sentence.h"

#define MAX_BLOCKS 64
#define MAX_BLOCK_STACKS 4

struct block_history {
    struct blocked_event *blocks; // a ring
    size_t added;
    struct kept_stack {
        int64_t began_ns;
        int64_t length_ns;   // 0 while it is still blocked
        char path[PATH_MAX]; // read while it was blocked, since the file may be closed by the end
        struct capture capture;
    } * stacks[MAX_BLOCK_STACKS];
};

struct span {
    int64_t from_ns;
    int64_t to_ns;
};

// Which blocks are meant. Each bit of `roles` is an enum thread_role, and a `tid` of 0 is any.
struct block_filter {
    struct span span;
    enum activity activity;
    unsigned roles;
    uint32_t tid;
    bool in_kernel; // leaves out futex waits
};

struct block_total {
    int64_t ns;
    const struct blocked_event *longest; // or NULL
};

void blocks_add(struct block_history *history, const struct blocked_event *block);
void blocks_add_stack(struct block_history *history, const struct process *process,
                      const struct blocked_stack_event *event);
void blocks_free(struct block_history *history);

// Within the span.
struct block_total blocks_total(const struct block_history *history, struct block_filter filter);

// The waits for locks among the futex waits that had not been classified when they began, or among those that
// had.
struct lock_blocks {
    int64_t ns;
    int64_t late_classified_ns;
    bool for_a_log;
    const char *name; // of the longest
};

struct lock_blocks blocks_for_locks(const struct block_history *history, struct wait_classes *classes,
                                    struct inspector *inspector, struct block_filter filter);

// Fills in who was blocked, where and on what.
void blocks_describe(const struct block_history *history, struct inspector *inspector,
                     const struct blocked_event *block, struct findings *findings, struct arena *arena);

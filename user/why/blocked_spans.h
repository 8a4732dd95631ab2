// The latest long spans for which the threads that matter were blocked. A zeroed history is empty.
#pragma once

#include <limits.h>

#include "locks/wait_classes.h"
#include "why/sentence.h"

#define MAX_SPANS 64
#define MAX_SPAN_STACKS 4

struct blocked_spans {
    struct blocked_event *spans; // a ring
    size_t added;
    struct kept_stack {
        int64_t began_ns;
        int64_t length_ns;   // 0 while it is still blocked
        char path[PATH_MAX]; // read while it was blocked, since the file may be closed by the end
        struct capture capture;
    } * stacks[MAX_SPAN_STACKS];
};

struct span {
    int64_t from_ns;
    int64_t to_ns;
};

// Which spans are meant. Each bit of `roles` is an enum thread_role, and a `tid` of 0 is any.
struct span_filter {
    struct span span;
    enum activity activity;
    unsigned roles;
    uint32_t tid;
    bool in_kernel; // leaves out futex waits
};

struct span_total {
    int64_t ns;
    const struct blocked_event *longest; // or NULL
};

void blocked_spans_add(struct blocked_spans *history, const struct blocked_event *blocked);
void blocked_spans_add_stack(struct blocked_spans *history, const struct process *process,
                             const struct blocked_stack_event *event);
void blocked_spans_free(struct blocked_spans *history);

// Within the span.
struct span_total blocked_spans_total(const struct blocked_spans *history, struct span_filter filter);

// The waits for locks among the futex waits that had not been classified when they began, or among those that
// had.
struct lock_spans {
    int64_t ns;
    int64_t late_classified_ns;
    bool for_a_log;
    const char *name; // of the longest
};

struct lock_spans blocked_spans_for_locks(const struct blocked_spans *history, struct wait_classes *classes,
                                          struct inspector *inspector, struct span_filter filter);

// Fills in who was blocked, where and on what.
void blocked_spans_describe(const struct blocked_spans *history, struct inspector *inspector,
                            const struct blocked_event *blocked, struct explanation *explanation,
                            struct arena *arena);

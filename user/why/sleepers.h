// The threads that have been asleep since before the attach. The kernel side never saw them go to sleep, so
// what they wait for is worked out once from their stacks. A zeroed set has not been surveyed.
#pragma once

#include "locks/wait_classes.h"

struct sleepers {
    bool surveyed;
    int unexamined;                          // past the limit; any of them may be stalled
    LIST_OF(struct thread_snapshot) waiting; // those of them that want a lock, memory or a write to end
    struct arena arena;
};

// Has the kernel side follow those that will soon wake only to sleep again, which would look like a new wait.
void sleepers_adopt_restless(struct inspector *inspector, struct wait_classes *classes, int64_t attached_ns);

// Fills in what such threads wait for, as if they had begun at the attach. The kernel side takes their waits
// for locks on from there.
void sleepers_complete(struct sleepers *sleepers, struct inspector *inspector, struct wait_classes *classes,
                       const snapshot_list *threads, int64_t attached_ns);

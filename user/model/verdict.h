// Divides a pause or an allocation stall among the verdicts, by following what it was waiting for.
#pragma once

#include "model/record.h"

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_GC_WORK,
    VERDICT_VM_WORK,
    VERDICT_SLOW_TO_SAFEPOINT,
    VERDICT_CPU_THROTTLED,
    VERDICT_CPU_CONTENDED,
    VERDICT_BLOCKED_IO,
    VERDICT_PAGE_FAULTS,
    VERDICT_LOCK_WAIT,
    VERDICT_SUSPENDED,
    VERDICT_COUNT,
};

const char *verdict_name(enum verdict verdict);

// Whether a verdict, by name, says only that the runtime was doing its job.
bool verdict_is_work(const char *name);

struct shares {
    int64_t ns[VERDICT_COUNT];
};

// How one thread spent some time, or several threads did in sum. Running counts as VERDICT_GC_WORK, whoever
// ran.
struct spent_time {
    struct shares busy;
    int64_t idle_ns; // asleep, waiting for others
};

struct pause_timeline {
    int64_t total_ns;
    int64_t stopping_ns; // until the last thread had stopped
    int64_t cleanup_ns;  // the runtime's housekeeping, which is no part of a collection
    bool is_collection;
    struct spent_time late_thread;    // the last to stop, if one was late
    struct spent_time coordinator[2]; // the thread that runs the pause: while stopping, and afterwards
    struct spent_time workers;
    int64_t
        log_holder_blocked_ns; // for how long the holder of a log lock that was waited for was blocked in I/O
};

// The parts sum to the pause. `late_part` gets those that are the late thread's.
struct shares shares_of_pause(const struct pause_timeline *timeline, struct shares *late_part);

// `log_blocked_ns` is for how long the collector was held up by a blocked write.
struct shares shares_of_alloc_stall(int64_t total_ns, const struct spent_time *collector,
                                    int64_t log_blocked_ns);

enum verdict shares_largest(const struct shares *shares);

// Leaves out the parts that are 0.
number_map shares_by_name(const struct shares *shares, struct arena *arena);

// What one process is still stalled in: each has had a `stall` record, and none of its end. A zeroed list is
// empty.
#pragma once

#include "model/record.h"

// A stall is reported each time that its age doubles, and no later than this after that.
#define STALL_DELAY_US INT64_C(1000000)
// The longest ago are forgotten.
#define MAX_OPEN_STALLS 64

struct open_stalls {
    struct record *latest; // record of each
    size_t count;
    int64_t pauses_ended_us; // the latest
};

// Takes each of the process's records.
void open_stalls_note(struct open_stalls *stalls, const struct record *record);
void open_stalls_clear(struct open_stalls *stalls);

// The latest stall of the pause that has not ended, or NULL.
const struct record *open_stalls_pause(const struct open_stalls *stalls);

// Makes the `pause`, `alloc_stall` or `lock` that a stall amounts to, if the records end at
// `ended_us`. It borrows from the stall. False if it had evidently ended by then.
bool open_stall_conclude(const struct record *stall, int64_t ended_us, struct record *record);

// Puts the whole length down to what a stall found, which may be NULL.
struct why *open_stall_why(const struct why *found, int64_t total_ns, struct arena *arena);

// The safepoint at which a JVM exits never ends, and is no stall.
bool operation_is_exit(const char *operation);

// The same for one that had lasted so long when its process ended. In some JVMs the exit has no name of its
// own.
bool pause_may_be_exit(const char *operation, int64_t length_ns);

// The hangs of one process that have had a `stall` and no record of their end. A zeroed list has none.
#pragma once

#include "model/record.h"

// The longest ago are forgotten.
#define MAX_OPEN_HANGS 64

struct open_hangs {
    struct record *stalls; // the latest of each hang
    size_t count;
    int64_t pauses_ended_us; // the latest
};

// Takes each of the process's records.
void open_hangs_note(struct open_hangs *hangs, const struct record *record);
void open_hangs_clear(struct open_hangs *hangs);

// The latest stall of the pause that has not ended, or NULL.
const struct record *open_hangs_pause(const struct open_hangs *hangs);

// Makes the `pause`, `alloc_stall` or `lock` that a stall's hang amounts to, if the records end at
// `ended_us`. It borrows from the stall. False if it had evidently ended by then.
bool open_hang_conclude(const struct record *stall, int64_t ended_us, struct record *record);

// Puts the whole length down to what a stall found, which may be NULL.
struct why *open_hang_why(const struct why *found, int64_t total_ns, struct arena *arena);

// The safepoint at which a JVM exits never ends, and is no hang.
bool operation_is_exit(const char *operation);

// The same for one that had lasted so long when its process ended. In some JVMs the exit has no name of its
// own.
bool pause_may_be_exit(const char *operation, int64_t length_ns);

// libuv's counters for the main event loop.
#pragma once

#include "runtime/target.h"

struct loop_place {
    uint64_t pointer; // the address of the variable that has the loop
    bool counts_turns;
};

struct loop_state {
    bool is_known; // there is a loop, and it keeps its counters
    bool is_waiting;
    bool has_waited_little; // so it may still be loading the program
    bool has_run;
    uint64_t turns, idle_ns;
    uint64_t clock_ms; // the process's monotonic clock, as of the latest turn or new timer
};

// Returns NULL, or why it cannot be read.
const char *loop_find(const struct target *target, struct loop_place *place);

struct loop_state loop_read(const struct memory *memory, const struct loop_place *place);

// Whether it has neither turned nor waited between the two.
bool loop_stood_still(const struct loop_place *place, const struct loop_state *before,
                      const struct loop_state *after);

// What is kept for one Go process.
#pragma once

#include "runtime/target.h"
#include "runtimes/go/landmarks.h"

#define GO_CACHED_NAMES 256

// The cycle that is under way.
struct go_cycle {
    int64_t began_ns; // 0 if there is none
    bool began_before_attach;
    struct go_cycle_start_event start;
    struct go_marked_event marked; // once it has a time
    int64_t first_pause_ns, pauses, pause_total_ns, pause_max_ns;
    struct go_callers_event requester; // if it has a count
};

struct go_program {
    struct go_landmarks landmarks;
    struct go_cycle cycle;
    struct go_callers_event callers; // the latest
    uint64_t heap_at_attach_bytes;   // until a cycle has counted what was allocated since
    int64_t early_stop_seen_ns;      // the attach, if the world was stopped then and still is
    struct go_cached_name {
        uint64_t pc;
        char *name; // or NULL
    } names[GO_CACHED_NAMES];
};

static inline struct go_program *go_program_of(const struct target *target)
{
    return target->runtime_state;
}

static inline struct go_config *go_config_of(struct target *target)
{
    return (struct go_config *)target->config.runtime_data;
}

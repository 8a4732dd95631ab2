// Turns CoreCLR's suspensions and collections into pauses and cycles. These are for struct runtime.
#pragma once

#include "runtime/target.h"
#include "runtimes/coreclr/shared.h"

static inline struct coreclr_config *coreclr_config(const struct target *target)
{
    return (struct coreclr_config *)target->config.runtime_data;
}

// For target->runtime_state, and to be given to free().
struct collections *collections_new(void);

void collections_decode(struct target *target, const struct event_header *event);
void collections_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                            int64_t attached_ns);
struct progress collections_progress(struct target *target, struct arena *arena);

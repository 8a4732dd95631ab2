// Turns CoreCLR's suspensions and collections into pauses and cycles. These are for struct runtime.
#pragma once

#include "runtime/subject.h"
#include "runtimes/coreclr/shared.h"

static inline struct coreclr_config *coreclr_config(const struct subject *subject)
{
    return (struct coreclr_config *)subject->config.runtime_data;
}

// For subject->runtime_state, and to be given to free().
struct collections *collections_new(void);

void collections_decode(struct subject *subject, const struct event_header *event);
void collections_note_start(struct subject *subject, const struct thread_snapshot *threads, size_t count,
                            int64_t attached_ns);
struct progress collections_progress(struct subject *subject, struct arena *arena);

// Turns CoreCLR's suspensions and collections into pauses and cycles. Most of these are for struct runtime.
#pragma once

#include "runtimes/coreclr/clr.h"

struct collections *collections_new(void);
void collections_free(struct collections *collections);

// For the bytes allocated. Call it before the attach is announced.
void collections_count_from_now(struct clr *clr);

void collections_decode(struct target *target, const struct event_header *event);
void collections_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                            int64_t attached_ns);
struct progress collections_progress(struct target *target, struct arena *arena);
int64_t collections_poll(struct target *target, int64_t now_ns);
void collections_flush(struct target *target);

// Works out findings from records, for a live trace and for a report alike. Records pass through it, and each
// finding goes just before the record that brought it. Not thread-safe.
#pragma once

#include "model/record.h"

#define DEFAULT_SLOW_NS (200 * NS_PER_MS)

// With no `slow_ns`, a recording keeps the one that it was made with. Its own findings stand, unless they
// were made with another and it has the records to make them anew.
struct engine *engine_new(optional slow_ns, bool is_live, struct record_sink next);
void engine_add(struct engine *engine, const struct record *record);

// No process has a record still to come from before this.
void engine_advance(struct engine *engine, int64_t now_us);

// In any process. `kinds` has a KIND_BIT for each.
bool engine_has_open(const struct engine *engine, unsigned kinds);

// Brings a process's open findings up to date, for an interval.
void engine_update(struct engine *engine, const char *host, int64_t pid, int64_t now_us);

// Does the same for the processes that never got a `detach`, and frees the engine.
void engine_finish(struct engine *engine);

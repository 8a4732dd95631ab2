// The .NET collector's own figures, found through the methods by which it tells them to the runtime.
#pragma once

#include "runtimes/coreclr/clr.h"

// Fills in the config, the limit and what is missing, and probes the functions that start and await a
// collection.
void heap_prepare(struct clr *clr, bool is_server);

// So far; 0 if it is not known.
uint64_t heap_allocated_bytes(const struct clr *clr);

// Unless the record is another collection's.
void heap_take_sizes(const struct coreclr_gc_record *record, struct collection *gc, optional *promoted_bytes);

// How much of the heap is in use around collections, and what that says about allocation and promotion.
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "util/allowance.h"

struct heap_use {
    optional all;
    optional eden;
    optional survivor;
    optional humongous_allocated; // so far
};

// What is remembered from one collection to the next. A zeroed one remembers nothing.
struct heap_history {
    struct heap_use after_last;
    bool counts_humongous;
    bool old_was_swept; // a concurrent cycle may have freed some of the old generation since
    optional thread_allocated_bytes;
    struct allowance sampling;
};

void heap_use_prepare(struct jvm *jvm, struct heap_history *history);
struct heap_use heap_use_of(const struct gc_event *summary);

// Fills in a pause's sizes and what was allocated before it.
void heap_use_account(struct heap_history *history, const struct heap_use *before,
                      const struct heap_use *after, struct pause *pause);

// The growth of the old generation across a young collection.
optional heap_use_promoted(const struct heap_use *before, const struct heap_use *after);

// For collectors that free while the application allocates: gives a cycle the bytes allocated since the last
// one that got them.
void heap_use_sample_allocated(const struct jvm *jvm, struct heap_history *history, struct cycle *cycle);

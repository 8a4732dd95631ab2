// Lists a JVM's virtual threads, from the sets in which it keeps them for thread dumps.
#pragma once

#include "runtimes/hotspot/jvm.h"

bool virtual_list_is_virtual(const struct jvm *jvm, uint64_t thread_object);

struct virtual_batch {
    LIST_OF(uint64_t) threads;
    double share; // of all
    uint64_t next;
    bool failed;
};

// About `limit` of them, from a place that is 0 or an earlier batch's `next`.
struct virtual_batch virtual_list_read(struct jvm *jvm, uint64_t from, size_t limit, struct arena *arena);

// The one with this id, or 0.
uint64_t virtual_list_find(struct jvm *jvm, int64_t id);

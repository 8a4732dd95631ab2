// The kinds of finding, which docs/findings.md describes.
#pragma once

#include "util/base.h"

// If one record brings several, they are said in this order, so a cause comes before its symptoms.
enum finding_kind {
    FINDING_DEADLOCK,
    FINDING_HEAP_FULL,
    FINDING_SUSPENDED,
    FINDING_BLOCKED_IO,
    FINDING_PAGE_FAULTS,
    FINDING_CPU_THROTTLED,
    FINDING_SLOW_TO_SAFEPOINT,
    FINDING_EXPLICIT_GC,
    FINDING_VM_OPERATIONS,
    FINDING_LARGE_ALLOCATIONS,
    FINDING_CPU_CONTENDED,
    FINDING_FREQUENT_GC,
    FINDING_LONG_PAUSE,
    FINDING_ALLOCATION_STALLS,
    FINDING_BUSY_COLLECTOR,
    FINDING_HEAP_GROWING,
    FINDING_CLASS_INIT,
    FINDING_LOGGING_CONTENTION,
    FINDING_POOL_EXHAUSTED,
    FINDING_LOCK_CONTENTION,
    FINDING_CARRIERS_PINNED,
    FINDING_THREAD_POOL_STARVED,
    FINDING_EVENT_LOOP_BLOCKED,
    FINDING_KILLED,
    FINDING_KIND_COUNT,
};

#define KIND_BIT(kind) (1u << (kind))

const char *finding_name(enum finding_kind kind);

// FINDING_KIND_COUNT for a name that a later version has added.
enum finding_kind finding_kind_named(const char *name);

// What a person would call it: "heap full". An unknown name is its own title.
const char *finding_title(const char *name);

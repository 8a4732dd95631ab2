// The kinds of finding. The names are a contract: add to them, and never rename one.
#include "model/finding_kinds.h"

static const struct {
    const char *name;
    const char *title;
} kinds[FINDING_KIND_COUNT] = {
    [FINDING_DEADLOCK] = {"deadlock", "deadlock"},
    [FINDING_HEAP_FULL] = {"heap_full", "heap full"},
    [FINDING_SUSPENDED] = {"suspended", "suspended"},
    [FINDING_BLOCKED_IO] = {"blocked_io", "blocked I/O"},
    [FINDING_PAGE_FAULTS] = {"page_faults", "page faults"},
    [FINDING_CPU_THROTTLED] = {"cpu_throttled", "CPU throttled"},
    [FINDING_SLOW_TO_SAFEPOINT] = {"slow_to_safepoint", "slow to safepoint"},
    [FINDING_EXPLICIT_GC] = {"explicit_gc", "explicit GC"},
    [FINDING_VM_OPERATIONS] = {"vm_operations", "VM operations"},
    [FINDING_LARGE_ALLOCATIONS] = {"large_allocations", "large allocations"},
    [FINDING_CPU_CONTENDED] = {"cpu_contended", "CPU contended"},
    [FINDING_FREQUENT_GC] = {"frequent_gc", "frequent GC"},
    [FINDING_LONG_PAUSE] = {"long_pause", "long pause"},
    [FINDING_ALLOCATION_STALLS] = {"allocation_stalls", "allocation stalls"},
    [FINDING_BUSY_COLLECTOR] = {"busy_collector", "busy collector"},
    [FINDING_HEAP_GROWING] = {"heap_growing", "heap growing"},
    [FINDING_CLASS_INIT] = {"class_init", "class initializer"},
    [FINDING_LOGGING_CONTENTION] = {"logging_contention", "logging contention"},
    [FINDING_POOL_EXHAUSTED] = {"pool_exhausted", "pool exhausted"},
    [FINDING_LOCK_CONTENTION] = {"lock_contention", "lock contention"},
    [FINDING_CARRIERS_PINNED] = {"carriers_pinned", "carriers pinned"},
    [FINDING_THREAD_POOL_STARVED] = {"thread_pool_starved", "thread pool starved"},
    [FINDING_EVENT_LOOP_BLOCKED] = {"event_loop_blocked", "event loop blocked"},
    [FINDING_KILLED] = {"killed", "killed"},
};

const char *finding_name(enum finding_kind kind)
{
    return kinds[kind].name;
}

enum finding_kind finding_kind_named(const char *name)
{
    enum finding_kind kind = 0;
    while (kind < FINDING_KIND_COUNT && !text_equals(kinds[kind].name, name))
        kind++;
    return kind;
}

const char *finding_title(const char *name)
{
    enum finding_kind kind = finding_kind_named(name);
    return kind < FINDING_KIND_COUNT ? kinds[kind].title : name;
}

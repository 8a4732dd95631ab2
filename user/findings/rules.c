// The table of rules, in the order of enum finding_kind. docs/findings.md gives the thresholds in words.
#include "findings/rules.h"

#define HALF_MINUTE RECENT_SECONDS
// For a rule whose points are seconds.
#define SHARE(share, seconds)                                                                                \
    {                                                                                                        \
        (share) * (seconds), seconds                                                                         \
    }

#define WAITS                                                                                                \
    (KIND_BIT(FINDING_LOCK_CONTENTION) | KIND_BIT(FINDING_LOGGING_CONTENTION) | KIND_BIT(FINDING_CLASS_INIT))
#define STARVED KIND_BIT(FINDING_THREAD_POOL_STARVED)
#define SIGNS_OF_FULL_HEAP                                                                                   \
    (KIND_BIT(FINDING_FREQUENT_GC) | KIND_BIT(FINDING_LONG_PAUSE) | KIND_BIT(FINDING_CPU_CONTENDED) |        \
     KIND_BIT(FINDING_CPU_THROTTLED) | KIND_BIT(FINDING_ALLOCATION_STALLS) |                                 \
     KIND_BIT(FINDING_BUSY_COLLECTOR) | KIND_BIT(FINDING_LARGE_ALLOCATIONS) |                                \
     KIND_BIT(FINDING_HEAP_GROWING) | KIND_BIT(FINDING_LOCK_CONTENTION) | STARVED)

#define VERDICT_RULE(name)                                                                                   \
    .weigh = weigh_verdict, .describe = describe_verdict, .verdict = VERDICT_##name, .stops_all = true
#define LOCK_RULE                                                                                            \
    .weigh = weigh_wait, .describe = describe_waits, .is_about_a_lock = true,                                \
    .explains_this = explains_wait_of_holder

// clang-format off
const struct rule rules[] = {
    {FINDING_DEADLOCK, weigh_deadlock, describe_deadlock,
     .explains = WAITS | STARVED, .explains_this = explains_queue_behind},
    {FINDING_HEAP_FULL, weigh_full_heap, describe_full_heap,
     .explains = SIGNS_OF_FULL_HEAP, .stops_all = true,
     .cure = "if live data keeps growing, look for a leak in a heap dump; if not, give it a larger heap"},
    {FINDING_SUSPENDED, VERDICT_RULE(SUSPENDED), .thresholds = {SHARE(0.1, 5)},
     .explains = KIND_BIT(FINDING_ALLOCATION_STALLS),
     .cure = "look for what sends it SIGSTOP, attaches a debugger or freezes its cgroup"},
    {FINDING_BLOCKED_IO, VERDICT_RULE(BLOCKED_IO), .thresholds = {SHARE(0.1, 5)},
     .explains = KIND_BIT(FINDING_ALLOCATION_STALLS)},
    {FINDING_PAGE_FAULTS, VERDICT_RULE(PAGE_FAULTS), .thresholds = {SHARE(0.1, 5)}},
    {FINDING_CPU_THROTTLED, weigh_throttling, describe_throttling, .verdict = VERDICT_CPU_THROTTLED,
     .thresholds = {SHARE(0.1, 5)}, .stops_all = true, .may_be_heap = true, .cure = "raise the CPU limit"},
    {FINDING_SLOW_TO_SAFEPOINT, VERDICT_RULE(SLOW_TO_SAFEPOINT), .thresholds = {SHARE(0.1, 5)}},
    {FINDING_EXPLICIT_GC, weigh_request, describe_requests, .thresholds = {{1, HALF_MINUTE}}, .stops_all = true,
     .explains = KIND_BIT(FINDING_CPU_CONTENDED), .explains_this = explains_unless_starved,
     .cure = "stop asking for them"},
    {FINDING_VM_OPERATIONS, weigh_request, describe_requests, .thresholds = {{1, HALF_MINUTE}}, .stops_all = true,
     .explains = KIND_BIT(FINDING_CPU_CONTENDED), .explains_this = explains_unless_starved},
    {FINDING_VM_OPERATIONS, weigh_handshake, describe_requests, .thresholds = {SHARE(0.25, 3)}},
    {FINDING_LARGE_ALLOCATIONS, weigh_large_objects, describe_large_objects,
     .thresholds = {{1, HALF_MINUTE}}, .stops_all = true, .may_be_heap = true,
     .explains = KIND_BIT(FINDING_FREQUENT_GC) | KIND_BIT(FINDING_BUSY_COLLECTOR) | KIND_BIT(FINDING_CPU_CONTENDED),
     .explains_this = explains_unless_starved, .cure = "reuse the large objects, or allocate them in smaller pieces"},
    {FINDING_CPU_CONTENDED, VERDICT_RULE(CPU_CONTENDED), .thresholds = {SHARE(0.25, 5)}, .may_be_heap = true,
     .cure = "give the process more CPU, or move what competes with it"},
    {FINDING_FREQUENT_GC, weigh_frequency, describe_frequency,
     .thresholds = {SHARE(0.25, 3), SHARE(0.1, 20)}, .stops_all = true, .may_be_heap = true,
     .explains = KIND_BIT(FINDING_CPU_CONTENDED), .explains_this = explains_unless_starved,
     .cure = "allocate less, or give it a larger heap"},
    {FINDING_FREQUENT_GC, weigh_class_space, describe_frequency, .thresholds = {{1, HALF_MINUTE}}, .stops_all = true},
    {FINDING_LONG_PAUSE, weigh_long_pause, describe_long_pause, .stops_all = true, .may_be_heap = true},
    {FINDING_ALLOCATION_STALLS, weigh_memory_wait, describe_memory_waits,
     .thresholds = {SHARE(0.1, 5)}, .may_be_heap = true, .explains_this = explains_if_outrun,
     .cure = "allocate less, or give it a larger heap",
     .explains = KIND_BIT(FINDING_BUSY_COLLECTOR) | KIND_BIT(FINDING_LONG_PAUSE) | KIND_BIT(FINDING_FREQUENT_GC)},
    {FINDING_BUSY_COLLECTOR, weigh_collector_cpu, describe_collector_cpu,
     .thresholds = {SHARE(0.25, 20)}, .may_be_heap = true, .cure = "allocate less, or give it a larger heap"},
    {FINDING_HEAP_GROWING, weigh_growth, describe_growth, .quiet_seconds = 600, .stops_all = true,
     .cure = "compare two heap dumps, some minutes apart, to see what is growing"},
    {FINDING_CLASS_INIT, LOCK_RULE, .thresholds = {SHARE(1.5, 2)}, .explains = WAITS | STARVED,
     .cure = "move the slow work out of the static initializer, or use the class before taking requests"},
    {FINDING_LOGGING_CONTENTION, LOCK_RULE, .thresholds = {SHARE(1.5, 2), SHARE(0.5, 5)},
     .explains = WAITS | STARVED | KIND_BIT(FINDING_BLOCKED_IO),
     .cure = "log less, or to a faster destination"},
    {FINDING_POOL_EXHAUSTED, LOCK_RULE, .thresholds = {SHARE(0.25, 3)}, .explains = WAITS | STARVED},
    {FINDING_LOCK_CONTENTION, LOCK_RULE, .thresholds = {SHARE(1.5, 2), SHARE(0.5, 5)}, .explains = WAITS | STARVED,
     .cure = "hold the lock for less time, or split it"},
    {FINDING_CARRIERS_PINNED, weigh_carriers, describe_carriers,
     .explains = KIND_BIT(FINDING_CLASS_INIT), .explains_this = explains_wait_of_carrier},
    {FINDING_THREAD_POOL_STARVED, .weigh = weigh_thread_pool, .describe = describe_thread_pool, .proves_cause = true},
    {FINDING_EVENT_LOOP_BLOCKED, weigh_event_loop, describe_event_loop, .stops_all = true,
     .cure = "do that work in smaller pieces, or in a worker thread"},
    {FINDING_KILLED, weigh_death, describe_death, .thresholds = {{0}}},
};
// clang-format on

const size_t rule_count = COUNT_OF(rules);

// The JSON form of each record. These names are a contract: add to them, and never rename one.
#include "format/schema.h"

#define FIELDS(...) ((const struct field[]){__VA_ARGS__, {0}})
#define OBJECT(type, ...)                                                                                    \
    {                                                                                                        \
        SHAPE_OBJECT, sizeof(type), FIELDS(__VA_ARGS__), NULL                                                \
    }
#define LIST(element_shape) (&(const struct shape){SHAPE_LIST, sizeof(struct any_list), NULL, element_shape})
#define POINTER(element_shape) (&(const struct shape){SHAPE_POINTER, sizeof(void *), NULL, element_shape})

// A member of `struct type`, and one of a record's `part`.
#define MEMBER(type, member, shape, required)                                                                \
    {                                                                                                        \
#member, offsetof(struct type, member), shape, required                                              \
    }
#define IN(part, member, shape)                                                                              \
    {                                                                                                        \
#member, offsetof(struct record, part.member), shape, false                                          \
    }
#define REQUIRED_IN(part, member, shape)                                                                     \
    {                                                                                                        \
#member, offsetof(struct record, part.member), shape, true                                           \
    }

static const struct shape integer = {.kind = SHAPE_INTEGER, .size = sizeof(optional)};
static const struct shape text = {.kind = SHAPE_TEXT, .size = sizeof(const char *)};

static const struct shape real = {.kind = SHAPE_REAL, .size = sizeof(optional_real)};
static const struct shape boolean = {.kind = SHAPE_BOOLEAN, .size = sizeof(optional)};
static const struct shape texts = {.kind = SHAPE_TEXT_MAP, .size = sizeof(advice_list)};
static const struct shape numbers = {.kind = SHAPE_MAP, .size = sizeof(number_map)};

// clang-format off
static const struct shape phase = OBJECT(struct phase,
    MEMBER(phase, name, &text, true),
    MEMBER(phase, ns, &integer, true),
    MEMBER(phase, offset_ns, &integer, false),
    MEMBER(phase, workers_ns, LIST(&integer), false),
    MEMBER(phase, min_ns, &integer, false),
    MEMBER(phase, avg_ns, &integer, false),
    MEMBER(phase, max_ns, &integer, false),
    MEMBER(phase, diff_ns, &integer, false),
    MEMBER(phase, counts, &numbers, false),
    MEMBER(phase, phases, LIST(&phase), false));

static const struct shape thread = OBJECT(struct thread,
    MEMBER(thread, tid, &integer, false),
    MEMBER(thread, name, &text, false),
    MEMBER(thread, stack, LIST(&text), false),
    MEMBER(thread, lines, LIST(&integer), false),
    MEMBER(thread, stack_truncated, &boolean, false),
    MEMBER(thread, blocked_in, &text, false),
    MEMBER(thread, path, &text, false),
    MEMBER(thread, waits_for, &text, false),
    MEMBER(thread, waits_for_initializer, &boolean, false),
    MEMBER(thread, is_virtual, &boolean, false),
    MEMBER(thread, count, &integer, false));

static const struct shape neighbour = OBJECT(struct neighbour,
    MEMBER(neighbour, pid, &integer, false),
    MEMBER(neighbour, name, &text, false),
    MEMBER(neighbour, cpu_ns, &integer, false));

static const struct shape allocation = OBJECT(struct allocation,
    MEMBER(allocation, class, &text, false),
    MEMBER(allocation, size_bytes, &integer, false));

static const struct shape why = OBJECT(struct why,
    MEMBER(why, verdict, &text, true),
    MEMBER(why, text, &text, false),
    MEMBER(why, cure, &text, false),
    MEMBER(why, parts_ns, &numbers, false),
    MEMBER(why, neighbours, LIST(&neighbour), false),
    MEMBER(why, thread, POINTER(&thread), false));

#define TALLY_LABEL(json_name, member) {json_name, offsetof(struct tally, member), &text, false}
#define TALLY_FIGURES \
    MEMBER(tally, count, &integer, true), \
    MEMBER(tally, total_ns, &integer, true), \
    MEMBER(tally, max_ns, &integer, false)

static const struct shape tally = OBJECT(struct tally, TALLY_FIGURES);
static const struct shape cause_tally =
    OBJECT(struct tally, TALLY_LABEL("kind", group), TALLY_LABEL("cause", name), TALLY_FIGURES);
static const struct shape flag_tally = OBJECT(struct tally, TALLY_LABEL("flag", name), TALLY_FIGURES);
static const struct shape phase_tally =
    OBJECT(struct tally, TALLY_LABEL("phase", name), TALLY_LABEL("within", group), TALLY_FIGURES);

static const struct shape missing_feature = OBJECT(struct missing_feature,
    MEMBER(missing_feature, feature, &text, true),
    MEMBER(missing_feature, reason, &text, true));

static const struct shape bucket = OBJECT(struct bucket,
    MEMBER(bucket, le_ns, &integer, true),
    MEMBER(bucket, count, &integer, true));

// Of a record, and of each lock in a summary.
#define LOCK_FIELDS(FIELD) \
    FIELD(lock_id, &text, true), \
    FIELD(lock, &text, false), \
    FIELD(kind, &text, false), \
    FIELD(taken_in, &text, false), \
    FIELD(idle, &boolean, false), \
    FIELD(instances, &integer, false), \
    FIELD(span_ns, &integer, false), \
    FIELD(is_estimate, &boolean, false), \
    FIELD(virtual_threads, &boolean, false), \
    FIELD(held_by_readers, &boolean, false), \
    FIELD(logging, &boolean, false), \
    FIELD(log, &text, false), \
    FIELD(cure, &text, false), \
    FIELD(waits, &integer, false), \
    FIELD(waiters, &integer, false), \
    FIELD(waiters_is_lower_bound, &boolean, false), \
    FIELD(total_ns, &integer, true), \
    FIELD(max_ns, &integer, false), \
    FIELD(histogram, LIST(&bucket), true), \
    FIELD(waiter, POINTER(&thread), false), \
    FIELD(holder, POINTER(&thread), false)
#define OF_LOCK(member, shape, required) MEMBER(lock, member, shape, required)
#define OF_LOCK_RECORD(member, shape, required) {#member, offsetof(struct record, lock.member), shape, required}

static const struct shape ranked_lock = OBJECT(struct lock, LOCK_FIELDS(OF_LOCK));

// Of a record, and of each finding in a summary.
#define FINDING_FIELDS(FIELD) \
    FIELD(finding, &text, true), \
    FIELD(finding_id, &text, true), \
    FIELD(state, &text, true), \
    FIELD(severity, &text, true), \
    FIELD(elapsed_ns, &integer, false), \
    FIELD(cost_ns, &integer, false), \
    FIELD(text, &text, true), \
    FIELD(cure, &text, false), \
    FIELD(ended_by, &text, false), \
    FIELD(threads, LIST(&thread), true), \
    FIELD(waiter, POINTER(&thread), false), \
    FIELD(lock, &text, false)
#define OF_FINDING(member, shape, required) MEMBER(finding, member, shape, required)
#define OF_FINDING_RECORD(member, shape, required) {#member, offsetof(struct record, finding.member), shape, required}

static const struct shape listed_finding = OBJECT(struct finding,
    {"host", offsetof(struct finding, process.host), &text, false},
    {"pid", offsetof(struct finding, process.pid), &integer, false},
    {"name", offsetof(struct finding, process.name), &text, false},
    {"workload", offsetof(struct finding, process.workload), &text, false},
    MEMBER(finding, time, &text, false),
    FINDING_FIELDS(OF_FINDING));

const struct field process_fields[] = {
    MEMBER(record, pid, &integer, false),
    MEMBER(record, name, &text, false),
    {0},
};

#define WORKLOAD MEMBER(record, workload, &text, false)

#define PROCESS_FACTS(part) \
    IN(part, runtime, &text), \
    IN(part, runtime_version, &text), \
    IN(part, collector, &text), \
    IN(part, cgroup, &text), \
    IN(part, container_id, &text), \
    IN(part, unit, &text), \
    IN(part, container_name, &text), \
    IN(part, pod, &text), \
    IN(part, pod_namespace, &text), \
    WORKLOAD

#define COLLECTION(part) \
    IN(part, gc_id, &integer), \
    IN(part, cause, &text), \
    IN(part, generation, &text), \
    IN(part, heap_before_bytes, &integer), \
    IN(part, heap_after_bytes, &integer), \
    IN(part, fragmented_bytes, &integer), \
    IN(part, allocated_bytes, &integer), \
    IN(part, requester, POINTER(&thread))

#define PAUSE_FIGURES(part) \
    IN(part, traced_ns, &integer), \
    IN(part, pauses, &integer), \
    IN(part, total_ns, &integer), \
    IN(part, p50_ns, &integer), \
    IN(part, p99_ns, &integer), \
    IN(part, p999_ns, &integer), \
    IN(part, max_ns, &integer), \
    REQUIRED_IN(part, histogram, LIST(&bucket)), \
    IN(part, lost_events, &integer)

static const struct field summary_fields[] = {
    WORKLOAD,
    PAUSE_FIGURES(summary),
    IN(summary, heap_after_gc_bytes, &integer),
    IN(summary, heap_limit_bytes, &integer),
    IN(summary, allocated_bytes, &integer),
    IN(summary, allocated_is_lower_bound, &boolean),
    IN(summary, allocated_old_bytes, &integer),
    IN(summary, promoted_bytes, &integer),
    IN(summary, assist_ns, &integer),
    IN(summary, process_cpu_ns, &integer),
    IN(summary, gc_cpu_ns, &integer),
    IN(summary, verdicts_ns, &numbers),
    IN(summary, by_cause, LIST(&cause_tally)),
    IN(summary, by_flag, LIST(&flag_tally)),
    IN(summary, by_phase, LIST(&phase_tally)),
    IN(summary, cycles, POINTER(&tally)),
    IN(summary, aborted_cycles, POINTER(&tally)),
    IN(summary, alloc_stalls, POINTER(&tally)),
    IN(summary, unfinished_pauses, &integer),
    IN(summary, in_window_ns, &integer),
    IN(summary, lock_wait_ns, &integer),
    IN(summary, locks_are_estimated, &boolean),
    IN(summary, locks, LIST(&ranked_lock)),
    REQUIRED_IN(summary, findings, LIST(&listed_finding)),
    REQUIRED_IN(summary, unwatched, LIST(&missing_feature)),
    {0},
};

#define WHEREABOUTS(type) \
    {"host", offsetof(struct type, process.host), &text, true}, \
    {"pid", offsetof(struct type, process.pid), &integer, true}, \
    {"name", offsetof(struct type, process.name), &text, false}, \
    {"workload", offsetof(struct type, process.workload), &text, false}
#define OF_WORST_LOCK(member, shape, required) {#member, offsetof(struct worst_lock, lock.member), shape, required}

static const struct shape worst_lock = OBJECT(struct worst_lock, WHEREABOUTS(worst_lock), LOCK_FIELDS(OF_WORST_LOCK));
static const struct shape worst_pause = OBJECT(struct worst_pause,
    WHEREABOUTS(worst_pause),
    MEMBER(worst_pause, time, &text, true),
    MEMBER(worst_pause, total_ns, &integer, true),
    MEMBER(worst_pause, kind, &text, false),
    MEMBER(worst_pause, cause, &text, false),
    MEMBER(worst_pause, verdict, &text, false),
    MEMBER(worst_pause, text, &text, false));

#define ROLLUP_FIELDS \
    WORKLOAD, \
    IN(rollup, hosts, &integer), \
    IN(rollup, services, &integer), \
    IN(rollup, processes, &integer), \
    REQUIRED_IN(rollup.summary, findings, LIST(&listed_finding)), \
    IN(rollup.summary, unwatched, LIST(&missing_feature)), \
    PAUSE_FIGURES(rollup.summary), \
    IN(rollup.summary, verdicts_ns, &numbers), \
    IN(rollup.summary, cycles, POINTER(&tally)), \
    IN(rollup.summary, alloc_stalls, POINTER(&tally)), \
    IN(rollup.summary, unfinished_pauses, &integer), \
    IN(rollup.summary, lock_wait_ns, &integer), \
    IN(rollup.summary, locks_are_estimated, &boolean), \
    IN(rollup, worst_pauses, LIST(&worst_pause)), \
    IN(rollup, worst_locks, LIST(&worst_lock))

static const struct field rollup_fields[] = {ROLLUP_FIELDS, {0}};
static const struct shape service = OBJECT(struct record, MEMBER(record, name, &text, false), ROLLUP_FIELDS);

const struct record_schema record_schemas[RECORD_TYPE_COUNT] = {
    [RECORD_START] = {"start", false, FIELDS(
        REQUIRED_IN(start, schema, &integer),
        IN(start, kernel, &text),
        IN(start, version, &text),
        IN(start, slow_ns, &integer),
        IN(start, no_locks, &boolean),
        IN(start, thinned, &boolean),
        IN(start, repeated, &boolean))},
    [RECORD_ATTACH] = {"attach", true, FIELDS(
        PROCESS_FACTS(attach),
        REQUIRED_IN(attach, missing, LIST(&missing_feature)),
        IN(attach, heap_limit_bytes, &integer),
        IN(attach, advice, &texts),
        IN(attach, repeated, &boolean))},
    [RECORD_SKIP] = {"skip", true, FIELDS(
        PROCESS_FACTS(skip.process),
        REQUIRED_IN(skip, reason, &text))},
    [RECORD_PAUSE] = {"pause", true, FIELDS(
        REQUIRED_IN(pause, total_ns, &integer),
        IN(pause, unfinished, &boolean),
        IN(pause, total_is_lower_bound, &boolean),
        IN(pause, thread, POINTER(&thread)),
        IN(pause, ttsp_ns, &integer),
        IN(pause, op, &text),
        IN(pause, kind, &text),
        COLLECTION(pause.gc),
        IN(pause, compacting, &boolean),
        IN(pause, eden_before_bytes, &integer),
        IN(pause, eden_after_bytes, &integer),
        IN(pause, survivor_before_bytes, &integer),
        IN(pause, survivor_after_bytes, &integer),
        IN(pause, allocated_old_bytes, &integer),
        IN(pause, promoted_bytes, &integer),
        IN(pause, user_ns, &integer),
        IN(pause, sys_ns, &integer),
        IN(pause, flags, LIST(&text)),
        IN(pause, allocation, POINTER(&allocation)),
        IN(pause, why, POINTER(&why)),
        IN(pause.gc, phases, LIST(&phase)))},
    [RECORD_CYCLE] = {"cycle", true, FIELDS(
        REQUIRED_IN(cycle, total_ns, &integer),
        IN(cycle, op, &text),
        COLLECTION(cycle.gc),
        IN(cycle, pauses, &integer),
        IN(cycle, pause_total_ns, &integer),
        IN(cycle, pause_max_ns, &integer),
        IN(cycle, allocated_is_lower_bound, &boolean),
        IN(cycle, promoted_bytes, &integer),
        IN(cycle, heap_goal_bytes, &integer),
        IN(cycle, assist_ns, &integer),
        IN(cycle, cpu_ns, &integer),
        IN(cycle, process_cpu_ns, &integer),
        IN(cycle, outcome, &text),
        IN(cycle.gc, phases, LIST(&phase)))},
    [RECORD_ALLOC_STALL] = {"alloc_stall", true, FIELDS(
        REQUIRED_IN(alloc_stall, total_ns, &integer),
        IN(alloc_stall, unfinished, &boolean),
        IN(alloc_stall, cause, &text),
        IN(alloc_stall, thread, POINTER(&thread)),
        IN(alloc_stall, why, POINTER(&why)))},
    [RECORD_STALL] = {"stall", true, FIELDS(
        REQUIRED_IN(stall, what, &text),
        REQUIRED_IN(stall, elapsed_ns, &integer),
        IN(stall, elapsed_is_lower_bound, &boolean),
        IN(stall, op, &text),
        IN(stall, phase, &text),
        IN(stall, gc_cpu_cores, &real),
        IN(stall, threads_omitted, &integer),
        IN(stall, why, POINTER(&why)),
        REQUIRED_IN(stall, threads, LIST(&thread)),
        IN(stall, lock, &text),
        IN(stall, cause, &text),
        IN(stall, kind, &text),
        IN(stall, taken_in, &text),
        IN(stall, logging, &boolean),
        IN(stall, log, &text),
        IN(stall, cure, &text),
        IN(stall, held_by_readers, &boolean),
        IN(stall, waiters, &integer),
        IN(stall, deadlock, LIST(&thread)),
        IN(stall, owner_ended, &boolean),
        IN(stall, waiter, POINTER(&thread)),
        IN(stall, holder, POINTER(&thread)))},
    [RECORD_THROTTLE] = {"throttle", true, FIELDS(
        REQUIRED_IN(throttle, span_ns, &integer),
        IN(throttle, periods, &integer),
        IN(throttle, throttled_periods, &integer),
        REQUIRED_IN(throttle, throttled_ns, &integer),
        IN(throttle, quota_ns, &integer),
        IN(throttle, period_ns, &integer))},
    [RECORD_HANDSHAKE] = {"handshake", true, FIELDS(
        REQUIRED_IN(handshake, total_ns, &integer),
        IN(handshake, count, &integer),
        IN(handshake, span_ns, &integer),
        IN(handshake, op, &text),
        IN(handshake, requester, POINTER(&thread)),
        IN(handshake, why, POINTER(&why)))},
    [RECORD_FINDING] = {"finding", true, FIELDS(
        FINDING_FIELDS(OF_FINDING_RECORD),
        IN(finding, repeated, &boolean))},
    [RECORD_LOCK] = {"lock", true, FIELDS(LOCK_FIELDS(OF_LOCK_RECORD))},
    [RECORD_LOST] = {"lost", false, FIELDS(
        REQUIRED_IN(lost, count, &integer),
        IN(lost, what, &text))},
    [RECORD_INTERVAL] = {"interval", true, summary_fields},
    [RECORD_SUMMARY] = {"summary", true, summary_fields},
    [RECORD_DETACH] = {"detach", true, FIELDS(
        IN(detach, reason, &text),
        IN(detach, traced_ns, &integer),
        IN(detach, exit_status, &integer),
        IN(detach, signal, &integer),
        IN(detach, oom_killed, &boolean))},
    [RECORD_SERVICE] = {"service", false, rollup_fields},
    [RECORD_FLEET] = {"fleet", false, rollup_fields},
    [RECORD_CHANGE] = {"change", false, FIELDS(
        WORKLOAD,
        REQUIRED_IN(change, new_findings, LIST(&listed_finding)),
        REQUIRED_IN(change, gone_findings, LIST(&listed_finding)),
        REQUIRED_IN(change, changed_rates, LIST(&text)),
        IN(change, before, POINTER(&service)),
        IN(change, after, POINTER(&service)))},
};
// clang-format on

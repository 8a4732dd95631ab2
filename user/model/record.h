// The records that a live trace and a recording both produce. docs/records.md describes each field.
//
// Zero-initialised means unknown: a NULL text or object, an empty list, an optional that is not known.
#pragma once

#include "util/arena.h"
#include "util/optional.h"

#define RECORD_SCHEMA 1
// Two records of one moment can differ by this, since each converts it to the wall clock anew.
#define SAME_TIME_US 1000

enum record_type {
    RECORD_START,
    RECORD_ATTACH,
    RECORD_SKIP,
    RECORD_PAUSE,
    RECORD_CYCLE,
    RECORD_ALLOC_STALL,
    RECORD_LOCK,
    RECORD_STALL,
    RECORD_THROTTLE,
    RECORD_HANDSHAKE,
    RECORD_FINDING,
    RECORD_LOST,
    RECORD_INTERVAL,
    RECORD_SUMMARY,
    RECORD_DETACH,
    RECORD_SERVICE,
    RECORD_FLEET,
    RECORD_CHANGE,
    RECORD_TYPE_COUNT,
};

struct start {
    optional schema;
    const char *kernel;
    const char *version;
    optional repeated; // in a reopened file
    optional slow_ns;  // the --slow of its findings; older versions had none
    optional no_locks;
    optional thinned; // by -q or --min
};

struct missing_feature {
    const char *feature;
    const char *reason;
};

typedef LIST_OF(struct missing_feature) missing_list;

#define ADVICE_LEAK_AFTER_EXIT "leak_after_exit"

// A cure that fits this runtime, collector and flags. The key is a finding's name, or a pause's cause or op.
struct advice {
    const char *key;
    const char *text;
};

typedef LIST_OF(struct advice) advice_list;

// A bit for each kind of pause, in the order of metrics_kinds.
enum {
    PAUSES_YOUNG = 1,
    PAUSES_MIXED = 2,
    PAUSES_FULL = 4,
    PAUSES_CYCLE = 8,
    PAUSES_VM = 16,
    PAUSES_UNKNOWN = 32
};

// What a collector usually does, so that those series can start at 0.
struct collector_traits {
    const char *name;
    unsigned kinds;
    bool stalls_allocations;
    const char *failures[2];
};

struct attach {
    const char *runtime;
    const char *runtime_version;
    const char *collector;
    const char *cgroup;
    const char *container_id;
    const char *unit;
    const char *container_name;
    const char *pod;
    const char *pod_namespace;
    optional heap_limit_bytes;
    missing_list missing;
    advice_list advice;
    optional repeated;
    // These are not written out, so only a live trace has them.
    const struct collector_traits *traits;
    bool knows_loggers;
    // These are from the `start`.
    bool no_locks;
    bool has_findings; // so they stand, though some pauses may have been left out
};

struct skip {
    struct attach process;
    const char *reason;
};

typedef LIST_OF(const char *) text_list;

struct named_number {
    const char *name;
    optional number;
};

typedef LIST_OF(struct named_number) number_map;
typedef LIST_OF(struct phase) phase_list;

struct phase {
    const char *name;
    optional ns; // with workers, their average
    optional offset_ns;
    LIST_OF(optional) workers_ns;
    optional min_ns;
    optional avg_ns;
    optional max_ns;
    optional diff_ns;
    number_map counts;
    phase_list phases;
};

struct thread {
    optional tid;
    const char *name;
    text_list stack;         // innermost first
    LIST_OF(optional) lines; // of source: none, or one for each frame
    optional stack_truncated;
    const char *blocked_in;
    const char *path;
    const char *waits_for;          // the class of a lock
    optional waits_for_initializer; // of that class, and not for a lock
    optional is_virtual;
    optional count; // of the threads with this stack, if more than one
};

typedef LIST_OF(struct thread) thread_list;

// A process that had the CPUs.
struct neighbour {
    optional pid;
    const char *name;
    optional cpu_ns;
};

struct why {
    const char *verdict;
    const char *text;
    const char *cure; // which the text also ends with
    number_map parts_ns;
    struct thread *thread;
    LIST_OF(struct neighbour) neighbours;
};

#define KIND_YOUNG "young"
#define KIND_MIXED "mixed"
#define KIND_FULL "full"
#define KIND_CYCLE "cycle"
#define KIND_VM "vm"

// What pauses and cycles have in common.
struct collection {
    optional gc_id;
    const char *cause;
    const char *generation;
    optional heap_before_bytes;
    optional heap_after_bytes;
    optional fragmented_bytes; // the part of that which is free
    optional allocated_bytes;  // since the collection before
    phase_list phases;
    struct thread *requester; // of a collection, or of any other pause
};

// The large object that started a collection.
struct allocation {
    const char *class;
    optional size_bytes;
};

struct pause {
    optional total_ns;
    optional unfinished;
    optional total_is_lower_bound;
    struct thread *thread; // if it stopped only that one, and not the process
    optional ttsp_ns;
    const char *op;
    const char *kind;
    struct collection gc;
    optional compacting;
    optional eden_before_bytes;
    optional eden_after_bytes;
    optional survivor_before_bytes;
    optional survivor_after_bytes;
    optional allocated_old_bytes;
    optional promoted_bytes;
    optional user_ns;
    optional sys_ns;
    text_list flags;
    struct allocation *allocation;
    struct why *why;
};

// A limit on memory has lowered the size at which the heap is collected.
#define CAUSE_MEMORY_LIMIT "memory limit"

#define OUTCOME_DONE "done"
#define OUTCOME_ABORTED "aborted"

struct cycle {
    optional total_ns;
    const char *op;
    struct collection gc;
    optional pauses;
    optional pause_total_ns;
    optional pause_max_ns;
    optional allocated_is_lower_bound;
    optional promoted_bytes;
    optional heap_goal_bytes;
    optional assist_ns; // that the application's threads spent helping
    optional cpu_ns;
    optional process_cpu_ns; // since the cycle before
    const char *outcome;
};

struct alloc_stall {
    optional total_ns;
    optional unfinished;
    struct thread *thread;
    struct why *why;
    const char *cause;
};

#define WHAT_PAUSE "pause"
#define WHAT_CYCLE "cycle"
#define WHAT_ALLOC "alloc_stall"
#define WHAT_LOCK "lock"
#define WHAT_LOG_WRITE "log_write"
#define WHAT_CARRIERS "carriers"
#define WHAT_THREAD_POOL "thread_pool"
#define WHAT_EVENT_LOOP "event_loop"

struct stall {
    const char *what;
    optional elapsed_ns;
    optional elapsed_is_lower_bound;
    const char *op;
    const char *phase;
    optional_real gc_cpu_cores;
    optional threads_omitted;
    thread_list threads;
    struct why *why;
    const char *lock;
    struct thread *waiter;
    struct thread *holder;
    const char *cause; // as in an allocation stall
    // These are as in a lock.
    const char *kind;
    const char *taken_in;
    optional logging;
    const char *log;
    const char *cure;
    optional held_by_readers;
    optional waiters; // how many wait now
    thread_list
        deadlock; // each waits for a lock that the next holds; or the one whose lock's owner has ended
    optional owner_ended;
};

// The CPU quota held the process back in the `span_ns` from the record's time on.
struct throttle {
    optional span_ns;
    optional periods;
    optional throttled_periods;
    optional throttled_ns;
    optional quota_ns;
    optional period_ns;
};

// One thread waited while others were stopped one by one.
struct handshake {
    optional total_ns;
    optional count;   // if it is the sum of several
    optional span_ns; // of those
    const char *op;
    struct thread *requester;
    struct why *why;
};

// Unlike other losses, these two leave every figure right.
#define LOST_STACKS "stacks"
#define LOST_STALLS "stalls"
#define LOST_EVIDENCE "evidence"
// Processes that could not be traced when they were found, and searches for them that were incomplete.
#define LOST_PROCESSES "processes"
#define LOST_SCANS "scans"
// Their waits, while the JVM's lists of them could not be read.
#define LOST_VIRTUAL_THREADS "virtual_threads"
// These turned out, after the attach, to be unreadable.
#define LOST_MANAGED_LOCKS "managed_locks"
#define LOST_THREAD_POOL "thread_pool"
#define LOST_RECORDING "recording"
// Pauses that a recording has only in a summary, of which a report cannot take a part.
#define LOST_UNRECORDED "unrecorded"

struct lost {
    optional count;
    const char *what;
};

struct bucket {
    optional le_ns;
    optional count;
};

typedef LIST_OF(struct bucket) bucket_list;

#define LOCK_KIND_CLASS_INIT "class_init"
#define LOCK_KIND_POOL "pool"
#define LOCK_KIND_QUEUE "queue"

struct lock {
    const char *lock_id;
    const char *lock;
    const char *kind;
    const char *taken_in; // the method that takes it
    optional idle;
    optional instances;
    optional span_ns;     // from the start of its first wait to the end of its last
    optional is_estimate; // it was sampled, or a report has worked it out from other records
    optional virtual_threads;
    optional held_by_readers;
    optional logging;
    const char *log;
    const char *cure;
    optional waits;
    optional waiters;
    optional waiters_is_lower_bound;
    optional total_ns;
    optional max_ns;
    bucket_list histogram;
    struct thread *waiter;
    struct thread *holder;
};

typedef LIST_OF(struct lock) lock_list;

// The durations of one sort of thing, added up.
struct tally {
    const char *group;
    const char *name;
    optional count;
    optional total_ns;
    optional max_ns;
};

typedef LIST_OF(struct tally) tally_list;

struct process_label {
    const char *host;
    optional pid;
    const char *name;
    const char *workload;
};

#define FINDING_OPEN "open"
#define FINDING_ONGOING "ongoing"
#define FINDING_ENDED "ended"
#define SEVERITY_WARNING "warning"
#define SEVERITY_CRITICAL "critical"
#define ENDED_BY_EXIT "exit"

struct finding {
    const char *finding;
    const char *finding_id;
    const char *state;
    const char *severity;
    optional elapsed_ns;
    optional cost_ns;
    const char *text;
    const char *cure;
    thread_list threads;
    struct thread *waiter;
    const char *lock;
    const char *ended_by; // ENDED_BY_EXIT, or the name of the finding that turned out to be its cause
    optional repeated;    // in a reopened file
    // A record has these itself, so they are only for lists. The process is only for a list of many.
    const char *time;
    struct process_label process;
    // It only brings a summary's figures up to date, and is not written out.
    bool is_update;
};

typedef LIST_OF(struct finding) finding_list;

static inline bool finding_is_symptom(const struct finding *finding)
{
    return finding->ended_by && !text_equals(finding->ended_by, ENDED_BY_EXIT);
}

// Of a `summary` or an `interval`.
struct summary {
    optional traced_ns;
    optional pauses;
    optional total_ns;
    optional p50_ns;
    optional p99_ns;
    optional p999_ns;
    optional max_ns;
    optional lost_events;
    bucket_list histogram;
    optional allocated_bytes;
    optional allocated_is_lower_bound;
    optional allocated_old_bytes;
    optional promoted_bytes;
    optional process_cpu_ns;
    optional gc_cpu_ns;
    optional assist_ns;
    number_map verdicts_ns;
    tally_list by_cause; // grouped by kind
    tally_list by_flag;
    tally_list by_phase; // grouped by what the phase is within
    struct tally *cycles;
    struct tally *aborted_cycles;
    struct tally *alloc_stalls;
    lock_list locks;
    optional lock_wait_ns;
    optional locks_are_estimated;
    optional unfinished_pauses;
    optional in_window_ns; // the part of total_ns in a report's window, if that is not all of it
    optional heap_after_gc_bytes;
    optional heap_limit_bytes;
    finding_list findings;
    missing_list unwatched;
    // In a recording, the record that follows it, if that is its process's `detach`.
    const struct record *detach;
};

struct worst_pause {
    struct process_label process;
    const char *time;
    optional total_ns;
    const char *kind;
    const char *cause;
    const char *verdict;
    const char *text;
};

struct worst_lock {
    struct process_label process;
    struct lock lock;
};

// Of a `service` or the `fleet`.
struct rollup {
    struct summary summary;
    optional hosts;
    optional processes;
    optional services;
    LIST_OF(struct worst_pause) worst_pauses;
    LIST_OF(struct worst_lock) worst_locks;
};

// Of one service, from `diff`.
struct change {
    struct record *before, *after; // each a `service`, or NULL if it was not traced then
    finding_list new_findings, gone_findings;
    text_list changed_rates;
};

#define DETACH_EXITED "exited"
#define DETACH_TRACING_ENDED "tracing ended"

struct detach {
    const char *reason;
    optional traced_ns;
    optional exit_status;
    optional signal;
    optional oom_killed;
};

struct record {
    enum record_type type;
    int64_t time_us; // since 1970
    const char *host;
    optional pid;
    const char *name;
    // What its operators call the process, or NULL. Any record may have it; schema.c writes it for a few.
    const char *workload;
    bool repeats_evidence; // of a finding that is open; not written out
    union {
        struct start start;
        struct attach attach;
        struct skip skip;
        struct pause pause;
        struct cycle cycle;
        struct alloc_stall alloc_stall;
        struct lock lock;
        struct stall stall;
        struct throttle throttle;
        struct handshake handshake;
        struct finding finding;
        struct lost lost;
        struct summary summary;
        struct detach detach;
        struct rollup rollup;
        struct change change;
    };
    // Holds whatever the record points to that does not outlive it anyway. Consumers copy what they keep.
    struct arena arena;
};

// An initialiser would zero only one member of the union.
static inline struct record record_of_type(enum record_type type)
{
    struct record record;
    memset(&record, 0, sizeof(record));
    record.type = type;
    return record;
}

// The length of a pause, cycle or allocation stall. Other records have none.
static inline optional record_length_ns(const struct record *record)
{
    switch (record->type) {
    case RECORD_PAUSE:
        return record->pause.total_ns;
    case RECORD_CYCLE:
        return record->cycle.total_ns;
    case RECORD_ALLOC_STALL:
        return record->alloc_stall.total_ns;
    default:
        return (optional){0};
    }
}

// What a collection left. A step of a cycle, or a cycle that only marks, has not freed what it could.
static inline optional record_heap_after_gc(const struct record *record)
{
    if (record->type == RECORD_PAUSE && !record->pause.thread && !text_equals(record->pause.kind, KIND_CYCLE))
        return record->pause.gc.heap_after_bytes;
    return record->type == RECORD_CYCLE && record->cycle.gc.allocated_bytes.known
               ? record->cycle.gc.heap_after_bytes
               : (optional){0};
}

// Of three generations, all that survives in the oldest counts as promoted, each time anew.
static inline optional pause_newly_promoted_bytes(const struct pause *pause)
{
    return text_equals(pause->gc.generation, "2") ? (optional){0} : pause->promoted_bytes;
}

// An idle lock keeps nobody from work, so it is in no total, ranking, metric or picture.
static inline bool record_is_contention(const struct record *record)
{
    return record->type == RECORD_LOCK && !record->lock.idle.value;
}

// No record says when such a stall ended.
static inline bool stall_is_only_record(const struct stall *stall)
{
    return text_equals(stall->what, WHAT_LOG_WRITE) || text_equals(stall->what, WHAT_CARRIERS) ||
           text_equals(stall->what, WHAT_THREAD_POOL) || text_equals(stall->what, WHAT_EVENT_LOOP);
}

// Waits for these are not waits for a lock, and have totals of their own.
static inline bool lock_kind_is_pool(const char *kind)
{
    return text_equals(kind, LOCK_KIND_POOL) || text_equals(kind, LOCK_KIND_QUEUE);
}

// Older versions knew only the array that a class's initialization locks.
static inline bool lock_names_class(const struct lock *lock)
{
    return lock->lock && *lock->lock != '[';
}

static inline void record_free(struct record *record)
{
    arena_free(&record->arena);
}

#define AUTO_RECORD __attribute__((cleanup(record_free)))

// Where records go next. The receiver may read the record only during the call.
struct record_sink {
    void (*accept)(void *context, const struct record *record);
    void *context;
};

static inline void record_send(const struct record_sink *sink, const struct record *record)
{
    sink->accept(sink->context, record);
}

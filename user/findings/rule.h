// A rule says which events are evidence of one kind of problem, how much of it is too much, and in what words
// to say so. The table is in rules.c. The life of a finding is the same for all, and is in health.c.
#pragma once

#include "findings/heap.h"
#include "findings/recent.h"
#include "model/finding_kinds.h"

#define MAX_CULPRITS 8
#define MAX_THRESHOLDS 2
#define MAX_EDGES 32

// What the rules may know of a process, besides the event in hand.
struct context {
    struct record attach;
    int64_t slow_ns;
    bool is_old_recording; // from before the tracer looked for deadlocks
    int64_t now_us;        // the latest moment that its records reach
    struct heap heap;
    struct recent stopped, collections;
    bool pause_is_going, has_exited;
    int64_t throttle_seen_us;
    int64_t crowded_until_us;     // while its threads seem to queue for CPUs
    bool repeats_last_request;    // this event was asked for by the same thread and stack as the last of its
                                  // origin
    bool repeats_last_collection; // it is the cycle that the collection before it started
    bool ran_between_requests;    // for so long that the repeat is not the same allocation trying again
    int64_t stalled_until_us;
    int64_t class_space_us; // when it last ran out
    uint32_t lock_count;
    struct last_collection {
        enum event_sort sort;
        enum origin origin;
        int64_t from_us, to_us;
    } last_collection;
    struct request {
        uint32_t hash;
        int64_t time_us;
        int64_t ran_us; // between its repeats, since the last that was taken for a new allocation
    } requests[ORIGIN_HOUSEKEEPING + 1];
    // Who waited for whom, as of the latest stalls.
    struct edge {
        int64_t from_us, to_us;
        struct thread *waiter;
        int64_t holder_tid;
        struct arena arena;
    } edges[MAX_EDGES];
    size_t edge_count;
};

// What one event adds to a problem. It starts as the whole event, with no points.
struct charge {
    int64_t ns;
    int64_t max_ns;
    int64_t count;
    double points;      // towards the thresholds
    bool is_decisive;   // enough by itself
    double least_count; // in the last five seconds, for the points to be heeded
    int64_t from_us;
    int64_t basis_from_us; // if it is decisive together with what came since then
    struct trend trend;
    int64_t delay_us; // for which to wait, since a cause may be about to show
    uint32_t key;     // tells problems of one rule apart
    const struct thread *culprit;
    thread_list culprits; // all of them, in order
    struct arena *arena;  // that lasts as long as the charge
};

// The event that shows a problem best.
struct exhibit {
    int64_t time_us;
    double worth;
    enum event_sort sort;
    const char *kind, *cause, *op;
    struct why *why;
    struct thread *waiter;
    struct lock lock;
    struct allocation allocation;
    struct throttle throttle;
    struct detach detach;
    struct cycle cycle; // only its figures
    struct sweep sweep;
    struct trend trend;
    optional heap_after_bytes;
    bool owner_ended;
    struct arena arena;
};

struct culprit {
    int64_t seen_us;
    const char *title; // of what it asked for
    struct thread *thread;
    struct arena arena;
};

enum standing {
    QUIET,
    HELD,      // it is too much, but may turn out to be a symptom
    EXPLAINED, // by a finding that is open
    OPEN,
};

struct problem {
    const struct rule *rule;
    uint32_t key;
    uint32_t rounds; // times that it has opened
    struct recent recent;
    struct exhibit exhibit;
    struct culprit culprits[MAX_CULPRITS];
    size_t culprit_count;
    enum standing standing;
    struct sum total;    // from when it became too much until `last_us`
    struct sum trailing; // since then
    int64_t last_us;     // the end of the latest evidence that kept it going
    int64_t longest_gap_us;
    int64_t held_until_us, held_since_us;
    // What has had a `stall` record, and none of its end.
    struct going {
        enum event_sort sort;
        int64_t from_us, to_us, ns;
        bool has_no_end; // no record will say when it ended
    } going;
    int64_t cost_ns, said_cost_ns;
    bool said_culprit;
    bool is_critical, is_ongoing;
    // What the event in hand is to it.
    struct in_hand {
        bool is_evidence, is_much;
        bool ends_stall;
        int64_t delay_us;
    } in_hand;
    unsigned symptoms; // a bit for each kind that it has explained
    int64_t shown_count, shown_max_ns;
    struct problem *next;
};

struct rule {
    enum finding_kind kind;
    // False if the event is no evidence.
    bool (*weigh)(const struct rule *rule, const struct context *context, const struct event *event,
                  struct charge *charge);
    // Sets the text, and perhaps a cure.
    void (*describe)(const struct context *context, const struct problem *problem, struct finding *finding,
                     struct arena *arena);
    // So many points in so many seconds open it, and half as many keep it open.
    struct threshold {
        double points;
        int seconds;
    } thresholds[MAX_THRESHOLDS];
    unsigned explains; // a bit for each kind that is its symptom
    bool (*explains_this)(const struct problem *cause,
                          const struct problem *symptom); // NULL for all of those
    bool may_be_heap;                                     // it is held back while the heap fills
    bool proves_cause;                                    // a cause of it needs less evidence of its own
    bool is_about_a_lock;                                 // each lock is a problem of its own
    bool stops_all;                                       // its cost is stopped time, not a sum over threads
    int quiet_seconds;                                    // after which it has ended, if not the usual
    enum verdict verdict;                                 // for the rules that follow one
    const char *cure;                                     // that holds for any runtime and flags
};

extern const struct rule rules[];
extern const size_t rule_count;

// The runtime's cure for a finding, a cause or an operation, or NULL. `key` may be NULL.
static inline const char *context_advice(const struct context *context, const char *key)
{
    list_for_each (advice, &context->attach.attach.advice)
        if (key && text_equals(advice->key, key))
            return advice->text;
    return NULL;
}

static inline double seconds_of(int64_t ns)
{
    return (double)ns / NS_PER_S;
}

// For sums of numbers that a file chose.
static inline int64_t whole_number(double number)
{
    return number < 0x1p62 ? (int64_t)(MAX(number, 0) + 0.5) : INT64_C(1) << 62;
}

static inline int64_t ns_between(int64_t from_us, int64_t to_us)
{
    return MIN(MAX(to_us - from_us, 0), INT64_MAX / NS_PER_US) * NS_PER_US;
}

static inline int64_t problem_elapsed_ns(const struct problem *problem)
{
    return ns_between(problem->total.from_us, problem->last_us);
}

// `thread` may be NULL.
static inline bool problem_blames(const struct problem *problem, const struct thread *thread)
{
    for (size_t i = 0; thread && thread->tid.known && i < problem->culprit_count; i++)
        if (problem->culprits[i].thread->tid.value == thread->tid.value)
            return true;
    return false;
}

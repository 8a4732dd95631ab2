// What a live trace's records add up to for Prometheus: counters by service, which is all the processes that
// have the same labels. Not thread-safe.
#pragma once

#include "model/finding_kinds.h"
#include "model/record.h"

// Past these, figures are added to OTHERS, and counted as overflow.
#define METRICS_MAX_SERVICES 500
#define METRICS_MAX_NAMES 80
#define METRICS_OTHERS "(others)"

#define METRICS_LABEL_BYTES 200
#define METRICS_WORKLOAD_BYTES 320 // the longest namespace and pod
#define METRICS_NAME_BYTES 64
// Long enough for every scraper to have seen a service's last figures, and for a restart to continue them.
#define METRICS_EXPIRY_NS (600 * NS_PER_S)

#define METRICS_BOUNDS 21
#define METRICS_KINDS 6
#define METRICS_STALLS 8

extern const int64_t metrics_bounds_ns[METRICS_BOUNDS];
extern const char *const metrics_kinds[METRICS_KINDS];
extern const char *const metrics_stalls[METRICS_STALLS];

// What is not present is not known, and has no series.
struct metric_histogram {
    bool present;
    int64_t sum_ns;
    int64_t counts[METRICS_BOUNDS + 1]; // not cumulative
};

struct named_counters {
    size_t used;
    struct named_counter {
        char name[METRICS_NAME_BYTES];
        int64_t count;
        int64_t ns;
    } items[METRICS_MAX_NAMES + 1];
};

// These are printable UTF-8, so that two that differ here differ in a scrape.
struct service_labels {
    char process_name[METRICS_LABEL_BYTES];
    char workload[METRICS_WORKLOAD_BYTES];
    char container_id[72];
    char runtime[16];
};

struct service_metrics {
    struct service_labels labels;
    struct metric_histogram pauses[METRICS_KINDS];
    struct metric_histogram times_to_safepoint;
    struct metric_histogram cycles;
    struct metric_histogram cycle_max_pauses;
    struct metric_histogram alloc_stalls;
    struct metric_histogram lock_waits[2]; // by `logging`
    struct metric_histogram pool_waits;
    optional findings[FINDING_KIND_COUNT];
    optional active_findings[FINDING_KIND_COUNT];
    optional stalls_in_progress_ns[METRICS_STALLS];
    optional heap_after_gc_bytes, heap_limit_bytes; // of its process whose heap is fullest
    optional throttled_ns;
    struct named_counters verdicts;
    struct named_counters phases;
    struct named_counters failures;
    struct named_counters lost;
    optional pause_in_progress_ns;
    optional cycle_in_progress_ns;
    optional gc_cpu_ns;
    optional allocated_bytes;
    optional promoted_bytes;
    optional assist_ns;
};

struct target_metrics {
    struct service_labels labels;
    int64_t pid;
    char runtime_version[METRICS_NAME_BYTES];
    char collector[METRICS_NAME_BYTES];
    bool is_traced;
};

// A copy, which can be written out while the trace goes on.
struct metrics_snapshot {
    LIST_OF(struct service_metrics) services;
    LIST_OF(struct target_metrics) targets;
    struct named_counters lost; // that are no one process's
    int64_t overflow;
};

// What no record says yet. The durations are 0 if nothing is in progress.
struct live_status {
    int64_t pause_ns;
    int64_t cycle_ns;
    optional gc_cpu_ns; // since the attach
};

struct metrics *metrics_new(bool counts_locks);
void metrics_free(struct metrics *metrics);
void metrics_add(struct metrics *metrics, const struct record *record);
void metrics_note_live_status(struct metrics *metrics, int64_t pid, struct live_status status);

// The process has gone, whether it was traced or skipped.
void metrics_forget(struct metrics *metrics, int64_t pid, int64_t now_ns);

// Drops the services that have expired, and copies the rest. `wall_us` is the same moment, as records give
// it.
struct metrics_snapshot metrics_take_snapshot(struct metrics *metrics, int64_t now_ns, int64_t wall_us,
                                              struct arena *arena);

// The records that a live trace and a recording both produce. docs/records.md describes each field.
//
// Zero-initialised means unknown: a NULL text or object, an empty list, an optional that is not known.
#pragma once

#include "util/arena.h"

#define RECORD_SCHEMA 1

typedef struct {
    int64_t value;
    bool known;
} optional;

static inline optional known(int64_t value)
{
    return (optional){value, true};
}

enum record_type {
    RECORD_START,
    RECORD_ATTACH,
    RECORD_SKIP,
    RECORD_PAUSE,
    RECORD_LOST,
    RECORD_INTERVAL,
    RECORD_SUMMARY,
    RECORD_DETACH,
    RECORD_TYPE_COUNT,
};

struct start {
    optional schema;
    const char *kernel;
    const char *version;
};

struct missing_feature {
    const char *feature;
    const char *reason;
};

struct attach {
    const char *runtime;
    const char *runtime_version;
    const char *collector;
    const char *cgroup;
    const char *container_id;
    LIST_OF(struct missing_feature) missing;
};

struct skip {
    struct attach process;
    const char *reason;
};

struct pause {
    optional total_ns;
    optional ttsp_ns;
    const char *op;
};

struct lost {
    optional count;
    const char *what;
};

struct bucket {
    optional le_ns;
    optional count;
};

typedef LIST_OF(struct bucket) bucket_list;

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
};

#define DETACH_TRACING_ENDED "tracing ended"

struct detach {
    const char *reason;
    optional traced_ns;
};

struct record {
    enum record_type type;
    int64_t time_us; // since 1970
    const char *host;
    optional pid;
    const char *name;
    union {
        struct start start;
        struct attach attach;
        struct skip skip;
        struct pause pause;
        struct lost lost;
        struct summary summary;
        struct detach detach;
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

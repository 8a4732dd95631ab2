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

// clang-format off
static const struct shape missing_feature = OBJECT(struct missing_feature,
    MEMBER(missing_feature, feature, &text, true),
    MEMBER(missing_feature, reason, &text, true));

static const struct shape bucket = OBJECT(struct bucket,
    MEMBER(bucket, le_ns, &integer, true),
    MEMBER(bucket, count, &integer, true));

const struct field process_fields[] = {
    MEMBER(record, pid, &integer, false),
    MEMBER(record, name, &text, false),
    {0},
};

#define PROCESS_FACTS(part) \
    IN(part, runtime, &text), \
    IN(part, runtime_version, &text), \
    IN(part, collector, &text), \
    IN(part, cgroup, &text), \
    IN(part, container_id, &text)

static const struct field summary_fields[] = {
    IN(summary, traced_ns, &integer),
    IN(summary, pauses, &integer),
    IN(summary, total_ns, &integer),
    IN(summary, p50_ns, &integer),
    IN(summary, p99_ns, &integer),
    IN(summary, p999_ns, &integer),
    IN(summary, max_ns, &integer),
    REQUIRED_IN(summary, histogram, LIST(&bucket)),
    IN(summary, lost_events, &integer),
    {0},
};

const struct record_schema record_schemas[RECORD_TYPE_COUNT] = {
    [RECORD_START] = {"start", false, FIELDS(
        REQUIRED_IN(start, schema, &integer),
        IN(start, kernel, &text),
        IN(start, version, &text))},
    [RECORD_ATTACH] = {"attach", true, FIELDS(
        PROCESS_FACTS(attach),
        REQUIRED_IN(attach, missing, LIST(&missing_feature)))},
    [RECORD_SKIP] = {"skip", true, FIELDS(
        PROCESS_FACTS(skip.process),
        REQUIRED_IN(skip, reason, &text))},
    [RECORD_PAUSE] = {"pause", true, FIELDS(
        REQUIRED_IN(pause, total_ns, &integer),
        IN(pause, ttsp_ns, &integer),
        IN(pause, op, &text))},
    [RECORD_LOST] = {"lost", false, FIELDS(
        REQUIRED_IN(lost, count, &integer),
        IN(lost, what, &text))},
    [RECORD_INTERVAL] = {"interval", true, summary_fields},
    [RECORD_SUMMARY] = {"summary", true, summary_fields},
    [RECORD_DETACH] = {"detach", true, FIELDS(
        IN(detach, reason, &text),
        IN(detach, traced_ns, &integer))},
};
// clang-format on

// Sends made-up records to the findings engine, and notes what it says.
#pragma once

#include "unit.h"

#include <inttypes.h>

#include "findings/engine.h"
#include "util/timestamp.h"

#define MS NS_PER_MS
#define MIB (INT64_C(1) << 20)
#define ORIGIN_US INT64_C(1800000000000000)
#define HOLDER                                                                                               \
    "'holder':{'tid':1,'name':'loader','stack':['java.util.HashMap.get','shop.Prices.load'],'lines':[5,88]}"
#define SLEEPER                                                                                              \
    "'holder':{'tid':1,'blocked_in':'futex','stack':['java.lang.Thread.sleep','shop.Prices.load']}"

struct scene {
    struct engine *engine;
    const char *story; // "+heap_full" for each that opens, "^" for ongoing and "-" for ended
    const char *json;  // of the finding records
    int repeats;
    struct arena arena;
};

static inline void collect(void *context, const struct record *record)
{
    struct scene *scene = context;
    scene->repeats += record->repeats_evidence;
    if (record->type != RECORD_FINDING || record->finding.is_update)
        return;
    const char *state = record->finding.state;
    const char *sign = text_equals(state, FINDING_OPEN) ? "+" : text_equals(state, FINDING_ENDED) ? "-" : "^";
    scene->story = arena_printf(&scene->arena, "%s%s%s", scene->story, sign,
                                *sign == '^' ? "" : record->finding.finding);
    struct output output;
    struct record_sink sink = output_begin(&output, json_format_new());
    record_send(&sink, record);
    AUTO_FREE char *json = output_end(&output);
    scene->json = arena_printf(&scene->arena, "%s%s", scene->json, json);
}

static inline void to_engine(void *engine, const struct record *record)
{
    engine_add(engine, record);
}

static inline PRINTF_LIKE(4) void send(struct scene *scene, int64_t at_ms, const char *type,
                                       const char *format, ...)
{
    char fields[1024], line[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fields, sizeof(fields), format, arguments);
    va_end(arguments);
    snprintf(line, sizeof(line), "'type':'%s','pid':7,'time':'%s',%s", type,
             timestamp_format(ORIGIN_US + at_ms * 1000).text, fields);
    unit_send(&(struct record_sink){to_engine, scene->engine}, line);
}

static inline void begin(struct scene *scene, bool is_live)
{
    *scene = (struct scene){.story = "", .json = ""};
    scene->engine = engine_new((optional){0}, is_live, (struct record_sink){collect, scene});
    send(scene, 0, "attach",
         "'heap_limit_bytes':%" PRId64 ",'advice':{'RevokeBias':'no bias','explicit_gc':'a flag'}",
         100 * MIB);
}

static inline void end(struct scene *scene)
{
    engine_finish(scene->engine);
    arena_free(&scene->arena);
}

#define SCENE(name)                                                                                          \
    __attribute__((cleanup(end))) struct scene name;                                                         \
    begin(&name, true)

static inline const char *story_until(struct scene *scene, int64_t at_ms)
{
    engine_advance(scene->engine, ORIGIN_US + at_ms * 1000);
    char *story = (char *)arena_text(&scene->arena, scene->story), *out = story;
    for (const char *in = story; (*out = *in); in++)
        out += *in != '^';
    return story;
}

static inline void collection(struct scene *scene, int64_t at_ms, int64_t ms, const char *kind,
                              int64_t before_mib, int64_t after_mib)
{
    send(scene, at_ms, "pause",
         "'total_ns':%" PRId64 ",'kind':'%s','cause':'Allocation Failure','heap_before_bytes':%" PRId64
         ",'heap_after_bytes':%" PRId64 ",'why':{'verdict':'gc_work'}",
         ms * MS, kind, before_mib * MIB, after_mib * MIB);
}

static inline void pause_with(struct scene *scene, int64_t at_ms, int64_t ms, const char *fields)
{
    send(scene, at_ms, "pause", "'total_ns':%" PRId64 ",%s", ms * MS, fields);
}

// Of one second.
static inline void waits(struct scene *scene, int64_t at_ms, int64_t total_ms, int64_t max_ms, int count,
                         int waiters, const char *fields)
{
    send(scene, at_ms, "lock",
         "'lock_id':'1','lock':'shop.Cache','span_ns':1000000000,'total_ns':%" PRId64 ",'max_ns':%" PRId64
         ",'waits':%d,'waiters':%d,%s",
         total_ms * MS, max_ms * MS, count, waiters, fields);
}

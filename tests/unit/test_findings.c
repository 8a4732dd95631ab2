// The rules, and the life of a finding, on made-up records.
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

static void collect(void *context, const struct record *record)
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

static void to_engine(void *engine, const struct record *record)
{
    engine_add(engine, record);
}

static PRINTF_LIKE(4) void send(struct scene *scene, int64_t at_ms, const char *type, const char *format, ...)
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

static void begin(struct scene *scene, bool is_live)
{
    *scene = (struct scene){.story = "", .json = ""};
    scene->engine = engine_new((optional){0}, is_live, (struct record_sink){collect, scene});
    send(scene, 0, "attach",
         "'heap_limit_bytes':%" PRId64 ",'advice':{'RevokeBias':'no bias','explicit_gc':'a flag'}",
         100 * MIB);
}

static void end(struct scene *scene)
{
    engine_finish(scene->engine);
    arena_free(&scene->arena);
}

#define SCENE(name)                                                                                          \
    __attribute__((cleanup(end))) struct scene name;                                                         \
    begin(&name, true)

static const char *story_until(struct scene *scene, int64_t at_ms)
{
    engine_advance(scene->engine, ORIGIN_US + at_ms * 1000);
    char *story = (char *)arena_text(&scene->arena, scene->story), *out = story;
    for (const char *in = story; (*out = *in); in++)
        out += *in != '^';
    return story;
}

static void collection(struct scene *scene, int64_t at_ms, int64_t ms, const char *kind, int64_t before_mib,
                       int64_t after_mib)
{
    send(scene, at_ms, "pause",
         "'total_ns':%" PRId64 ",'kind':'%s','cause':'Allocation Failure','heap_before_bytes':%" PRId64
         ",'heap_after_bytes':%" PRId64 ",'why':{'verdict':'gc_work'}",
         ms * MS, kind, before_mib * MIB, after_mib * MIB);
}

static void pause_with(struct scene *scene, int64_t at_ms, int64_t ms, const char *fields)
{
    send(scene, at_ms, "pause", "'total_ns':%" PRId64 ",%s", ms * MS, fields);
}

// Of one second.
static void waits(struct scene *scene, int64_t at_ms, int64_t total_ms, int64_t max_ms, int count,
                  int waiters, const char *fields)
{
    send(scene, at_ms, "lock",
         "'lock_id':'1','lock':'shop.Cache','span_ns':1000000000,'total_ns':%" PRId64 ",'max_ns':%" PRId64
         ",'waits':%d,'waiters':%d,%s",
         total_ms * MS, max_ms * MS, count, waiters, fields);
}

TEST(a_leak_is_a_full_heap_and_not_its_symptoms)
{
    SCENE(scene);
    for (int i = 0; i < 60; i++)
        collection(&scene, i * 100, i == 30 ? 250 : 50, "young", i + 30, i + 1);
    for (int i = 0; i < 40; i++)
        collection(&scene, 6000 + i * 400, 300, "full", 97, 70 + i / 2);
    assert_string_equal(story_until(&scene, 60000), "+heap_full-heap_full");
    assert_contains(scene.json, "Seen with it: frequent GC, long pause.");
    assert_in_range(strlen(scene.story) - strlen("+heap_full-heap_full"), 2, 4);
    assert_in_range(scene.repeats, 30, 40);
}

TEST(a_heap_that_fills_and_levels_off_lets_its_symptom_be_said)
{
    SCENE(scene);
    for (int i = 0; i < 10; i++)
        collection(&scene, i * 400, i == 5 ? 250 : 5, "young", 4 * i + 30, 4 * i + 1);
    assert_string_equal(story_until(&scene, 4000), "");
    assert_string_equal(story_until(&scene, 6000), "+long_pause");
}

TEST(full_collections_that_free_much_are_only_frequent)
{
    SCENE(scene);
    for (int i = 0; i < 30; i++)
        collection(&scene, i * 200, 80, "full", 97, 20);
    assert_string_equal(story_until(&scene, 6000), "+frequent_gc");
}

// Back to back, on a heap that threads refill at once.
static void cycles(struct scene *scene, int64_t from_ms, int count, const char *generation, int64_t freed_mib)
{
    for (int i = 0; i < count; i++)
        send(scene, from_ms + i * 100, "cycle",
             "'total_ns':99000000,'generation':'%s','cause':'Allocation Rate','heap_before_bytes':%" PRId64
             ",'heap_after_bytes':%" PRId64 ",'allocated_bytes':%" PRId64,
             generation, 99 * MIB, 99 * MIB, freed_mib * MIB);
}

TEST(cycles_show_a_full_heap_only_if_old_objects_too_give_little)
{
    SCENE(scene);
    cycles(&scene, 0, 10, "old", 30);
    cycles(&scene, 1000, 10, "young", 1);
    assert_string_equal(story_until(&scene, 2000), "");
    cycles(&scene, 2000, 1, "old", 1);
    cycles(&scene, 2100, 1, "young", 40);
    cycles(&scene, 2200, 5, "young", 1);
    cycles(&scene, 2700, 1, "old", 1);
    assert_string_equal(story_until(&scene, 2800), "");
    cycles(&scene, 2800, 1, "old", 1);
    assert_string_equal(story_until(&scene, 2900), "+heap_full");
}

TEST(cycles_that_are_reported_together_share_what_they_freed)
{
    SCENE(scene);
    cycles(&scene, 0, 4, "old", 70);
    cycles(&scene, 400, 1, "old", 280);
    cycles(&scene, 500, 3, "old", 0);
    cycles(&scene, 800, 1, "old", 70);
    assert_string_equal(story_until(&scene, 1000), "");
    cycles(&scene, 900, 5, "old", 0);
    assert_string_equal(story_until(&scene, 1500), "+heap_full");
}

TEST(a_symptom_that_was_said_first_gives_way_to_its_cause)
{
    SCENE(scene);
    collection(&scene, 0, 300, "young", 90, 80);
    collection(&scene, 1000, 300, "full", 99, 95);
    assert_string_equal(story_until(&scene, 1300), "+long_pause+heap_full-long_pause");
    assert_contains(scene.json, "\"ended_by\":\"heap_full\"");
}

TEST(without_sizes_nothing_but_full_collections_is_a_full_heap)
{
    SCENE(scene);
    for (int i = 0; i < 4; i++)
        pause_with(&scene, i * 100, 90, "'kind':'full','cause':'AllocSmall'");
    assert_string_equal(story_until(&scene, 400), "+heap_full");
}

static const char *trend_story(struct scene *scene, const char *kind, int minutes,
                               int64_t (*mib_at)(int minute))
{
    for (int minute = 0; minute <= minutes; minute++)
        collection(scene, minute * INT64_C(60000), 5, kind, 99, mib_at(minute));
    return story_until(scene, minutes * INT64_C(60000));
}

static int64_t rising(int minute)
{
    return 20 + minute;
}
static int64_t slowly_rising(int minute)
{
    return 20 + minute / 60;
}
static int64_t warming_up(int minute)
{
    return 20 + 8 * MIN(minute, 5);
}
static int64_t rising_with_spikes(int minute)
{
    return rising(minute) + (minute % 3 == 1 ? 30 : 0);
}
static int64_t sawing(int minute)
{
    return 20 + 5 * (minute % 8);
}

TEST(steady_growth_says_when_the_limit_will_be_reached)
{
    SCENE(early);
    SCENE(late);
    SCENE(slow);
    SCENE(spiky);
    assert_string_equal(trend_story(&spiky, "mixed", 12, rising_with_spikes), "+heap_growing");
    assert_string_equal(trend_story(&early, "mixed", 9, rising), "");
    assert_string_equal(trend_story(&late, "mixed", 30, rising), "+heap_growing");
    assert_contains(
        late.json,
        "from 20.0M to 30.0M in 10 minutes. At its recent rate it reaches its limit of 100M in 70 minutes");
    assert_string_equal(trend_story(&slow, "full", 900, slowly_rising), "+heap_growing");
}

TEST(warming_up_and_old_garbage_are_not_growth)
{
    SCENE(warm);
    SCENE(saw);
    SCENE(garbage);
    assert_string_equal(trend_story(&warm, "full", 60, warming_up), "");
    assert_string_equal(trend_story(&saw, "full", 60, sawing), "");
    assert_string_equal(trend_story(&garbage, "young", 45, rising), "");
}

TEST(requests_name_each_caller_and_a_slow_rhythm_does_not_flicker)
{
    SCENE(scene);
    pause_with(&scene, 0, 20, "'kind':'vm','op':'ThreadDump'");
    for (int i = 0; i < 10; i++) {
        pause_with(&scene, 1000 + i * 25000, 50,
                   i % 2 ? "'kind':'full','cause':'System.gc()','requester':{'name':'pdf','stack':['java."
                           "lang.System.gc','a.Pdf.close'],'lines':[1,212]}"
                         : "'kind':'full','cause':'System.gc()','requester':{'name':'rmi'}");
        assert_int_equal(*scene.story, i ? '+' : 0);
    }
    assert_string_equal(story_until(&scene, 400000), "+explicit_gc-explicit_gc");
    assert_contains(scene.json,
                    "by \\\"rmi\\\"; System.gc() by \\\"pdf\\\" in Pdf.close:212.\",\"cure\":\"a flag\"");
}

TEST(revocations_and_class_space_count_when_one_place_repeats_them)
{
    SCENE(start_up);
    SCENE(biased);
    SCENE(generated);
    const char *format = "'total_ns':1000,%s,'requester':{'tid':%d,'stack':['a.B.c']}";
    for (int i = 0; i < 100; i++) {
        send(&start_up, i * 5, "pause", format, "'kind':'vm','op':'RevokeBias'", i % 7);
        send(&biased, i * 5, "pause", format, "'kind':'vm','op':'RevokeBias'", 1);
    }
    for (int i = 1; i < 5; i++) {
        send(&start_up, i * 1000, "pause", format, "'kind':'full','cause':'Metadata GC Threshold'", i);
        send(&generated, i * 1000, "pause", format, "'kind':'full','cause':'Metadata GC Threshold'", 1);
    }
    assert_string_equal(story_until(&start_up, 5000), "");
    assert_contains(biased.json, "\"cure\":\"no bias\"");
    assert_string_equal(story_until(&generated, 5000), "+frequent_gc");
    assert_null(strstr(generated.json, "larger heap"));
}

TEST(bursts_of_pauses_for_class_space_count_only_if_they_go_on)
{
    SCENE(start_up);
    SCENE(flood);
    const char *format = "'total_ns':1000,'kind':'young','cause':'Metadata GC Threshold'";
    for (int i = 0; i < 15; i++)
        send(&start_up, 1000 + i / 3 * 4000 + i % 3 * 40, "pause", "%s", format);
    for (int i = 0; i < 60; i++)
        send(&flood, 1000 + i * 40, "pause", "%s", format);
    assert_string_equal(story_until(&start_up, 20000), "");
    assert_contains(story_until(&flood, 5000), "+frequent_gc");
}

TEST(class_space_is_blamed_on_a_place_that_goes_on_asking_however_often)
{
    SCENE(one_allocation);
    SCENE(rapid);
    const char *format = "'total_ns':%" PRId64 ",'kind':'full','cause':'Metadata GC Threshold',"
                         "'requester':{'tid':1,'name':'rules','stack':['a.B.c']}";
    for (int i = 0; i < 3; i++)
        send(&one_allocation, 1000 + i * 151, "pause", format, 150 * MS);
    for (int i = 0; i < 20; i++)
        send(&rapid, 1000 + i * 20, "pause", format, MS / 10);
    assert_null(strstr(story_until(&one_allocation, 5000), "frequent_gc"));
    assert_string_equal(story_until(&rapid, 5000), "+frequent_gc");
    assert_contains(rapid.json, "keep coming from \\\"rules\\\"");
}

TEST(collections_by_budget_show_a_full_heap_only_near_its_limit)
{
    SCENE(small);
    SCENE(large);
    const char *format = "'total_ns':5000000,'kind':'full','cause':'AllocLarge',"
                         "'heap_before_bytes':%" PRId64 ",'heap_after_bytes':%" PRId64;
    for (int i = 0; i < 2; i++) {
        send(&small, 1000 + i * 5, "pause", format, 10 * MIB, 10 * MIB);
        send(&large, 1000 + i * 5, "pause", format, 80 * MIB, 80 * MIB);
    }
    assert_string_equal(story_until(&small, 2000), "");
    assert_string_equal(story_until(&large, 2000), "+heap_full");
}

TEST(a_verdict_takes_the_place_of_a_long_pause_and_a_stall_is_counted_once)
{
    SCENE(scene);
    const char *why = "'why':{'verdict':'blocked_io','text':'It was blocked; log less.','cure':'log less'}";
    send(&scene, 0, "stall", "'what':'pause','elapsed_ns':1000000000,%s", why);
    assert_string_equal(scene.story, "+blocked_io");
    pause_with(&scene, 0, 1500, why);
    assert_string_equal(story_until(&scene, 20000), "+blocked_io-blocked_io");
    assert_contains(scene.json, "\"cost_ns\":1500000000,");
    assert_contains(scene.json, "It was blocked.\",\"cure\":\"log less\"");
}

TEST(a_stall_gives_way_to_what_its_pause_turns_out_to_be)
{
    SCENE(scene);
    for (int i = 0; i < 2; i++) {
        send(&scene, i * 6000, "stall", "'what':'pause','elapsed_ns':1000000000");
        story_until(&scene, i * 6000 + 3000);
        pause_with(&scene, i * 6000, 4000, "'kind':'full','cause':'System.gc()'");
    }
    assert_string_equal(story_until(&scene, 10000),
                        "+long_pause+explicit_gc-long_pause+long_pause-long_pause");
    assert_contains(scene.json, "\"ended_by\":\"explicit_gc\"");
}

TEST(a_stall_that_is_soon_explained_is_no_long_pause)
{
    SCENE(scene);
    send(&scene, 0, "stall", "'what':'pause','elapsed_ns':400000000,'why':{'verdict':'gc_work'}");
    send(&scene, 0, "stall", "'what':'pause','elapsed_ns':800000000,'why':{'verdict':'suspended'}");
    assert_string_equal(story_until(&scene, 1600), "+suspended");
}

TEST(a_starved_request_does_not_make_its_starvation_flicker)
{
    SCENE(scene);
    send(&scene, 0, "stall", "'what':'pause','elapsed_ns':1000000000,'why':{'verdict':'cpu_contended'}");
    pause_with(&scene, 0, 1400,
               "'kind':'full','cause':'System.gc()','why':{'verdict':'cpu_contended',"
               "'parts_ns':{'cpu_contended':1100000000,'gc_work':300000000}}");
    assert_string_equal(story_until(&scene, 2000), "+cpu_contended+explicit_gc");
}

TEST(a_crowd_behind_a_holder_that_lost_its_cpu_is_no_finding)
{
    SCENE(scene);
    for (int i = 0; i < 60; i++)
        waits(&scene, i * 1000, 8000, 450, 80, 60, HOLDER);
    assert_string_equal(story_until(&scene, 60000), "");
}

TEST(a_lock_that_keeps_threads_waiting_is_one)
{
    SCENE(hot);
    SCENE(asleep);
    SCENE(queue);
    SCENE(paused);
    for (int i = 0; i < 4; i++) {
        waits(&hot, i * 1000, 3000, 20, 900, 4, HOLDER);
        waits(&queue, i * 1000, 28000, 900, 30, 30, HOLDER);
    }
    waits(&asleep, 0, 9000, 300, 40, 40, SLEEPER);
    pause_with(&paused, 100, 190, "'kind':'young'");
    waits(&paused, 0, 220, 220, 1, 1, HOLDER);
    assert_string_equal(story_until(&hot, 30000), "+lock_contention-lock_contention");
    assert_contains(hot.json, "held by \\\"loader\\\" in Prices.load:88");
    assert_string_equal(story_until(&asleep, 1000), "+lock_contention");
    assert_string_equal(story_until(&queue, 4000), "+lock_contention");
    assert_string_equal(story_until(&paused, 1000), "");
}

static const char *story_of_starved_pool(struct scene *scene, int64_t waited_ms, const char *method)
{
    for (int i = 0; i < 2; i++)
        waits(scene, i * 1000, waited_ms, 10, 200, 2, "'taken_in':'shop.Prices.load'," SLEEPER);
    send(scene, 0, "stall",
         "'what':'thread_pool','elapsed_ns':2000000000,'waiters':14,"
         "'threads':[{'tid':2,'blocked_in':'futex','stack':['%s']}]",
         method);
    return story_until(scene, 5000);
}

TEST(a_lock_that_starves_a_small_thread_pool_is_the_finding)
{
    SCENE(behind);
    SCENE(elsewhere);
    SCENE(seldom);
    assert_string_equal(story_of_starved_pool(&behind, 900, "shop.Prices.load"), "+lock_contention");
    assert_contains(behind.json, "1.80s in all over 2.00s");
    assert_string_equal(story_of_starved_pool(&elsewhere, 900, "shop.Mail.send"), "+thread_pool_starved");
    assert_string_equal(story_of_starved_pool(&seldom, 100, "shop.Prices.load"), "+thread_pool_starved");
}

TEST(each_kind_of_wait_has_its_finding)
{
    const char *const cases[][2] = {{"'kind':'pool'", "+pool_exhausted"},
                                    {"'kind':'queue'", "+pool_exhausted"},
                                    {"'kind':'queue','logging':true", "+logging_contention"},
                                    {"'kind':'class_init'," SLEEPER, "+class_init"},
                                    {"'kind':'class_init'", ""},
                                    {"'idle':true", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCENE(scene);
        waits(&scene, 0, 600, 300, 2, 2, cases[i][0]);
        assert_string_equal(story_until(&scene, 1000), cases[i][1]);
    }
}

TEST(an_initializer_is_one_finding_though_only_its_stall_names_it)
{
    SCENE(scene);
    const char *both = "'kind':'class_init','taken_in':'shop.Cart.add'";
    send(&scene, 0, "stall", "'what':'lock','lock':'shop.Rates','elapsed_ns':1000000000,%s," SLEEPER, both);
    send(&scene, 0, "lock",
         "'lock_id':'1','lock':'[I','span_ns':1200000000,'total_ns':4800000000,'max_ns':1200000000,'waits':4,"
         "'waiters':4,%s",
         both);
    assert_string_equal(story_until(&scene, 2000), "+class_init");
}

TEST(a_deadlock_is_one_finding_for_all_behind_it_and_never_ends)
{
    SCENE(scene);
    const char *format = "'what':'lock','lock':'A','elapsed_ns':%" PRId64
                         ",'waiter':{'tid':%d},'holder':{'tid':%d,'waits_for':'A'}%s";
    for (int64_t ms = 1000; ms < 9000; ms *= 2) {
        send(&scene, 0, "stall", format, ms * MS, 3, 1, "");
        send(&scene, 0, "stall", format, ms * MS, 1, 2, ",'deadlock':[{'tid':1},{'tid':2}]");
        send(&scene, 0, "stall", format, ms * MS, 2, 1, ",'deadlock':[{'tid':2},{'tid':1}]");
    }
    assert_string_equal(story_until(&scene, 9000000), "+deadlock");
    send(&scene, 9000000, "detach", "'reason':'exited','signal':9");
    assert_string_equal(story_until(&scene, 9000000), "+deadlock+killed-deadlock-killed");
}

TEST(lasting_evidence_opens_its_finding_and_a_tenth_of_it_does_not)
{
    const struct {
        const char *type, *format, *story;
        int64_t ms;
    } cases[] = {
        {"throttle", "'span_ns':1000000000,'throttled_ns':%" PRId64, "+cpu_throttled", 400},
        {"handshake", "'count':90,'span_ns':1000000000,'total_ns':%" PRId64, "+vm_operations", 900},
        {"alloc_stall", "'total_ns':%" PRId64, "+allocation_stalls", 150},
        {"cycle", "'total_ns':900000000,'process_cpu_ns':1500000000,'cpu_ns':%" PRId64, "+busy_collector",
         800},
        {"stall", "'what':'carriers','elapsed_ns':%" PRId64, "+carriers_pinned", 900},
        {"pause", "'why':{'verdict':'cpu_contended'},'total_ns':%" PRId64, "+cpu_contended", 300},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCENE(much);
        SCENE(little);
        for (int second = 0; second < 30; second++) {
            send(&much, second * 1000, cases[i].type, cases[i].format, cases[i].ms * MS);
            send(&little, second * 1000, cases[i].type, cases[i].format, cases[i].ms * MS / 10);
        }
        assert_string_equal(story_until(&much, 30000), cases[i].story);
        assert_string_equal(story_until(&little, 30000), "");
    }
}

static void send_random(struct scene *scene, uint64_t seed, int64_t at_ms)
{
    static const char *const pauses[] = {"'cause':'System.gc()'", "'cause':'G1 Humongous Allocation'",
                                         "'kind':'vm','op':'ThreadDump'", "'why':{'verdict':'cpu_contended'}",
                                         "'why':{'verdict':'blocked_io'}"};
    int64_t ms = 1 << unit_random(&seed) % 10, sort = (int64_t)(unit_random(&seed) % 10);
    if (sort < (int64_t)COUNT_OF(pauses))
        pause_with(scene, at_ms, ms, pauses[sort]);
    else if (sort < 8)
        collection(scene, at_ms, ms, sort == 5 ? "young" : "full", 99, (int64_t)(unit_random(&seed) % 99));
    else if (sort == 8)
        waits(scene, at_ms, 4 * ms, ms, 4, 4, HOLDER);
    else
        send(scene, at_ms, "stall", "'what':'lock','lock':'shop.Cache','elapsed_ns':%" PRId64, ms * MS);
}

static void assert_each_opens_once_and_ends_once(const char *json)
{
    for (const char *id = json; (id = strstr(id, "\"finding_id\":")); id++) {
        char key[80];
        snprintf(key, sizeof(key), "%.*s", (int)(strchr(id, ',') - id), id);
        const char *state = id + strlen(key);
        assert_int_equal(strstr(json, key) == id, text_starts_with(state, ",\"state\":\"open\""));
        assert_int_equal(!strstr(state, key), text_starts_with(state, ",\"state\":\"ended\""));
    }
}

TEST(findings_pair_up_and_are_the_same_live_as_in_a_report)
{
    for (uint64_t round = 1; round <= 30; round++) {
        SCENE(live);
        __attribute__((cleanup(end))) struct scene report;
        begin(&report, false);
        uint64_t seed = round;
        int64_t at_ms = 0;
        for (int i = 0; i < 150; i++) {
            at_ms += 1000 + (unit_random(&seed) % 16 ? 0 : (int64_t)(unit_random(&seed) % 60000));
            engine_advance(live.engine, ORIGIN_US + (at_ms - (int64_t)(unit_random(&seed) % 900)) * 1000);
            uint64_t choice = unit_random(&seed);
            send_random(&live, choice, at_ms);
            send_random(&report, choice, at_ms);
        }
        send(&live, at_ms + 1000, "detach", "'reason':'exited'");
        send(&report, at_ms + 1000, "detach", "'reason':'exited'");
        assert_contains(live.story, "+");
        assert_string_equal(live.json, report.json);
        assert_each_opens_once_and_ends_once(live.json);
    }
}

// The rules about pauses, and the life of any finding, on made-up records.
#include "scene.h"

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

TEST(later_look_gives_a_culprit_its_stack_and_cure)
{
    SCENE(scene);
    pause_with(&scene, 1000, 400, "'why':{'verdict':'slow_to_safepoint','thread':{'tid':1,'name':'sum'}}");
    pause_with(&scene, 2000, 300,
               "'why':{'verdict':'slow_to_safepoint','cure':'a poll',"
               "'thread':{'tid':1,'name':'sum','stack':['shop.Report.total']}}");
    assert_string_equal(story_until(&scene, 60000), "+slow_to_safepoint-slow_to_safepoint");
    const char *last = strstr(scene.json, "\"state\":\"ended\"");
    assert_contains(last, "\"stack\":[\"shop.Report.total\"]");
    assert_contains(last, "\"cure\":\"a poll\"");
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

// The rules about locks and pools, on made-up records.
#include "scene.h"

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

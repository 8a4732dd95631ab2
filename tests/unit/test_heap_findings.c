// The rules about the heap, on made-up records.
#include "scene.h"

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

// Dividing a pause among the verdicts.
#include "unit.h"

#include "model/verdict.h"

#define MS NS_PER_MS

static struct shares divide(struct pause_timeline timeline)
{
    return shares_of_pause(&timeline, &(struct shares){0});
}

static struct spent_time random_time(uint64_t *seed)
{
    struct spent_time spent = {.idle_ns = unit_random(seed) % (50 * MS)};
    for (int verdict = VERDICT_GC_WORK; verdict < VERDICT_COUNT; verdict++) {
        int shift = 34 + unit_random(seed) % 30;
        spent.busy.ns[verdict] = unit_random(seed) % 2 ? unit_random(seed) >> shift : 0;
    }
    return spent;
}

static void assert_sums_to(const struct shares *shares, int64_t total_ns)
{
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        assert_true(shares->ns[verdict] >= 0);
        total_ns -= shares->ns[verdict];
    }
    assert_int_equal(total_ns, 0);
}

TEST(the_parts_always_sum_to_the_whole)
{
    for (uint64_t round = 0, seed = 3; round < 20000; round++) {
        struct pause_timeline timeline = {.total_ns = unit_random(&seed) % NS_PER_S,
                                          .is_collection = round % 2};
        timeline.stopping_ns = unit_random(&seed) % NS_PER_S;
        timeline.late_thread = random_time(&seed);
        timeline.coordinator[0] = random_time(&seed);
        timeline.coordinator[1] = random_time(&seed);
        timeline.workers = random_time(&seed);
        timeline.log_holder_blocked_ns = unit_random(&seed) % (10 * MS);
        struct shares pause = divide(timeline),
                      stall = shares_of_alloc_stall(timeline.total_ns, &timeline.workers,
                                                    timeline.log_holder_blocked_ns);
        assert_sums_to(&pause, timeline.total_ns);
        assert_sums_to(&stall, timeline.total_ns);
    }
}

TEST(waiting_for_workers_is_split_by_their_mean_shares)
{
    struct shares shares = divide((struct pause_timeline){
        .total_ns = 100 * MS,
        .is_collection = true,
        .coordinator[1].idle_ns = 100 * MS,
        .workers.busy.ns = {[VERDICT_GC_WORK] = 100 * MS, [VERDICT_CPU_THROTTLED] = 300 * MS}});
    assert_int_equal(shares.ns[VERDICT_GC_WORK], 25 * MS);
    assert_int_equal(shares.ns[VERDICT_CPU_THROTTLED], 75 * MS);
}

TEST(waiting_for_workers_that_did_nothing_is_unknown)
{
    struct shares shares = divide((struct pause_timeline){.total_ns = 100 * MS,
                                                          .is_collection = true,
                                                          .coordinator[1].idle_ns = 100 * MS,
                                                          .workers.busy.ns[VERDICT_GC_WORK] = MS});
    assert_int_equal(shares.ns[VERDICT_UNKNOWN], 99 * MS);
}

TEST(the_cleanup_in_a_collections_pause_is_not_the_collectors_work)
{
    struct shares shares =
        divide((struct pause_timeline){.total_ns = 300 * MS,
                                       .cleanup_ns = 180 * MS,
                                       .is_collection = true,
                                       .coordinator[1].busy.ns = {[VERDICT_GC_WORK] = 100 * MS,
                                                                  [VERDICT_CPU_CONTENDED] = 100 * MS,
                                                                  [VERDICT_BLOCKED_IO] = 100 * MS}});
    assert_int_equal(shares.ns[VERDICT_VM_WORK], 90 * MS);
    assert_int_equal(shares.ns[VERDICT_GC_WORK], 10 * MS);
}

TEST(a_wait_for_the_log_takes_its_holders_cause)
{
    struct shares shares =
        divide((struct pause_timeline){.total_ns = 100 * MS,
                                       .coordinator[1].busy.ns[VERDICT_LOCK_WAIT] = 100 * MS,
                                       .log_holder_blocked_ns = 90 * MS});
    assert_int_equal(shares.ns[VERDICT_BLOCKED_IO], 90 * MS);
    assert_int_equal(shares.ns[VERDICT_LOCK_WAIT], 10 * MS);
}

TEST(a_late_thread_that_was_throttled_is_not_blamed_for_running)
{
    struct shares shares = divide((struct pause_timeline){
        .total_ns = 100 * MS,
        .stopping_ns = 100 * MS,
        .coordinator[0].idle_ns = 100 * MS,
        .late_thread.busy.ns = {[VERDICT_GC_WORK] = 10 * MS, [VERDICT_CPU_THROTTLED] = 90 * MS}});
    assert_int_equal(shares.ns[VERDICT_SLOW_TO_SAFEPOINT], 10 * MS);
    assert_int_equal(shares_largest(&shares), VERDICT_CPU_THROTTLED);
}

TEST(a_long_stop_with_nobody_seen_to_be_late_is_unknown)
{
    struct shares shares = divide((struct pause_timeline){
        .total_ns = 100 * MS, .stopping_ns = 100 * MS, .coordinator[0].idle_ns = 100 * MS});
    assert_int_equal(shares_largest(&shares), VERDICT_UNKNOWN);
}

// Percentiles and buckets.
#include "unit.h"

#include "model/histogram.h"

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

TEST(percentiles_are_within_one_percent_of_sorting)
{
    static const int per_thousands[] = {500, 990, 999, 1000};
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        int64_t values[2000], count = 1 + unit_random(&seed) % COUNT_OF(values);
        struct histogram histogram = {0};
        for (int i = 0; i < count; i++) {
            int shift = 20 + unit_random(&seed) % 44;
            values[i] = unit_random(&seed) >> shift;
            histogram_add(&histogram, values[i]);
        }
        qsort(values, count, sizeof(values[0]), ascending);
        for (size_t i = 0; i < COUNT_OF(per_thousands); i++) {
            int64_t exact = values[(count * per_thousands[i] + 999) / 1000 - 1];
            int64_t slack = per_thousands[i] == 1000 ? 0 : exact / 100 + 1;
            assert_true(llabs(histogram_percentile(&histogram, per_thousands[i]).value - exact) <= slack);
        }
        histogram_clear(&histogram);
    }
}

TEST(a_power_of_two_is_the_top_of_its_bucket)
{
    AUTO_ARENA struct arena arena = {0};
    struct histogram histogram = {0};
    histogram_add(&histogram, 513);
    histogram_add(&histogram, 1024);
    histogram_add(&histogram, 1025);
    histogram_add(&histogram, (INT64_C(1) << 32) + 1);
    bucket_list buckets = histogram_buckets(&histogram, &arena);
    assert_int_equal(buckets.count, 3);
    assert_int_equal(buckets.items[0].le_ns.value, 1024);
    assert_int_equal(buckets.items[0].count.value, 2);
    assert_int_equal(buckets.items[1].le_ns.value, 2048);
    assert_int_equal(buckets.items[2].le_ns.value, INT64_C(1) << 33);
    histogram_clear(&histogram);
}

TEST(an_empty_histogram_has_no_percentiles)
{
    assert_false(histogram_percentile(&(struct histogram){0}, 500).known);
}

TEST(absurd_durations_do_not_overflow)
{
    struct histogram histogram = {0};
    histogram_add(&histogram, INT64_MAX);
    histogram_add(&histogram, INT64_MAX);
    assert_int_equal(histogram.total_ns, INT64_MAX);
    assert_int_equal(histogram_percentile(&histogram, 500).value, INT64_MAX);
    histogram_clear(&histogram);
}

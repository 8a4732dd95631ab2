// Times as people type them.
#include <time.h>

#include "unit.h"
#include "util/arena.h"
#include "util/timestamp.h"
#include "util/typed_time.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define NOW "2026-12-26T12:00:00Z"
#define SECOND_US INT64_C(1000000)

static int64_t us_of(const char *stamp)
{
    int64_t time_us;
    assert_true(timestamp_parse(stamp, &time_us));
    return time_us;
}

static const char *parse_between(const char *text, const char *from, const char *to, struct typed_time *time)
{
    AUTO_ARENA struct arena arena = {0};
    const char *zone = arena_text(&arena, getenv("TZ"));
    setenv("TZ", BERLIN, true);
    tzset();
    const char *problem =
        typed_time_parse(text, us_of(NOW), (struct time_span){us_of(from), us_of(to)}, time);
    zone ? setenv("TZ", zone, true) : unsetenv("TZ");
    tzset();
    return problem;
}

static void assert_means(const char *text, const char *stamp, int64_t length_us)
{
    struct typed_time time = {0};
    const char *problem = parse_between(text, "2026-12-20T22:30:00Z", "2026-12-21T04:00:00Z", &time);
    if (problem)
        fail_msg("\"%s\" %s", text, problem);
    assert_string_equal(timestamp_format(time.from_us).text, timestamp_format(us_of(stamp)).text);
    assert_int_equal(time.length_us, length_us);
}

static void assert_refused(const char *text, const char *words)
{
    struct typed_time time;
    const char *problem = parse_between(text, "2026-12-20T00:00:00Z", "2026-12-23T00:00:00Z", &time);
    if (!problem || !strstr(problem, words))
        fail_msg("\"%s\" gave %s", text, problem ? problem : "a time");
}

TEST(a_minute_can_be_spelled_in_many_ways)
{
    static const char *const spellings[] = {"2026-12-26 03:12",        "2026-12-26T03:12",
                                            "2026-12-26t03:12",        " 2026-12-26  3:12\r\n",
                                            "2026/12/26 03:12",        "26 Dec 2026 03:12",
                                            "dec 26, 2026 3:12 AM",    "2026-12-26 02:12z",
                                            "2026-12-26 02:12 UTC",    "2026-12-26T07:42+05:30",
                                            "2026-12-25 21:12 -0500",  "Today 03:12",
                                            "2026-12-26 04:12 GMT+02", "9h 48m ago",
                                            "588 Minutes AGO"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_means(spellings[i], "2026-12-26T02:12:00Z", 60 * SECOND_US);
}

TEST(a_time_lasts_as_long_as_its_last_digit)
{
    assert_means("2026-12-26", "2026-12-25T23:00:00Z", 86400 * SECOND_US);
    assert_means("2026-07-01 03:12:05", "2026-07-01T01:12:05Z", SECOND_US);
    assert_means("2026-12-26 03:12:05,12", "2026-12-26T02:12:05.12Z", 10000);
    assert_means("2026-12-26T03:12:05.123456789Z", "2026-12-26T03:12:05.123456Z", 1);
    assert_means("@1798254725", "2026-12-26T03:12:05Z", SECOND_US);
    assert_means("@1798254725.5", "2026-12-26T03:12:05.5Z", 100000);
    assert_means("yesterday 11:30 pm", "2026-12-25T22:30:00Z", 60 * SECOND_US);
}

TEST(a_time_of_day_takes_its_date_from_the_recordings)
{
    assert_means("03:12:05.120", "2026-12-21T02:12:05.120Z", 1000);
    assert_means("23:50", "2026-12-20T22:50:00Z", 60 * SECOND_US);
    assert_means("23:00", "2026-12-20T22:00:00Z", 60 * SECOND_US);
    assert_means("06:00", "2026-12-21T05:00:00Z", 60 * SECOND_US);
    assert_means("03:12Z", "2026-12-21T03:12:00Z", 60 * SECOND_US);
    assert_true(typed_time_lacks_date("03:12"));
    assert_false(typed_time_lacks_date("2026-12-26 03:12"));
}

TEST(an_ambiguous_or_impossible_time_says_why)
{
    assert_refused("03:12", "more than once");
    assert_refused("01/02/2026 03:12", "day and the month");
    assert_refused("2026-10-25 02:30", "happened twice");
    assert_refused("2026-03-29 02:30", "never happened");
    assert_refused("2026-12-26 03:12 IST", "offset");
    assert_refused("1798254725", "put @ before");
    assert_refused("@1798254725000", "not milliseconds");
    assert_refused("2026-02-30", "does not have");
    assert_refused("10 ago", "no unit");
    assert_refused("9999999w ago", "before 1970");
    static const char *const nonsense[] = {"",  "soon", "25:00",         "2026-13-01",
                                           "@", "ago",  "2026-12-26 03", "03:12:"};
    for (size_t i = 0; i < COUNT_OF(nonsense); i++)
        assert_refused(nonsense[i], "is not a time");
}

TEST(any_moment_that_a_record_prints_is_read_back)
{
    unsigned seed = 1;
    for (int i = 0; i < 1000; i++) {
        struct timestamp stamp = timestamp_format(rand_r(&seed) * SECOND_US + rand_r(&seed) % SECOND_US);
        assert_means(stamp.text, stamp.text, 1);
    }
}

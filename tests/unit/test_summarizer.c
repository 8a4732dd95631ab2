// From records to summaries.
#include "unit.h"

#include "model/summarizer.h"

static void add(void *summarizer, const struct record *record)
{
    summarizer_add(summarizer, record);
}

static char *through_summarizer(const char *const records[])
{
    struct output output;
    struct summarizer *summarizer = summarizer_new(output_begin(&output, json_format_new()), false);
    for (; *records; records++)
        unit_send(&(struct record_sink){add, summarizer}, *records);
    summarizer_finish(summarizer);
    return output_end(&output);
}

#define THROUGH_LEDGER(...) through_summarizer((const char *[]){__VA_ARGS__, NULL})

TEST(a_reused_pid_starts_from_nothing)
{
    AUTO_FREE char *json =
        THROUGH_LEDGER("'type':'attach','pid':7", "'type':'pause','pid':7,'total_ns':100",
                       "'type':'detach','pid':7,'traced_ns':1000", "'type':'attach','pid':7",
                       "'type':'pause','pid':7,'total_ns':5", "'type':'detach','pid':7,'traced_ns':2000");
    assert_contains(json, "\"traced_ns\":1000,\"pauses\":1,\"total_ns\":100,");
    assert_contains(json, "\"traced_ns\":2000,\"pauses\":1,\"total_ns\":5,");
}

TEST(one_pid_on_two_hosts_is_two_processes)
{
    AUTO_FREE char *json = THROUGH_LEDGER("'type':'pause','pid':7,'total_ns':100",
                                          "'type':'pause','pid':7,'total_ns':5,'host':'other'");
    assert_contains(json, "\"pauses\":1,\"total_ns\":100,");
    assert_contains(json, "\"pauses\":1,\"total_ns\":5,");
}

TEST(a_recorded_summary_stands_for_thinned_pauses)
{
    AUTO_FREE char *json = THROUGH_LEDGER("'type':'attach','pid':7", "'type':'summary','pid':7,'pauses':9",
                                          "'type':'detach','pid':7");
    assert_contains(json, "\"pauses\":9");
    assert_null(strstr(json, "\"pauses\":0"));
}

TEST(a_native_process_has_no_pause_count)
{
    AUTO_FREE char *json = THROUGH_LEDGER("'type':'attach','pid':7,'runtime':'native'");
    assert_contains(json, "\"type\":\"summary\"");
    assert_null(strstr(json, "\"pauses\""));
}

TEST(stepping_the_wall_clock_changes_no_duration)
{
    AUTO_FREE char *json = THROUGH_LEDGER(
        "'type':'attach','pid':7", "'type':'detach','pid':7,'traced_ns':5000,'time':'2001-01-01T00:00:00Z'");
    assert_contains(json, "\"traced_ns\":5000,\"pauses\":0");
}

TEST(each_interval_stands_alone)
{
    struct output output;
    struct summarizer *summarizer = summarizer_new(output_begin(&output, json_format_new()), true);
    struct record_sink sink = {add, summarizer};
    unit_send(&sink, "'type':'pause','pid':7,'total_ns':100");
    summarizer_close_interval(summarizer, "h", 7, 1000, 0);
    unit_send(&sink, "'type':'pause','pid':7,'total_ns':5");
    unit_send(&sink, "'type':'detach','pid':7,'traced_ns':1300");
    summarizer_finish(summarizer);
    AUTO_FREE char *json = output_end(&output);
    assert_contains(json, "\"traced_ns\":1000,\"pauses\":1,\"total_ns\":100,");
    assert_contains(json, "\"traced_ns\":300,\"pauses\":1,\"total_ns\":5,");
    assert_contains(json, "\"traced_ns\":1300,\"pauses\":2,\"total_ns\":105,");
}

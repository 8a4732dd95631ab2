// From recordings to histories, and from those to the fleet.
#include "unit.h"

#include "model/fleet.h"
#include "model/replay.h"
#include "util/timestamp.h"

#define AT(second) "'time':'2026-01-02T03:04:" #second "Z'"

struct stages {
    struct fleet *fleet;
    struct record_sink output;
};

static void to_replay(void *replay, const struct record *record)
{
    replay_add(replay, record);
}

static void to_fleet(void *context, const struct record *record)
{
    struct stages *stages = context;
    fleet_add(stages->fleet, record);
    record_send(&stages->output, record);
}

static char *report(struct window window, const char *const records[])
{
    struct output output;
    struct stages stages = {fleet_new(), output_begin(&output, json_format_new())};
    struct replay *replay = replay_new(window, (struct record_sink){to_fleet, &stages});
    for (; *records; records++)
        unit_send(&(struct record_sink){to_replay, replay}, *records);
    replay_finish(replay);
    fleet_finish(stages.fleet, &stages.output);
    return output_end(&output);
}

#define REPORT(window, ...) report(window, (const char *[]){__VA_ARGS__, NULL})

static struct window seconds(int since, int until)
{
    int64_t minute_us;
    timestamp_parse("2026-01-02T03:04:00Z", &minute_us);
    return (struct window){minute_us + since * INT64_C(1000000), minute_us + until * INT64_C(1000000)};
}

TEST(a_pause_that_spans_the_window_is_in_it)
{
    AUTO_FREE char *json = REPORT(seconds(20, 21), "'type':'attach','pid':7," AT(00),
                                  "'type':'pause','pid':7,'total_ns':1000," AT(05),
                                  "'type':'pause','pid':7,'total_ns':30000000000," AT(10));
    assert_contains(json, "\"traced_ns\":30000000000,\"pauses\":1,\"total_ns\":30000000000,");
}

TEST(a_process_outside_the_window_is_left_out_and_a_quiet_one_is_not)
{
    AUTO_FREE char *json =
        REPORT(seconds(20, 30), "'type':'attach','pid':7," AT(00), "'type':'attach','pid':8," AT(00),
               "'type':'detach','pid':7," AT(10), "'type':'detach','pid':8," AT(25));
    assert_null(strstr(json, "\"pid\":7"));
    assert_contains(json, "\"pid\":8,\"traced_ns\":5000000000,\"pauses\":0");
}

TEST(a_killed_trace_is_not_continued_by_the_next)
{
    AUTO_FREE char *json =
        REPORT(WINDOW_ALL, "'type':'start','schema':1," AT(00), "'type':'attach','pid':7," AT(00),
               "'type':'attach','pid':8," AT(00), "'type':'pause','pid':7,'total_ns':100," AT(04),
               "'type':'start','schema':1," AT(30), "'type':'attach','pid':7," AT(30),
               "'type':'pause','pid':7,'total_ns':5," AT(31));
    assert_contains(json, "\"pid\":7,\"traced_ns\":4000000000,\"pauses\":1,\"total_ns\":100,");
    assert_contains(json, "\"pid\":8,\"traced_ns\":4000000000,\"pauses\":0");
    assert_contains(json, "\"pid\":7,\"traced_ns\":1000000000,\"pauses\":1,\"total_ns\":5,");
}

TEST(the_worst_locks_keep_their_hosts_and_stacks)
{
    AUTO_FREE char *json = REPORT(WINDOW_ALL, "'type':'lock','pid':7,'lock_id':'1','waits':1,'total_ns':5",
                                  "'type':'lock','pid':7,'host':'other','lock_id':'1','waits':2,'total_ns':9,"
                                  "'holder':{'stack':['write']}");
    assert_contains(json,
                    "\"worst_locks\":[{\"host\":\"other\",\"pid\":7,\"lock_id\":\"1\",\"waits\":2,"
                    "\"total_ns\":9,\"histogram\":[],\"holder\":{\"stack\":[\"write\"]}},{\"host\":\"h\"");
}

TEST(a_name_that_only_a_pause_has_is_no_service)
{
    AUTO_FREE char *json = REPORT(WINDOW_ALL, "'type':'attach','pid':7,'name':'orders'",
                                  "'type':'pause','pid':7,'name':'damaged','total_ns':5",
                                  "'type':'attach','pid':7,'name':'orders','host':'other'");
    assert_null(strstr(strstr(json, "\"type\":\"service\""), "\"name\":\"damaged\",\"hosts\""));
    assert_contains(json, "\"services\":1,\"processes\":2");
}

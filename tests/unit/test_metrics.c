// From records to a scrape.
#include "unit.h"

#include "format/prometheus.h"

#define ORDERS "{process_name=\"orders\",container_id=\"\",runtime=\"jvm\",workload=\"\""

static void add(void *metrics, const struct record *record)
{
    static const struct collector_traits traits = {"G1",
                                                   PAUSES_YOUNG | PAUSES_MIXED | PAUSES_FULL | PAUSES_CYCLE |
                                                       PAUSES_VM,
                                                   true,
                                                   {"evacuation_failure"}};
    struct record live = *record;
    if (live.type == RECORD_ATTACH) {
        live.attach.traits = &traits;
        live.attach.knows_loggers = true;
    }
    metrics_add(metrics, &live);
}

static void send_fields(struct metrics *metrics, const char *fields)
{
    unit_send(&(struct record_sink){add, metrics}, fields);
}

static void attach(struct metrics *metrics, int pid, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    send_fields(metrics,
                arena_printf(&arena, "'type':'attach','pid':%d,'name':'%s','runtime':'jvm','collector':'G1'",
                             pid, name));
}

static char *scrape(struct metrics *metrics, int64_t now_ns)
{
    AUTO_ARENA struct arena arena = {0};
    struct metrics_snapshot snapshot = metrics_take_snapshot(metrics, now_ns, 0, &arena);
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    prometheus_write(out, &snapshot);
    fclose(out);
    return text;
}

TEST(a_bucket_includes_its_bound_and_sums_are_exact)
{
    struct metrics *metrics = metrics_new(true);
    attach(metrics, 7, "orders");
    send_fields(metrics, "'type':'pause','pid':7,'kind':'full','total_ns':25000");
    send_fields(metrics, "'type':'pause','pid':7,'kind':'full','total_ns':25001");
    send_fields(metrics, "'type':'pause','pid':7,'kind':'full','total_ns':9007199254740993000");
    AUTO_FREE char *text = scrape(metrics, 0);
    assert_contains(text, "pause_seconds_bucket" ORDERS ",kind=\"full\",le=\"0.000025\"} 1\n");
    assert_contains(text, "pause_seconds_bucket" ORDERS ",kind=\"full\",le=\"100\"} 2\n");
    assert_contains(text, "pause_seconds_bucket" ORDERS ",kind=\"full\",le=\"+Inf\"} 3\n");
    assert_contains(text, "pause_seconds_sum" ORDERS ",kind=\"full\"} 9007199254.741043001\n");
    metrics_free(metrics);
}

TEST(twins_are_summed_and_their_gauges_take_the_maximum)
{
    struct metrics *metrics = metrics_new(true);
    attach(metrics, 7, "orders");
    attach(metrics, 8, "orders");
    metrics_note_live_status(metrics, 7, (struct live_status){3 * NS_PER_S, 0, known(NS_PER_S)});
    metrics_note_live_status(metrics, 8, (struct live_status){2 * NS_PER_S, 0, known(5 * NS_PER_S)});
    AUTO_FREE char *both = scrape(metrics, 0);
    assert_contains(both, "pause_in_progress_seconds" ORDERS "} 3\n");
    metrics_forget(metrics, 7, 0);
    metrics_note_live_status(metrics, 8, (struct live_status){0, 0, known(4 * NS_PER_S)});
    AUTO_FREE char *one = scrape(metrics, 0);
    assert_contains(one, "pause_in_progress_seconds" ORDERS "} 0\n");
    assert_contains(one, "gc_cpu_seconds_total" ORDERS "} 6\n");
    assert_null(strstr(one, "pid=\"7\""));
    metrics_free(metrics);
}

TEST(a_service_expires_only_after_its_last_process)
{
    struct metrics *metrics = metrics_new(true);
    attach(metrics, 7, "orders");
    attach(metrics, 8, "orders");
    metrics_forget(metrics, 7, 0);
    metrics_forget(metrics, 8, 5 * METRICS_EXPIRY_NS);
    AUTO_FREE char *lingering = scrape(metrics, 6 * METRICS_EXPIRY_NS - 1);
    assert_contains(lingering, ORDERS);
    AUTO_FREE char *expired = scrape(metrics, 6 * METRICS_EXPIRY_NS);
    assert_null(strstr(expired, ORDERS));
    metrics_free(metrics);
}

TEST(services_past_the_cap_are_summed_and_counted)
{
    AUTO_ARENA struct arena arena = {0};
    struct metrics *metrics = metrics_new(true);
    for (int pid = 1; pid <= METRICS_MAX_SERVICES + 2; pid++) {
        attach(metrics, pid, arena_printf(&arena, "service%d", pid));
        send_fields(metrics, arena_printf(&arena, "'type':'pause','pid':%d,'kind':'vm','total_ns':1", pid));
    }
    assert_int_equal(metrics_take_snapshot(metrics, 0, 0, &arena).services.count, METRICS_MAX_SERVICES + 1);
    AUTO_FREE char *full = scrape(metrics, 0);
    assert_contains(
        full,
        "_count{process_name=\"(others)\",container_id=\"\",runtime=\"\",workload=\"\",kind=\"vm\"} 2\n");
    assert_contains(full, "\ngcpausesnoop_series_overflow_total 2\n");

    metrics_forget(metrics, 1, 0);
    attach(metrics, 1, "orders");
    AUTO_FREE char *replaced = scrape(metrics, 0);
    assert_contains(replaced, "pause_seconds_count" ORDERS);
    assert_null(strstr(replaced, "\"service1\""));
    assert_contains(replaced, "\ngcpausesnoop_series_overflow_total 3\n");
    metrics_free(metrics);
}

TEST(phases_past_the_cap_are_summed_and_counted)
{
    AUTO_ARENA struct arena arena = {0};
    struct metrics *metrics = metrics_new(true);
    attach(metrics, 7, "orders");
    for (int i = 0; i < METRICS_MAX_NAMES + 3; i++)
        send_fields(
            metrics,
            arena_printf(&arena, "'type':'pause','pid':7,'total_ns':1,'phases':[{'name':'%d','ns':1}]", i));
    AUTO_FREE char *text = scrape(metrics, 0);
    assert_contains(text, "gc_phases_total" ORDERS ",phase=\"(others)\"} 3\n");
    assert_contains(text, "\ngcpausesnoop_series_overflow_total 3\n");
    metrics_free(metrics);
}

TEST(what_cannot_be_seen_has_no_series)
{
    struct metrics *metrics = metrics_new(false);
    send_fields(metrics,
                "'type':'attach','pid':7,'name':'orders','runtime':'jvm','collector':'ZGC','missing':["
                "{'feature':'kind','reason':''},{'feature':'alloc_stall','reason':''}]");
    AUTO_FREE char *text = scrape(metrics, 0);
    assert_contains(text, "pause_seconds_count" ORDERS ",kind=\"unknown\"} 0\n");
    const char *const absent[] = {"kind=\"vm\"",
                                  "alloc_stall_seconds_count",
                                  "lock_wait_seconds_count",
                                  "allocated_bytes_total{",
                                  "gc_cpu_seconds_total{",
                                  "cycle_in_progress_seconds{"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_null(strstr(text, absent[i]));
    metrics_free(metrics);
}

TEST(a_lock_wait_is_never_in_too_low_a_bucket)
{
    struct metrics *metrics = metrics_new(true);
    attach(metrics, 7, "orders");
    send_fields(metrics,
                "'type':'lock','pid':7,'lock_id':'1','logging':true,'waits':3,'total_ns':1000000,"
                "'max_ns':900000,'histogram':[{'le_ns':65536,'count':2},{'le_ns':1048576,'count':1}]");
    AUTO_FREE char *text = scrape(metrics, 0);
    assert_contains(text, "logging=\"true\",le=\"0.00005\"} 0\n");
    assert_contains(text, "logging=\"true\",le=\"0.0001\"} 2\n");
    assert_contains(text, "logging=\"true\",le=\"0.001\"} 3\n");
    metrics_free(metrics);
}

// Records to JSON and back.
#include "unit.h"

#include "format/json_read.h"
#include "util/timestamp.h"
#include "util/unicode.h"

static char *as_json(const struct record *record)
{
    struct output output;
    struct record_sink sink = output_begin(&output, json_format_new());
    record_send(&sink, record);
    return output_end(&output);
}

TEST(any_bytes_in_a_name_come_back_as_text)
{
    for (uint64_t round = 0, seed = 2; round < 2000; round++) {
        char name[24] = {0};
        for (size_t i = 0; i < sizeof(name) - 1; i++)
            name[i] = (char)(1 + unit_random(&seed) % 255);
        struct record written = record_of_type(RECORD_PAUSE);
        written.host = written.name = name;
        written.pid = known(1);
        written.time_us = unit_random(&seed) >> 12;
        written.pause.total_ns = known(unit_random(&seed) >> 1);
        AUTO_FREE char *line = as_json(&written);
        for (const char *byte = line; byte[1]; byte++)
            assert_in_range(*byte, ' ', 0x7f);

        AUTO_RECORD struct record read = record_of_type(RECORD_START);
        const char *problem;
        assert_int_equal(json_read_record(line, strlen(line), &read, &problem), JSON_READ_OK);
        assert_string_equal(read.name, unicode_repair(&read.arena, name));
        assert_int_equal(read.time_us, written.time_us);
        assert_int_equal(read.pause.total_ns.value, written.pause.total_ns.value);
        assert_false(read.pause.ttsp_ns.known);
    }
}

TEST(a_wrong_field_is_named)
{
    static const char *const cases[][2] = {
        {"\"pid\":1", "\"total_ns\""},
        {"\"pid\":1,\"total_ns\":-1", "\"total_ns\""},
        {"\"pid\":1,\"total_ns\":1,\"op\":3", "\"op\""},
        {"\"total_ns\":1", "\"pid\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_RECORD struct record record = record_of_type(RECORD_START);
        const char *problem,
            *line = arena_printf(&record.arena,
                                 "{\"type\":\"pause\",\"host\":\"h\",\"time\":\"2026-01-02T03:04:05Z\",%s}",
                                 cases[i][0]);
        assert_int_equal(json_read_record(line, strlen(line), &record, &problem), JSON_READ_INVALID);
        assert_contains(problem, cases[i][1]);
    }
}

TEST(a_type_from_a_later_version_is_no_error)
{
    AUTO_RECORD struct record record = record_of_type(RECORD_START);
    const char *problem, *line = "{\"type\":\"comet\"}";
    assert_int_equal(json_read_record(line, strlen(line), &record, &problem), JSON_READ_UNKNOWN_TYPE);
}

TEST(times_honour_their_zone)
{
    int64_t time_us;
    assert_true(timestamp_parse("1970-01-01T01:00:01.5+01:00", &time_us));
    assert_int_equal(time_us, 1500000);
    assert_string_equal(timestamp_format(time_us).text, "1970-01-01T00:00:01.500000Z");
    assert_false(timestamp_parse("1970-01-01T01:00:01", &time_us));
}

// Runs the unit tests.
#include "unit.h"

#include "format/json_read.h"

static struct arena arena;
static LIST_OF(struct CMUnitTest) tests;

void unit_register(const char *name, CMUnitTestFunction test)
{
    *list_append(&arena, &tests) = (struct CMUnitTest){.name = name, .test_func = test};
}

uint64_t unit_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed ^ *seed >> 32;
}

static void write_to_output(void *context, const struct record *record)
{
    struct output *output = context;
    output->format->write(output->format, output->out, record);
}

struct record_sink output_begin(struct output *output, struct format *format)
{
    *output = (struct output){.format = format};
    output->out = open_memstream(&output->text, &output->size);
    return (struct record_sink){write_to_output, output};
}

char *output_end(struct output *output)
{
    output->format->finish(output->format, output->out);
    fclose(output->out);
    return output->text;
}

void unit_send(const struct record_sink *sink, const char *fields)
{
    AUTO_RECORD struct record record = record_of_type(RECORD_START);
    char *line =
        (char *)arena_printf(&record.arena, "{'host':'h','time':'2026-01-02T03:04:05.000006Z',%s}", fields);
    for (char *quote; (quote = strchr(line, '\''));)
        *quote = '"';
    const char *problem = NULL;
    if (json_read_record(line, strlen(line), &record, &problem) != JSON_READ_OK)
        fail_msg("%s: %s", line, problem);
    record_send(sink, &record);
}

int main(int argc, char *argv[])
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("unit", tests.items, tests.count, NULL, NULL) != 0;
}

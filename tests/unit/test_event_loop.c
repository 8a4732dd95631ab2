// The finding about a blocked event loop, and the pauses of single threads, on made-up records.
#include "unit.h"

#include "findings/engine.h"
#include "util/timestamp.h"

#define ORIGIN_US INT64_C(1800000000000000)
#define BLOCK(elapsed_ms, own_ms, op, function)                                                              \
    "'type':'stall','what':'event_loop','elapsed_ns':" #elapsed_ms "000000," op                              \
    "'why':{'verdict':'unknown','parts_ns':{'unknown':" #own_ms "000000}},'threads':[{'tid':7,'stack':["     \
    "'readSync (node:fs)','load (/app/node_modules/db/index.js:3)','" function " (/app/server.js:12)']}]"

struct step {
    int64_t at_ms;
    const char *fields;
};

static void note_finding(void *context, const struct record *record)
{
    if (record->type == RECORD_FINDING && !record->finding.is_update &&
        !text_equals(record->finding.state, FINDING_ENDED))
        fprintf(context, "%s: %s\n", record->finding.state, record->finding.text);
}

static void to_engine(void *engine, const struct record *record)
{
    engine_add(engine, record);
}

static void assert_findings(const struct step *steps, const char *expected)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct engine *engine = engine_new((optional){0}, true, (struct record_sink){note_finding, out});
    for (; steps->fields; steps++)
        unit_send(&(struct record_sink){to_engine, engine},
                  arena_printf(&arena, "'pid':7,'time':'%s',%s",
                               timestamp_format(ORIGIN_US + steps->at_ms * 1000).text, steps->fields));
    engine_finish(engine);
    fclose(out);
    assert_string_equal(text, expected);
}

#define STEPS(...) ((const struct step[]){__VA_ARGS__, {0}})

TEST(blocks_add_up_for_each_function_of_the_program)
{
    assert_findings(
        STEPS({0, BLOCK(200, 200, "", "report")}, {1000, BLOCK(300, 300, "'op':'readSync',", "save")},
              {2000, BLOCK(250, 250, "", "report")}),
        "open: The event loop was blocked for at least 200ms in report (/app/server.js:12).\n"
        "open: The event loop was blocked for at least 300ms, by readSync in save (/app/server.js:12).\n"
        "ongoing: The event loop was blocked 2 times in 2.25s, for at least 450ms in all, the latest in "
        "report "
        "(/app/server.js:12).\n");
}

TEST(one_block_is_one_finding_whatever_it_passes_through)
{
    assert_findings(STEPS({0, BLOCK(200, 200, "", "report")}, {0, BLOCK(400, 400, "", "save")}),
                    "open: The event loop was blocked for at least 200ms in report (/app/server.js:12).\n"
                    "ongoing: The event loop was blocked for at least 400ms in save (/app/server.js:12).\n");
}

TEST(only_the_programs_own_time_after_start_up_blocks_a_loop)
{
    assert_findings(
        STEPS({0, BLOCK(5000, 5000, "'op':'start-up',", "main")}, {6000, BLOCK(3000, 199, "", "report")}),
        "");
}

TEST(a_long_pause_of_one_thread_is_no_finding)
{
    assert_findings(STEPS({0, "'type':'pause','total_ns':900000000,'kind':'full','thread':{'tid':8}"}), "");
    assert_findings(STEPS({0, "'type':'pause','total_ns':900000000,'kind':'full'"}),
                    "open: One long pause of 900ms (full).\n");
}

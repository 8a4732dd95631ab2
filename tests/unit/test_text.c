// Text for a terminal.
#include "unit.h"

#include "util/units.h"

static char *as_text(const char *fields)
{
    struct output output;
    struct record_sink sink = output_begin(&output, text_format_new((struct text_style){0}));
    unit_send(&sink, fields);
    return output_end(&output);
}

TEST(durations_have_three_digits)
{
    assert_string_equal(units_duration(known(999)).text, "999ns");
    assert_string_equal(units_duration(known(41049)).text, "41.0us");
    assert_string_equal(units_duration(known(999600)).text, "1.00ms");
    assert_string_equal(units_duration(known(6500000000)).text, "6.50s");
    assert_string_equal(units_duration((optional){0}).text, "-");
}

TEST(control_characters_never_reach_the_terminal)
{
    AUTO_FREE char *text = as_text("'type':'summary','pid':1,'name':'a\\u001b[2J\\u009b\\u202e\\n'");
    assert_contains(text, "a\\x1b[2J\\u009b\\u202e\\x0a");
    assert_null(strchr(text, '\033'));
}

TEST(a_long_class_loses_its_package_first)
{
    AUTO_FREE char *text = as_text("'type':'pause','pid':1,'name':'org.example.orders.Service','total_ns':5");
    assert_contains(text, " 1 Service ");
}

TEST(a_lone_long_pause_gets_a_star)
{
    AUTO_FREE char *text = as_text("'type':'summary','pid':1,'pauses':1001,"
                                   "'histogram':[{'le_ns':1024,'count':1000},{'le_ns':4096,'count':1}]");
    assert_contains(text, "1.02us -> 2.05us : 0        | ");
    assert_contains(text, "2.05us -> 4.10us : 1        |* ");
}

// Writes records for a terminal: a line per event, then the summaries.
#include <inttypes.h>

#include "format/format.h"
#include "format/text_parts.h"
#include "format/text_summary.h"

#define DETAIL_INDENT 13

struct text_format {
    struct format format;
    struct text_style style;
    bool columns_named;
    bool saw_a_process;
    int64_t lost_events;
    struct overview overview;
};

// Returns the column reached.
static int begin_line(FILE *out, const struct record *record)
{
    int column = fprintf(out, "%s ", units_time_of_day(record->time_us).text);
    text_print_process(out, record, TEXT_NAME_WIDTH);
    return column + 8 + TEXT_NAME_WIDTH + 1;
}

static void print_start(const struct text_format *text, FILE *out, const struct record *record)
{
    fputs(text->style.live ? "Tracing pauses on " : "Recorded on ", out);
    unicode_print(out, record->host);
    fputs(text->style.live ? ". Ctrl-C to end.\n" : ".\n", out);
}

static void print_attach(FILE *out, const struct record *record)
{
    begin_line(out, record);
    fputs("attached: ", out);
    text_print_runtime(out, &record->attach);
    fputc('\n', out);
    text_print_missing(out, &record->attach, DETAIL_INDENT);
}

static void print_skip(FILE *out, const struct record *record)
{
    int column = begin_line(out, record);
    column += fprintf(out, "skipped: ");
    text_print_wrapped(out, record->skip.reason, column, DETAIL_INDENT);
}

static void print_length(const struct text_format *text, FILE *out, optional ns)
{
    const char *colour = ns.value >= NS_PER_S          ? "\033[1;31m"
                         : ns.value >= 100 * NS_PER_MS ? "\033[33m"
                                                       : NULL;
    bool coloured = colour && text->style.colour;
    fprintf(out, "%s%6s%s ", coloured ? colour : "", units_duration(ns).text, coloured ? "\033[0m" : "");
}

static void print_pause(struct text_format *text, FILE *out, const struct record *record)
{
    if (!text->columns_named)
        fprintf(out, "\n%-12s %7s %-*s %6s %6s  %s\n", "TIME", "PID", TEXT_NAME_WIDTH, "NAME", "PAUSE",
                "TTSP", "WHAT");
    text->columns_named = true;
    begin_line(out, record);
    print_length(text, out, record->pause.total_ns);
    fprintf(out, "%6s  ", units_duration(record->pause.ttsp_ns).text);
    unicode_print(out, record->pause.op ? record->pause.op : "-");
    fputc('\n', out);
}

static void print_lost(struct text_format *text, FILE *out, const struct record *record)
{
    text->lost_events = add_saturating(text->lost_events, record->lost.count.value);
    begin_line(out, record);
    fprintf(out, "LOST %" PRId64 " ", record->lost.count.value);
    unicode_print(out, record->lost.what ? record->lost.what : "events");
    fputc('\n', out);
}

static void print_detach(FILE *out, const struct record *record)
{
    if (!record->detach.reason || text_equals(record->detach.reason, DETACH_TRACING_ENDED))
        return;
    fputs("  Detached: ", out);
    unicode_print(out, record->detach.reason);
    fputs(".\n", out);
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    struct text_format *text = (struct text_format *)format;
    text->saw_a_process |= record->pid.known;
    switch (record->type) {
    case RECORD_START:
        print_start(text, out, record);
        break;
    case RECORD_ATTACH:
        print_attach(out, record);
        break;
    case RECORD_SKIP:
        print_skip(out, record);
        break;
    case RECORD_PAUSE:
        print_pause(text, out, record);
        break;
    case RECORD_LOST:
        print_lost(text, out, record);
        break;
    case RECORD_SUMMARY:
        overview_add(&text->overview, record);
        // fall through
    case RECORD_INTERVAL:
        text_print_summary(out, record);
        text->columns_named = false;
        break;
    case RECORD_DETACH:
        print_detach(out, record);
        break;
    case RECORD_TYPE_COUNT:
        break;
    }
}

static void finish(struct format *format, FILE *out)
{
    struct text_format *text = (struct text_format *)format;
    overview_finish(&text->overview, out);
    if (text->lost_events)
        fprintf(out, "\n%" PRId64 " event%s lost.\n", text->lost_events, units_plural(text->lost_events));
    else
        fputs(text->saw_a_process ? "\nNo events lost.\n" : "\nNo process was traced.\n", out);
    free(text);
}

struct format *text_format_new(struct text_style style)
{
    struct text_format *text = allocate_zeroed(sizeof(*text));
    text->format = (struct format){write_record, finish};
    text->style = style;
    return &text->format;
}

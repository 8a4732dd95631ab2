// Writes records for a terminal: a line per event, then the summaries.
#include <inttypes.h>

#include "format/format.h"
#include "format/text_events.h"
#include "format/text_fleet.h"
#include "format/text_locks.h"
#include "format/text_parts.h"
#include "format/text_stalls.h"
#include "format/text_summary.h"

struct text_format {
    struct format format;
    struct text_style style;
    bool columns_named;
    bool saw_a_process;
    int64_t starts;
    int64_t services;
    int64_t lost_events;
    struct overview overview;
};

static void print_start(const struct text_format *text, FILE *out, const struct record *record)
{
    fputs(text->style.live ? "Tracing pauses and locks on " : "Recorded on ", out);
    unicode_print(out, record->host);
    fputs(text->style.live ? ". Ctrl-C to end.\n" : ".\n", out);
}

static void print_attach(FILE *out, const struct record *record)
{
    text_begin_line(out, record);
    fputs("attached: ", out);
    text_print_runtime(out, &record->attach);
    fputc('\n', out);
    text_print_missing(out, &record->attach, TEXT_DETAIL_INDENT);
}

static void print_skip(FILE *out, const struct record *record)
{
    int column = text_begin_line(out, record);
    column += fprintf(out, "skipped: ");
    text_print_wrapped(out, record->skip.reason, column, TEXT_DETAIL_INDENT);
}

static void name_columns(struct text_format *text, FILE *out)
{
    if (!text->columns_named)
        text_print_event_columns(out);
    text->columns_named = true;
}

static void print_lost(struct text_format *text, FILE *out, const struct record *record)
{
    text_begin_line(out, record);
    if (text_equals(record->lost.what, LOST_STACKS)) {
        fprintf(out, "took %" PRId64 " fewer stacks to stay cheap; totals are still right\n",
                record->lost.count.value);
        return;
    }
    text->lost_events = add_saturating(text->lost_events, record->lost.count.value);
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

static bool deserves_lock_line(const struct text_format *text, const struct record *record)
{
    const struct lock *lock = &record->lock;
    return !text->style.quiet && record_is_contention(record) &&
           (lock->max_ns.known ? lock->max_ns : lock->total_ns).value >= text->style.min_ns;
}

static void print_caveats(FILE *out, const struct summary *summary)
{
    if (summary->unfinished_pauses.known || summary->in_window_ns.known || summary->locks_are_estimated.value)
        fputc('\n', out);
    if (summary->unfinished_pauses.known)
        fputs("  The last pause was UNFINISHED, and is counted up to the end.\n", out);
    if (summary->in_window_ns.known)
        fprintf(out, "  Pauses are counted whole; %s of them fell inside the window.\n",
                units_duration(summary->in_window_ns).text);
    if (summary->locks_are_estimated.value)
        fputs("  Lock figures are estimates, from records that cover a different span of time.\n", out);
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    struct text_format *text = (struct text_format *)format;
    text->saw_a_process |= record->pid.known;
    switch (record->type) {
    case RECORD_START:
        text->starts++;
        print_start(text, out, record);
        break;
    case RECORD_ATTACH:
        print_attach(out, record);
        break;
    case RECORD_SKIP:
        print_skip(out, record);
        break;
    case RECORD_PAUSE:
    case RECORD_CYCLE:
    case RECORD_ALLOC_STALL:
        name_columns(text, out);
        text_print_event(out, record, &text->style);
        break;
    case RECORD_LOCK:
        if (deserves_lock_line(text, record))
            text_print_lock_line(out, record);
        break;
    case RECORD_STALL:
        name_columns(text, out);
        text_print_stall(out, record);
        break;
    case RECORD_LOST:
        print_lost(text, out, record);
        break;
    case RECORD_SUMMARY:
        overview_add(&text->overview, record);
        // fall through
    case RECORD_INTERVAL:
        text_print_summary(out, record, text->starts > 1);
        print_caveats(out, &record->summary);
        text->columns_named = false;
        break;
    case RECORD_DETACH:
        print_detach(out, record);
        break;
    case RECORD_SERVICE:
        text_print_service(out, record, text->services++);
        break;
    case RECORD_FLEET:
        overview_clear(&text->overview); // the services' table has taken its place
        text_print_fleet(out, record);
        break;
    default:
        break;
    }
}

static void finish(struct format *format, FILE *out)
{
    struct text_format *text = (struct text_format *)format;
    overview_print(&text->overview, out);
    overview_clear(&text->overview);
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

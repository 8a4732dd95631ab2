// Writes records for a terminal: findings and a line per event, then the summaries.
#include <inttypes.h>

#include "format/format.h"
#include "format/text_events.h"
#include "format/text_findings.h"
#include "format/text_fleet.h"
#include "format/text_locks.h"
#include "format/text_overview.h"
#include "format/text_parts.h"
#include "format/text_stalls.h"
#include "format/text_summary.h"
#include "model/finding_log.h"
#include "model/labels.h"

// A report holds its events back, so that its findings can come first. Past this, it leads with those so far.
#define MAX_HELD_BYTES (8 << 20)

struct held_text {
    FILE *out; // NULL if there is none
    char *bytes;
    size_t size;
};

struct text_format {
    struct format format;
    struct text_style style;
    bool has_told_of_stacks;
    bool columns_named;
    bool saw_a_process;
    int64_t starts;
    int64_t attached;
    int64_t services;
    int64_t lost_events;
    bool has_said_folding;
    bool has_fleet;
    struct overview overview;
    // The latest summary, until the next record shows whether it has a `detach`.
    struct held_text summary;
    struct overview_row row;
    struct held_text events;
    struct finding_log findings; // to put before those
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
    if (record->workload && record->name) { // which the workload has displaced
        unicode_print(out, record->name);
        fputs(", ", out);
    }
    text_print_runtime(out, &record->attach);
    fputc('\n', out);
    text_print_missing(out, "missing", &record->attach.missing, TEXT_DETAIL_INDENT);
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
    // A busy server does that all the time.
    if (text_equals(record->lost.what, LOST_STACKS) && text->has_told_of_stacks)
        return;
    text_begin_line(out, record);
    if (text_equals(record->lost.what, LOST_STACKS)) {
        text->has_told_of_stacks = true;
        fprintf(out, "took %" PRId64 " fewer stacks to stay cheap; totals are still right\n",
                record->lost.count.value);
        return;
    }
    if (text_equals(record->lost.what, LOST_VIRTUAL_THREADS)) {
        fputs("not all virtual threads can be read, so their waits may be missed\n", out);
        return;
    }
    text->lost_events = add_saturating(text->lost_events, record->lost.count.value);
    fprintf(out, "LOST %" PRId64 " ", record->lost.count.value);
    unicode_print(out, record->lost.what ? record->lost.what : "events");
    fputc('\n', out);
}

static void hold(struct held_text *held)
{
    held->out = must(open_memstream(&held->bytes, &held->size));
}

// For the caller to free.
static char *release(struct held_text *held)
{
    fclose(held->out);
    held->out = NULL;
    return held->bytes;
}

static void shelve_summary(struct text_format *text, FILE *out, bool can_wait)
{
    if (!text->summary.out)
        return;
    AUTO_FREE char *summary = release(&text->summary);
    if (can_wait)
        text->row.summary = must(strdup(summary));
    else
        fputs(summary, out);
    overview_add(&text->overview, text->row, out);
}

static void print_detach(struct text_format *text, FILE *out, const struct record *record)
{
    const struct detach *detach = &record->detach;
    bool has_ended = detach->reason && !text_equals(detach->reason, DETACH_TRACING_ENDED);
    if (has_ended) {
        AUTO_ARENA struct arena arena = {0};
        const char *death = detach_death_label(detach, &arena);
        text_print_sentence(text->summary.out ? text->summary.out : out,
                            arena_printf(&arena, "Detached: %s.", death ? death : detach->reason), 2);
    }
    // It waits for the table only if that may be about to come.
    text->attached -= text->attached > 0;
    shelve_summary(text, out,
                   !has_ended || !text->style.live || (!text->style.may_run_on && !text->attached));
}

static bool deserves_lock_line(const struct text_format *text, const struct record *record)
{
    const struct lock *lock = &record->lock;
    return !text->style.quiet && record_is_contention(record) &&
           (lock->max_ns.known ? lock->max_ns : lock->total_ns).value >= text->style.min_ns;
}

static bool is_folded(struct text_format *text, FILE *out, const struct record *record)
{
    bool is_unfinished = record->type == RECORD_PAUSE && record->pause.unfinished.value;
    if (!record->repeats_evidence || is_unfinished || text->style.details || text->style.phases)
        return false;
    if (!text->has_said_folding && !text->style.quiet)
        fprintf(out, "%*s(more like these are folded into the finding; --details shows them)\n",
                TEXT_DETAIL_INDENT, "");
    return text->has_said_folding = true;
}

static void print_finding(struct text_format *text, FILE *out, const struct record *record)
{
    text_print_finding(out, record, &text->style);
    text->has_said_folding &= !text_equals(record->finding.state, FINDING_OPEN);
}

static void print_record(struct text_format *text, FILE *out, const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        text->starts++;
        print_start(text, out, record);
        break;
    case RECORD_ATTACH:
        text->attached++;
        print_attach(out, record);
        break;
    case RECORD_SKIP:
        print_skip(out, record);
        break;
    case RECORD_PAUSE:
    case RECORD_CYCLE:
    case RECORD_ALLOC_STALL:
    case RECORD_THROTTLE:
    case RECORD_HANDSHAKE:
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
    case RECORD_FINDING:
        print_finding(text, out, record);
        break;
    case RECORD_LOST:
        print_lost(text, out, record);
        break;
    case RECORD_SUMMARY:
        hold(&text->summary);
        text_print_summary(text->summary.out, record, text->starts > 1, &text->style);
        text->row = overview_row_of(record);
        text->columns_named &= !text->style.live;
        break;
    case RECORD_INTERVAL:
        text_print_summary(out, record, text->starts > 1, &text->style);
        text->columns_named = false;
        break;
    case RECORD_DETACH:
        print_detach(text, out, record);
        break;
    case RECORD_SERVICE:
        text_print_service(out, record, text->services++);
        break;
    case RECORD_FLEET:
        text->has_fleet = true;
        text_print_fleet(out, record, &text->style);
        break;
    case RECORD_CHANGE:
    case RECORD_TYPE_COUNT:
        break;
    }
}

static void note_finding(struct text_format *text, const struct record *record, int64_t began_us,
                         struct finding finding)
{
    finding.process = (struct process_label){record->host, record->pid, record->name, record->workload};
    finding_log_add(&text->findings, began_us, &finding);
}

static void release_events(struct text_format *text, FILE *out)
{
    if (!text->events.out)
        return;
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE char *events = release(&text->events);
    finding_list findings = finding_log_list(&text->findings, 0, &arena);
    if (findings.count) {
        fputs("Findings, worst first:\n", out);
        text_print_findings(out, &findings, &(struct text_style){.colour = text->style.colour});
        fputc('\n', out);
    }
    fputs(events, out);
    finding_log_clear(&text->findings);
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    struct text_format *text = (struct text_format *)format;
    text->saw_a_process |= record->pid.known;
    if (text->events.out && ftell(text->events.out) > MAX_HELD_BYTES)
        release_events(text, out);
    if (text->events.out) {
        out = text->events.out;
        if (record->type == RECORD_FINDING)
            note_finding(text, record, record->time_us, record->finding);
        for (size_t i = 0; record->type == RECORD_SUMMARY && i < record->summary.findings.count; i++)
            note_finding(text, record, finding_began_us(&record->summary.findings.items[i], record),
                         record->summary.findings.items[i]);
    }
    if (record->type != RECORD_DETACH)
        shelve_summary(text, out, true);
    if (!is_folded(text, out, record))
        print_record(text, out, record);
}

static void finish(struct format *format, FILE *out)
{
    struct text_format *text = (struct text_format *)format;
    release_events(text, out);
    shelve_summary(text, out, true);
    // The services' table takes its place.
    if (!text->has_fleet && text->overview.count > (text->style.details ? 0 : 1))
        overview_print_table(&text->overview, out);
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
    if (!style.live && !style.quiet)
        hold(&text->events);
    return &text->format;
}

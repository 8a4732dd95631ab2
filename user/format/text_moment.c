// The output of `report --at` as text: the findings, events and waits of one moment, or that there were none.
#include <inttypes.h>

#include "format/format.h"
#include "format/text_events.h"
#include "format/text_findings.h"
#include "format/text_parts.h"
#include "format/text_stalls.h"
#include "model/finding_log.h"
#include "model/labels.h"
#include "model/thinning.h"
#include "model/unwatched.h"

// The longest are kept. Without --details, they are fewer.
#define MAX_ITEMS 200
#define USUAL_ITEMS 10
// A lock is mentioned if it was waited for this long, or for half of a shorter moment.
#define NEWSWORTHY_WAIT_NS (100 * NS_PER_MS)

struct moment_format {
    struct format format;
    struct text_style style;
    struct typed_time moment;
    const struct time_span *recorded;
    struct finding_log findings;
    struct item {
        int64_t time_us, ns;
        char *text;
    } items[MAX_ITEMS + 1];
    size_t item_count;
    int64_t left_out, processes;
    bool has_event;
    missing_list unwatched;
    struct arena arena;
};

static int longest_first(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

static int earliest_first(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return a->time_us == b->time_us ? longest_first(a, b) : a->time_us > b->time_us ? 1 : -1;
}

static void keep(struct moment_format *text, struct item item)
{
    text->items[text->item_count++] = item;
    if (text->item_count <= (text->style.details ? MAX_ITEMS : USUAL_ITEMS))
        return;
    qsort(text->items, text->item_count, sizeof(item), longest_first);
    free(text->items[--text->item_count].text);
    text->left_out++;
}

// Most stalls are only a glimpse of what the replay also gives whole.
static void add_event(struct moment_format *text, const struct record *record)
{
    const char *what = record->type == RECORD_STALL ? record->stall.what : NULL;
    if (what && !stall_is_only_record(&record->stall))
        return;
    struct item item = {record->time_us,
                        record->type == RECORD_THROTTLE    ? record->throttle.throttled_ns.value
                        : record->type == RECORD_HANDSHAKE ? record->handshake.total_ns.value
                        : what                             ? record->stall.elapsed_ns.value
                                                           : record_length_ns(record).value,
                        NULL};
    size_t size;
    FILE *out = must(open_memstream(&item.text, &size));
    if (what)
        text_print_stall(out, record);
    else
        text_print_event(out, record, &text->style);
    fclose(out);
    text->has_event |= !what;
    keep(text, item);
}

// Waits are summed over seconds, so only their average is known for the moment.
static void add_lock(struct moment_format *text, const struct record *summary, const struct lock *lock)
{
    int64_t length_ns = text->moment.length_us * NS_PER_US;
    if (lock->total_ns.value < MIN(NEWSWORTHY_WAIT_NS, length_ns / 2))
        return;
    AUTO_ARENA struct arena arena = {0};
    struct record about = *summary;
    about.time_us = MAX(summary->time_us, text->moment.from_us);
    struct item item = {about.time_us, lock->total_ns.value, NULL};
    size_t size;
    FILE *out = must(open_memstream(&item.text, &size));
    const char *sentence = arena_printf(
        &arena, "around then, an average of %.2g threads waited for %s%s%s%s%s",
        MIN((double)lock->total_ns.value / (double)length_ns, 99), lock->lock ? lock->lock : "a lock",
        lock->taken_in ? " in " : "", lock->taken_in ? lock->taken_in : "", lock->holder ? ", held by " : "",
        lock->holder ? thread_label(lock->holder, &arena) : "");
    text_print_wrapped(out, sentence, text_begin_line(out, &about), TEXT_DETAIL_INDENT);
    fclose(out);
    keep(text, item);
}

static void add_process(struct moment_format *text, const struct record *record)
{
    text->processes++;
    list_for_each (finding, &record->summary.findings) {
        struct finding located = *finding;
        located.process = (struct process_label){record->host, record->pid, record->name, record->workload};
        finding_log_add(&text->findings, finding_began_us(finding, record), &located);
    }
    list_for_each (lock, &record->summary.locks)
        add_lock(text, record, lock);
    list_for_each (each, &record->summary.unwatched)
        unwatched_add(&text->unwatched, each->feature, each->reason, &text->arena);
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    (void)out;
    struct moment_format *text = (struct moment_format *)format;
    if (record->type == RECORD_SUMMARY)
        add_process(text, record);
    else if (record_is_event(record))
        add_event(text, record);
}

static void print_heading(const struct moment_format *text, FILE *out)
{
    int64_t length_ns = text->moment.length_us * NS_PER_US;
    struct label fraction = units_duration(known(length_ns));
    fprintf(out, "At %s, for %s: ", units_date_and_time(text->moment.from_us).text,
            length_ns > 60 * NS_PER_S ? "a day"
            : length_ns > NS_PER_S    ? "a minute"
            : length_ns == NS_PER_S   ? "a second"
                                      : fraction.text);
    const char *processes = text->processes == 1 ? "process" : "processes";
    if (!text->processes)
        fprintf(out, "no process was being traced.\nThe recordings go from %s to %s.\n",
                units_date_and_time(text->recorded->from_us).text,
                units_date_and_time(text->recorded->to_us).text);
    else if (text->findings.count)
        fprintf(out, "%zu finding%s in %" PRId64 " %s.\n", text->findings.count,
                units_plural((int64_t)text->findings.count), text->processes, processes);
    else if (text->item_count)
        fprintf(out, "no finding in %" PRId64 " %s, but this was going on.\n", text->processes, processes);
    else
        fprintf(out, "nothing was %s in %" PRId64 " %s.\n",
                text->unwatched.count || text->style.quiet || text->style.min_ns ? "seen" : "going on",
                text->processes, processes);
    text_print_missing(out, "Not watched:", &text->unwatched, 2);
}

static void finish(struct format *format, FILE *out)
{
    struct moment_format *text = (struct moment_format *)format;
    print_heading(text, out);
    finding_list findings = finding_log_list(&text->findings, 0, &text->arena);
    text_print_findings(out, &findings, &text->style);
    fputs(text->item_count ? "\n" : "", out);
    if (text->has_event)
        text_print_event_columns(out);
    qsort(text->items, text->item_count, sizeof(*text->items), earliest_first);
    for (size_t i = 0; i < text->item_count; i++) {
        fputs(text->items[i].text, out);
        free(text->items[i].text);
    }
    if (text->left_out)
        fprintf(out, "and %" PRId64 " more that were shorter, which --since and --until show\n",
                text->left_out);
    finding_log_clear(&text->findings);
    arena_free(&text->arena);
    free(text);
}

struct format *moment_format_new(struct text_style style, struct typed_time moment,
                                 const struct time_span *recorded)
{
    struct moment_format *text = allocate_zeroed(sizeof(*text));
    text->format = (struct format){write_record, finish};
    text->style = style;
    text->moment = moment;
    text->recorded = recorded;
    return &text->format;
}

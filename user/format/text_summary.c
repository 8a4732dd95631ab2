// Summaries and intervals as text, and the table of all processes that ends the output.
#include "format/text_summary.h"

#include <inttypes.h>

#include "format/text_parts.h"

#define OVERVIEW_NAME_WIDTH 20

static void print_pauses(FILE *out, const struct summary *summary)
{
    if (!summary->pauses.value) {
        fputs("  No pauses.\n", out);
        return;
    }
    fprintf(out, "  %" PRId64 " pause%s, %s in all, stopped %s of the time\n", summary->pauses.value,
            units_plural(summary->pauses.value), units_duration(summary->total_ns).text,
            units_share(summary->total_ns, summary->traced_ns).text);
    fprintf(out, "  p50 %s, p99 %s, p99.9 %s, max %s\n\n", units_duration(summary->p50_ns).text,
            units_duration(summary->p99_ns).text, units_duration(summary->p999_ns).text,
            units_duration(summary->max_ns).text);
    text_print_histogram(out, &summary->histogram, 4);
}

void text_print_summary(FILE *out, const struct record *record)
{
    const struct summary *summary = &record->summary;
    fprintf(out, "\n%s of %" PRId64 " ", record->type == RECORD_SUMMARY ? "Summary" : "Interval",
            record->pid.value);
    unicode_print(out, record->name ? record->name : "-");
    fprintf(out, ": %s from %s\n", units_duration(summary->traced_ns).text,
            units_time_of_day(record->time_us).text);
    if (summary->lost_events.value)
        fprintf(out, "  %" PRId64 " events were lost, so these figures are too low.\n",
                summary->lost_events.value);
    if (summary->pauses.known)
        print_pauses(out, summary);
}

static char *render_row(const struct record *record)
{
    const struct summary *summary = &record->summary;
    char *line = NULL;
    size_t size;
    FILE *out = must(open_memstream(&line, &size));
    text_print_process(out, record, OVERVIEW_NAME_WIDTH);
    fprintf(out, "%7s %7s %7s %7s %7s %7s\n", units_share(summary->total_ns, summary->traced_ns).text,
            units_count(summary->pauses).text, units_duration(summary->p50_ns).text,
            units_duration(summary->p99_ns).text, units_duration(summary->p999_ns).text,
            units_duration(summary->max_ns).text);
    fclose(out);
    return line;
}

static int worst_first(const void *left, const void *right)
{
    const struct overview_row *a = left, *b = right;
    if (a->stopped_ns != b->stopped_ns)
        return a->stopped_ns > b->stopped_ns ? -1 : 1;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

void overview_add(struct overview *overview, const struct record *record)
{
    struct overview_row row = {record->summary.total_ns.value, record->pid.value, NULL};
    if (overview->count == OVERVIEW_MAX_ROWS) {
        overview->left_out++;
        if (worst_first(&row, &overview->rows[overview->count - 1]) >= 0)
            return;
        free(overview->rows[--overview->count].line);
    }
    row.line = render_row(record);
    overview->rows[overview->count++] = row;
    qsort(overview->rows, overview->count, sizeof(row), worst_first);
}

void overview_finish(struct overview *overview, FILE *out)
{
    if (overview->count)
        fprintf(out, "\n%7s %-*s %7s %7s %7s %7s %7s %7s\n", "PID", OVERVIEW_NAME_WIDTH, "NAME", "STOPPED",
                "PAUSES", "P50", "P99", "P99.9", "MAX");
    for (size_t i = 0; i < overview->count; i++) {
        fputs(overview->rows[i].line, out);
        free(overview->rows[i].line);
    }
    if (overview->left_out)
        fprintf(out, "and %" PRId64 " more that were stopped for less time\n", overview->left_out);
}

// The table of all processes, worst first, and the summaries that wait to follow it.
#include "format/text_overview.h"

#include <inttypes.h>

#include "format/text_findings.h"
#include "format/text_parts.h"
#include "model/finding_kinds.h"
#include "model/finding_log.h"

#define NAME_WIDTH 18

static optional stalled_ns(const struct summary *summary)
{
    return summary->alloc_stalls ? summary->alloc_stalls->total_ns : (optional){0};
}

void text_print_figures(FILE *out, const struct summary *summary)
{
    AUTO_ARENA struct arena arena = {0};
    fprintf(out, "%7s %7s %6s %6s %5s %6s %6s  ", units_share(summary->total_ns, summary->traced_ns).text,
            units_count(summary->pauses).text, units_duration(summary->p99_ns).text,
            units_duration(summary->max_ns).text,
            units_share(summary->heap_after_gc_bytes, summary->heap_limit_bytes).text,
            units_duration(stalled_ns(summary)).text, units_duration(summary->lock_wait_ns).text);
    unicode_print(out, text_health(summary, &arena));
    fputc('\n', out);
}

struct overview_row overview_row_of(const struct record *record)
{
    const struct summary *summary = &record->summary;
    struct overview_row row = {.stopped_ns =
                                   add_saturating(summary->total_ns.value, stalled_ns(summary).value),
                               .pid = record->pid.value};
    if (summary->findings.count) {
        const struct finding *worst = summary->findings.items;
        enum finding_kind kind = finding_kind_named(worst->finding);
        row.worst =
            (struct finding){.finding = kind < FINDING_KIND_COUNT ? finding_name(kind) : "",
                             .severity = text_equals(worst->severity, SEVERITY_CRITICAL) ? SEVERITY_CRITICAL
                                                                                         : SEVERITY_WARNING,
                             .cost_ns = worst->cost_ns};
    }
    size_t size;
    FILE *out = must(open_memstream(&row.line, &size));
    text_print_process(out, record, NAME_WIDTH);
    text_print_figures(out, summary);
    fclose(out);
    return row;
}

static int worst_first(const void *left, const void *right)
{
    const struct overview_row *a = left, *b = right;
    int order = finding_compare(a->worst.finding ? &a->worst : NULL, b->worst.finding ? &b->worst : NULL);
    if (order)
        return order;
    if (a->stopped_ns != b->stopped_ns)
        return a->stopped_ns > b->stopped_ns ? -1 : 1;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static void print_and_free(struct overview_row *row, FILE *out)
{
    fputs(row->summary ? row->summary : "", out);
    free(row->summary);
    free(row->line);
}

void overview_add(struct overview *overview, struct overview_row row, FILE *out)
{
    if (overview->count == OVERVIEW_MAX_ROWS) {
        overview->left_out++;
        if (worst_first(&row, &overview->rows[overview->count - 1]) >= 0) {
            print_and_free(&row, out);
            return;
        }
        print_and_free(&overview->rows[--overview->count], out);
    }
    overview->rows[overview->count++] = row;
    qsort(overview->rows, overview->count, sizeof(row), worst_first);
}

void overview_print_table(const struct overview *overview, FILE *out)
{
    fprintf(out, "\n%7s %-*s " TEXT_FIGURE_COLUMNS, "PID", NAME_WIDTH, "NAME");
    for (size_t i = 0; i < overview->count; i++)
        fputs(overview->rows[i].line, out);
    if (overview->left_out)
        fprintf(out, "and %" PRId64 " more that were no worse\n", overview->left_out);
}

void overview_finish(struct overview *overview, FILE *out)
{
    for (size_t i = 0; i < overview->count; i++)
        print_and_free(&overview->rows[i], out);
    overview->count = overview->left_out = 0;
}

// Summaries and intervals as text.
#include "format/text_summary.h"

#include <inttypes.h>

#include "format/text_findings.h"
#include "format/text_locks.h"
#include "format/text_parts.h"
#include "model/histogram.h"
#include "model/phases.h"
#include "model/tallies.h"

// Without --details.
#define HISTOGRAM_ROWS 10
#define LABEL_WIDTH 46
// Shorter phases are in the JSON only.
#define LEAST_PHASE_SHARE 100

static void print_pauses(FILE *out, const struct summary *summary)
{
    if (!summary->pauses.value) {
        fputs("  No pauses.\n", out);
        return;
    }
    fprintf(out, "  %" PRId64 " pause%s, %s in all, stopped %s of the time\n", summary->pauses.value,
            units_plural(summary->pauses.value), units_duration(summary->total_ns).text,
            units_share(summary->total_ns, summary->traced_ns).text);
    fprintf(out, "  p50 %s, p99 %s, p99.9 %s, max %s\n", units_duration(summary->p50_ns).text,
            units_duration(summary->p99_ns).text, units_duration(summary->p999_ns).text,
            units_duration(summary->max_ns).text);
}

static void print_tally_line(FILE *out, const char *what, const struct tally *tally)
{
    fprintf(out, "  %" PRId64 " %s%s, %s in all, longest %s", tally->count.value, what,
            units_plural(tally->count.value), units_duration(tally->total_ns).text,
            units_duration(tally->max_ns).text);
}

static void print_collector(FILE *out, const struct summary *summary)
{
    if (summary->gc_cpu_ns.known && summary->process_cpu_ns.value > 0)
        fprintf(out, "  GC used %s of CPU, %s of the process's\n", units_duration(summary->gc_cpu_ns).text,
                units_share(summary->gc_cpu_ns, summary->process_cpu_ns).text);
    if (summary->alloc_stalls) {
        print_tally_line(out, "allocation stall", summary->alloc_stalls);
        fputs(": threads waited for memory\n", out);
    }
    if (summary->cycles) {
        print_tally_line(out, "concurrent cycle", summary->cycles);
        if (summary->aborted_cycles)
            fprintf(out, ", %" PRId64 " aborted", summary->aborted_cycles->count.value);
        fputc('\n', out);
    }
    if (summary->assist_ns.known)
        fprintf(out, "  Threads lost %s to assisting the collector\n",
                units_duration(summary->assist_ns).text);
    if (summary->heap_after_gc_bytes.known)
        fprintf(out, "  Heap after GC %s%s%s\n", units_size(summary->heap_after_gc_bytes).text,
                summary->heap_limit_bytes.known ? " of " : "",
                summary->heap_limit_bytes.known ? units_size(summary->heap_limit_bytes).text : "");
    if (summary->allocated_bytes.known) {
        fprintf(out, "  %s%s allocated", summary->allocated_is_lower_bound.value ? "at least " : "",
                units_size(summary->allocated_bytes).text);
        if (summary->promoted_bytes.known)
            fprintf(out, ", %s promoted", units_size(summary->promoted_bytes).text);
        fputc('\n', out);
    }
}

static void print_heading(FILE *out, const char *title)
{
    fprintf(out, "\n    %-*s %7s %7s %7s\n", LABEL_WIDTH, title, "COUNT", "TOTAL", "MAX");
}

static void print_row(FILE *out, const char *prefix, const struct tally *tally)
{
    AUTO_ARENA struct arena arena = {0};
    fputs("    ", out);
    unicode_print_column(out, arena_printf(&arena, "%s%s", prefix, tally->name ? tally->name : "-"),
                         LABEL_WIDTH);
    fprintf(out, " %7s %7s %7s\n", units_count(tally->count).text, units_duration(tally->total_ns).text,
            units_duration(tally->max_ns).text);
}

static void print_verdicts(FILE *out, const struct summary *summary)
{
    if (summary->verdicts_ns.count)
        fprintf(out, "\n    %-*s %7s %7s\n", LABEL_WIDTH, "WHY IT WAS STOPPED", "SHARE", "TOTAL");
    list_for_each (verdict, &summary->verdicts_ns) {
        fputs("    ", out);
        unicode_print_column(out, verdict->name, LABEL_WIDTH);
        fprintf(out, " %7s %7s\n", units_share(verdict->number, summary->total_ns).text,
                units_duration(verdict->number).text);
    }
}

static void print_causes(FILE *out, const struct summary *summary)
{
    AUTO_ARENA struct arena arena = {0};
    if (summary->by_cause.count)
        print_heading(out, "KIND  CAUSE");
    list_for_each (tally, &summary->by_cause)
        print_row(out, arena_printf(&arena, "%-5s ", tally->group ? tally->group : "-"), tally);
    list_for_each (tally, &summary->by_flag)
        print_row(out, "with  ", tally);
}

static void print_phases(FILE *out, const struct summary *summary, const char *within, const char *title,
                         int64_t whole_ns)
{
    int64_t least_ns = whole_ns / LEAST_PHASE_SHARE;
    size_t rows = 0;
    list_for_each (phase, &summary->by_phase) {
        if (!text_equals(phase->group, within) || phase->total_ns.value < least_ns ||
            rows >= TALLIES_MAX_ROWS)
            continue;
        if (!rows++)
            print_heading(out, title);
        print_row(out, "", phase);
        list_for_each (inner, &summary->by_phase)
            if (text_equals(inner->group, phase->name) && inner->total_ns.value >= least_ns)
                print_row(out, "  ", inner);
    }
}

static void print_caveats(FILE *out, const struct summary *summary)
{
    if (summary->unfinished_pauses.known)
        fputs("  The last pause was UNFINISHED, and is counted up to the end.\n", out);
    if (summary->in_window_ns.known)
        fprintf(out, "  Pauses are counted whole; %s of them fell inside the window.\n",
                units_duration(summary->in_window_ns).text);
    if (summary->locks_are_estimated.value)
        fputs("  Lock figures are estimates, from records that cover a different span of time.\n", out);
}

void text_print_summary(FILE *out, const struct record *record, bool names_host,
                        const struct text_style *style)
{
    AUTO_ARENA struct arena arena = {0};
    const struct summary *summary = &record->summary;
    fprintf(out, "\n%s of %" PRId64 " ", record->type == RECORD_SUMMARY ? "Summary" : "Interval",
            record->pid.value);
    unicode_print(out, text_service_title(record->name, record->workload, &arena));
    if (names_host) {
        fputs(" on ", out);
        unicode_print(out, record->host);
    }
    fprintf(out, ": %s from %s, ", units_duration(summary->traced_ns).text,
            units_time_of_day(record->time_us).text);
    unicode_print(out, text_health(summary, &arena));
    fputc('\n', out);
    text_print_findings(out, &summary->findings, style);
    if (summary->findings.count)
        fputc('\n', out);
    text_print_totals(out, summary, style->details);
}

void text_print_totals(FILE *out, const struct summary *summary, bool has_tables)
{
    text_print_unwatched(out, summary);
    if (summary->lost_events.value)
        fprintf(out, "  %" PRId64 " %s lost, so these figures are too low.\n", summary->lost_events.value,
                summary->lost_events.value == 1 ? "event was" : "events were");
    if (summary->pauses.known)
        print_pauses(out, summary);
    print_collector(out, summary);
    if (!has_tables)
        text_print_worst_lock(out, &summary->locks);
    print_caveats(out, summary);
    if (summary->histogram.count)
        fputc('\n', out);
    text_print_histogram(out, &summary->histogram, 4, has_tables ? HISTOGRAM_POWERS : HISTOGRAM_ROWS);
    if (!has_tables)
        return;
    print_verdicts(out, summary);
    print_causes(out, summary);
    print_phases(out, summary, WITHIN_PAUSE, "PHASE OF A PAUSE", summary->total_ns.value);
    if (summary->cycles)
        print_phases(out, summary, WITHIN_CYCLE, "PHASE OF A CYCLE", summary->cycles->total_ns.value);
    text_print_locks(out, &summary->locks);
}

// The ranking of services, and the figures for the whole fleet.
#include "format/text_fleet.h"

#include <inttypes.h>

#include "format/text_findings.h"
#include "format/text_locks.h"
#include "format/text_overview.h"
#include "format/text_parts.h"
#include "format/text_summary.h"

#define SERVICE_WIDTH 14

void text_print_service(FILE *out, const struct record *record, int64_t rank)
{
    const struct rollup *service = &record->rollup;
    if (!rank)
        fprintf(out, "\nServices, worst first:\n%-*s %5s %6s " TEXT_FIGURE_COLUMNS, SERVICE_WIDTH, "SERVICE",
                "PROCS", "TOTAL");
    if (rank >= OVERVIEW_MAX_ROWS)
        return;
    AUTO_ARENA struct arena arena = {0};
    if (record->workload) { // on a line of its own, since it takes both names to tell services apart
        unicode_print(out, text_service_title(record->name, record->workload, &arena));
        fputc('\n', out);
    }
    text_print_name(out, record->workload ? "" : record->name, SERVICE_WIDTH);
    fprintf(out, " %5s %6s ", units_count(service->processes).text,
            units_duration(service->summary.total_ns).text);
    text_print_figures(out, &service->summary);
}

static const char *locate(const struct process_label *process, struct arena *arena)
{
    return arena_printf(arena, "%s, pid %" PRId64 " on %s",
                        text_service_title(process->name, process->workload, arena), process->pid.value,
                        process->host);
}

static void print_worst_pauses(FILE *out, const struct rollup *fleet)
{
    AUTO_ARENA struct arena arena = {0};
    if (fleet->worst_pauses.count)
        fputs("\n  Worst pauses:\n", out);
    list_for_each (pause, &fleet->worst_pauses) {
        int column = fprintf(out, "  %3td. %6s at %.23sZ  ", pause - fleet->worst_pauses.items + 1,
                             units_duration(pause->total_ns).text, pause->time);
        text_print_wrapped(out, locate(&pause->process, &arena), column, 9);
        text_print_sentence(out,
                            arena_printf(&arena, "%s, %s%s%s", pause->kind ? pause->kind : "-",
                                         pause->cause ? pause->cause : "-", pause->text ? ": " : "",
                                         pause->text ? pause->text : ""),
                            7);
    }
}

static void print_worst_locks(FILE *out, const struct rollup *fleet)
{
    AUTO_ARENA struct arena arena = {0};
    if (fleet->worst_locks.count)
        fputs("\n  Worst locks:\n", out);
    for (size_t i = 0; i < fleet->worst_locks.count; i++) {
        const struct worst_lock *worst = &fleet->worst_locks.items[i];
        text_print_ranked_lock(out, &worst->lock, i, fleet->worst_locks.items[0].lock.total_ns,
                               locate(&worst->process, &arena));
    }
}

void text_print_fleet(FILE *out, const struct record *record, const struct text_style *style)
{
    const struct rollup *fleet = &record->rollup;
    if (fleet->services.value > OVERVIEW_MAX_ROWS)
        fprintf(out, "and %" PRId64 " more, which --format json has\n",
                fleet->services.value - OVERVIEW_MAX_ROWS);
    fprintf(out, "\nFleet: %" PRId64 " service%s in %" PRId64 " process%s on %" PRId64 " host%s\n",
            fleet->services.value, units_plural(fleet->services.value), fleet->processes.value,
            fleet->processes.value == 1 ? "" : "es", fleet->hosts.value, units_plural(fleet->hosts.value));
    text_print_findings(out, &fleet->summary.findings, style);
    fputs(fleet->summary.findings.count ? "\n" : "", out);
    if (fleet->summary.pauses.value && !fleet->summary.p50_ns.known)
        fputs("  Some pauses are only in their summaries, so percentiles are not known.\n", out);
    text_print_totals(out, &fleet->summary, style->details);
    if (!style->details)
        return;
    print_worst_pauses(out, fleet);
    print_worst_locks(out, fleet);
}

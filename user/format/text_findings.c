// Findings as text.
#include "format/text_findings.h"

#include <ctype.h>
#include <inttypes.h>

#include "format/text_locks.h"
#include "format/text_parts.h"
#include "model/finding_kinds.h"
#include "model/finding_log.h"
#include "model/labels.h"
#include "util/timestamp.h"

#define INDENT 4
// Without --details.
#define FINDINGS_IN_FULL 3
#define FINDINGS_LISTED 10
#define THREADS_SHOWN 3
#define FRAMES_SHOWN 6
// At first a finding's cost doubles faster than anyone can read.
#define EARLIEST_UPDATE_NS (2 * NS_PER_S)

// Returns the columns used.
static int print_title(FILE *out, const struct finding *finding, const struct text_style *style)
{
    AUTO_FREE char *title = must(strdup(finding_title(finding->finding)));
    for (char *letter = title; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    if (style->colour)
        fputs(text_equals(finding->severity, SEVERITY_CRITICAL) ? "\033[1;31m" : "\033[1;33m", out);
    unicode_print(out, title);
    fputs(style->colour ? "\033[0m" : "", out);
    return unicode_width(title);
}

// The runtime's own frames add nothing to a finding's text.
static bool has_method(const struct thread *thread)
{
    list_for_each (frame, &thread->stack)
        if (frame_names_method(*frame))
            return true;
    return false;
}

static void print_cure_and_threads(FILE *out, const struct finding *finding, const struct text_style *style)
{
    AUTO_ARENA struct arena arena = {0};
    size_t frames = style->details ? TEXT_MAX_FRAMES : FRAMES_SHOWN;
    size_t shown = style->details ? finding->threads.count : MIN(finding->threads.count, THREADS_SHOWN);
    if (finding->cure)
        text_print_sentence(
            out,
            arena_printf(&arena, "Next: %s%s", finding->cure, text_ends_with(finding->cure, ".") ? "" : "."),
            INDENT);
    for (size_t i = 0; i < shown; i++)
        if (style->details || finding->lock ? finding->threads.items[i].stack.count
                                            : has_method(&finding->threads.items[i]))
            text_print_thread(out, "", &finding->threads.items[i], INDENT, frames);
    if (finding->waiter && finding->lock && (style->details || !finding->threads.count))
        text_print_thread(out, "waited for by ", finding->waiter, INDENT, frames);
}

void text_print_finding(FILE *out, const struct record *record, const struct text_style *style)
{
    const struct finding *finding = &record->finding;
    bool is_new = text_equals(finding->state, FINDING_OPEN) || finding->repeated.value;
    // The process's summary is about to say the same.
    if (text_equals(finding->ended_by, ENDED_BY_EXIT))
        return;
    if (!is_new && !finding_has_ended(finding) && finding->elapsed_ns.value < EARLIEST_UPDATE_NS &&
        !style->details)
        return;
    // The lines around it are of the moment when it was said.
    struct record said = *record;
    said.time_us += finding->elapsed_ns.value / NS_PER_US;
    int column = text_begin_line(out, &said);
    column += print_title(out, finding, style);
    if (finding_is_symptom(finding) && !style->details) {
        fputs(" is part of ", out);
        unicode_print(out, finding_title(finding->ended_by));
        fputs(".\n", out);
        return;
    }
    column += fprintf(out, "%s: ", is_new ? "" : finding_has_ended(finding) ? " ended" : " goes on");
    text_print_wrapped(out, finding->text, column, INDENT);
    if (is_new)
        print_cure_and_threads(out, finding, style);
}

static const char *circumstances(const struct finding *finding, struct arena *arena)
{
    const struct process_label *process = &finding->process;
    int64_t time_us;
    const char *text = process->host
                           ? arena_printf(arena, " in %s (pid %s on %s)",
                                          text_service_title(process->name, process->workload, arena),
                                          units_count(process->pid).text, process->host)
                           : "";
    if (finding->time && timestamp_parse(finding->time, &time_us))
        text = arena_printf(arena, "%s %s %.8s", text, finding_has_ended(finding) ? "at" : "since",
                            units_time_of_day(time_us).text);
    return text;
}

// Those that turned out to be symptoms come last, and their causes mention them.
static size_t count_causes(const finding_list *findings)
{
    size_t count = findings->count;
    while (count > 1 && finding_is_symptom(&findings->items[count - 1]))
        count--;
    return count;
}

void text_print_listed_finding(FILE *out, const char *lead, const struct finding *finding, bool in_full,
                               const struct text_style *style)
{
    AUTO_ARENA struct arena arena = {0};
    int column = fprintf(out, "%s", lead);
    column += print_title(out, finding, style);
    text_print_wrapped(out, arena_printf(&arena, "%s: %s", circumstances(finding, &arena), finding->text),
                       column, INDENT);
    if (in_full)
        print_cure_and_threads(out, finding, style);
}

void text_print_findings(FILE *out, const finding_list *findings, const struct text_style *style)
{
    size_t causes = count_causes(findings);
    size_t listed = style->details ? findings->count : MIN(causes, FINDINGS_LISTED);
    for (size_t i = 0; i < listed; i++)
        text_print_listed_finding(out, "  ", &findings->items[i], style->details || i < FINDINGS_IN_FULL,
                                  style);
    if (listed < causes)
        fprintf(out, "  and %zu more, which --details shows\n", causes - listed);
}

const char *text_health(const struct summary *summary, struct arena *arena)
{
    const finding_list *findings = &summary->findings;
    if (!findings->count)
        return summary->unwatched.count ? "nothing wrong seen" : "nothing wrong";
    const char *worst = finding_title(findings->items->finding);
    size_t others = count_causes(findings) - 1;
    return others ? arena_printf(arena, "%s +%zu", worst, others) : worst;
}

void text_print_unwatched(FILE *out, const struct summary *summary)
{
    text_print_missing(out, "Not watched:", &summary->unwatched, 2);
}

// The line for each pause, cycle, allocation stall and the like.
#include "format/text_events.h"

#include <inttypes.h>

#include "format/text_parts.h"
#include "model/labels.h"
#include "model/record.h"
#include "model/verdict.h"

#define KIND_WIDTH 5
#define TEXT_PHASES_INDENT 4
// Under a shorter pause, the reason is shown only with --phases.
#define WORTH_A_REASON_NS (10 * NS_PER_MS)

// Builds a sentence of clauses that are separated by commas.
struct clauses {
    struct arena arena;
    const char *text;
};

static void add_clause(struct clauses *clauses, const char *clause)
{
    if (clause)
        clauses->text =
            clauses->text ? arena_printf(&clauses->arena, "%s, %s", clauses->text, clause) : clause;
}

static void add_sizes(struct clauses *clauses, const char *label, optional before, optional after)
{
    if (before.known && after.known)
        add_clause(clauses, arena_printf(&clauses->arena, "%s%s->%s", label, units_size(before).text,
                                         units_size(after).text));
}

static void add_number(struct clauses *clauses, const char *label, optional number,
                       struct label (*unit)(optional))
{
    if (number.known)
        add_clause(clauses, arena_printf(&clauses->arena, "%s%s", label, unit(number).text));
}

// Ends the line with the clauses, and frees them.
static void print_clauses(FILE *out, struct clauses *clauses, int column, int indent)
{
    text_print_wrapped(out, clauses->text ? clauses->text : "-", column, indent);
    arena_free(&clauses->arena);
}

// With the space before it. Returns the columns used.
static int print_length(FILE *out, optional ns, bool is_lower_bound, const struct text_style *style)
{
    struct label length = units_duration(ns);
    int width = fprintf(out, "%*s", MAX(7 - (int)strlen(length.text), 1), is_lower_bound ? ">" : "");
    const char *colour = ns.value >= NS_PER_S          ? "\033[1;31m"
                         : ns.value >= 100 * NS_PER_MS ? "\033[33m"
                                                       : NULL;
    bool coloured = colour && style->colour;
    fputs(coloured ? colour : "", out);
    width += fprintf(out, "%s", length.text);
    fputs(coloured ? "\033[0m" : "", out);
    return width;
}

void text_print_event_columns(FILE *out)
{
    fprintf(out, "\n%-12s %7s %-*s %-*s %6s %6s  %s\n", "TIME", "PID", TEXT_NAME_WIDTH, "NAME", KIND_WIDTH,
            "KIND", "PAUSE", "TTSP", "WHAT");
}

static void print_why(FILE *out, const struct why *why, optional total_ns, const struct text_style *style)
{
    if (!why || !why->text || verdict_is_work(why->verdict) ||
        (!style->phases && total_ns.value < WORTH_A_REASON_NS))
        return;
    AUTO_ARENA struct arena arena = {0};
    const char *neighbours = why_neighbours_label(why, &arena);
    text_print_sentence(
        out, neighbours ? arena_printf(&arena, "%s The CPUs went to %s.", why->text, neighbours) : why->text,
        TEXT_DETAIL_INDENT);
}

static void add_requester(struct clauses *clauses, const struct thread *requester)
{
    if (requester)
        add_clause(clauses, arena_printf(&clauses->arena, "by %s", thread_label(requester, &clauses->arena)));
}

#define NAME_COLUMNS 38
#define MAX_INDENT 16
// Up to this many workers fit beside their statistics. More get rows of their own.
#define WORKERS_BESIDE 4
#define WORKERS_PER_ROW 12

static void print_name(FILE *out, const char *name, int indent)
{
    fprintf(out, "%*s", indent, "");
    unicode_print_column(out, name, NAME_COLUMNS - indent);
}

static void print_workers(FILE *out, const struct phase *phase)
{
    fprintf(out, " %6s %6s %6s ", units_duration(phase->min_ns).text, units_duration(phase->max_ns).text,
            units_duration(phase->diff_ns).text);
    for (size_t i = 0; i < phase->workers_ns.count; i++) {
        if (phase->workers_ns.count > WORKERS_BESIDE && i % WORKERS_PER_ROW == 0)
            fprintf(out, "\n%*zu:", MAX_INDENT - 3, i);
        fprintf(out, " %6s", units_duration(phase->workers_ns.items[i]).text);
    }
}

static void print_counts(FILE *out, const number_map *counts, int indent)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = NULL;
    list_for_each (count, counts)
        if (count->number.value && (!text || strlen(text) < 1024))
            text = arena_printf(&arena, "%s%s%s %" PRId64, text ? text : "", text ? ", " : "", count->name,
                                count->number.value);
    if (text)
        text_print_wrapped(out, text, fprintf(out, "%*s", indent, ""), indent);
}

static void print_level(FILE *out, const phase_list *phases, int indent)
{
    bool columns_named = false;
    list_for_each (phase, phases) {
        if (phase->workers_ns.count && !columns_named) {
            print_name(out, "", indent);
            fprintf(out, " %6s %6s %6s %6s  %s\n", "avg", "min", "max", "diff", "each worker");
            columns_named = true;
        }
        print_name(out, phase->name, indent);
        fprintf(out, " %6s", units_duration(phase->ns).text);
        if (phase->workers_ns.count)
            print_workers(out, phase);
        fputc('\n', out);
        print_counts(out, &phase->counts, indent + 2);
        print_level(out, &phase->phases, MIN(indent + 2, MAX_INDENT));
    }
}

static void text_print_phases(FILE *out, const phase_list *phases)
{
    print_level(out, phases, TEXT_PHASES_INDENT);
}

static void print_pause_details(FILE *out, const struct pause *pause)
{
    struct clauses details = {0};
    add_clause(&details, pause->op);
    add_number(&details, "GC #", pause->gc.gc_id, units_count);
    add_sizes(&details, "eden ", pause->eden_before_bytes, pause->eden_after_bytes);
    add_sizes(&details, "survivors ", pause->survivor_before_bytes, pause->survivor_after_bytes);
    add_number(&details, "user ", pause->user_ns, units_duration);
    add_number(&details, "sys ", pause->sys_ns, units_duration);
    print_clauses(out, &details, fprintf(out, "%*s", TEXT_PHASES_INDENT, ""), TEXT_PHASES_INDENT + 2);
    text_print_phases(out, &pause->gc.phases);
}

static bool is_numbered(const char *generation)
{
    return generation && *generation >= '0' && *generation <= '9';
}

static void print_pause(FILE *out, const struct pause *pause, int column, const struct text_style *style)
{
    unicode_print_column(out, pause->kind ? pause->kind : "-", KIND_WIDTH);
    column += KIND_WIDTH + print_length(out, pause->total_ns, pause->total_is_lower_bound.value, style);
    column += fprintf(out, " %6s  ", units_duration(pause->ttsp_ns).text);
    struct clauses what = {0};
    add_clause(&what, pause->unfinished.value ? "UNFINISHED" : NULL);
    if (pause->thread)
        add_clause(&what, arena_printf(&what.arena, "only thread %" PRId64, pause->thread->tid.value));
    add_clause(&what, pause_title(pause));
    add_clause(&what, allocation_label(pause->allocation, &what.arena));
    add_requester(&what, pause->gc.requester);
    if (is_numbered(pause->gc.generation))
        add_clause(&what, arena_printf(&what.arena, "gen %s", pause->gc.generation));
    add_sizes(&what, "", pause->gc.heap_before_bytes, pause->gc.heap_after_bytes);
    list_for_each (flag, &pause->flags)
        add_clause(&what, *flag);
    print_clauses(out, &what, column, column);
    print_why(out, pause->why, pause->total_ns, style);
    if (style->phases)
        print_pause_details(out, pause);
}

// It is in words, so that nobody takes its length for a pause.
static void print_cycle(FILE *out, const struct cycle *cycle, int column, const struct text_style *style)
{
    struct clauses what = {0};
    const char *generation = cycle->gc.generation;
    add_clause(&what, arena_printf(&what.arena, "concurrent%s%s cycle of %s",
                                   is_numbered(generation) ? " gen "
                                   : generation            ? " "
                                                           : "",
                                   generation ? generation : "", units_duration(cycle->total_ns).text));
    if (text_equals(cycle->outcome, OUTCOME_ABORTED))
        add_clause(&what, "ABORTED");
    add_number(&what, "paused ", cycle->pause_total_ns, units_duration);
    add_number(&what, "assists ", cycle->assist_ns, units_duration);
    add_number(&what, "CPU ", cycle->cpu_ns, units_duration);
    add_clause(&what, cycle->gc.cause);
    add_requester(&what, cycle->gc.requester);
    add_sizes(&what, "", cycle->gc.heap_before_bytes, cycle->gc.heap_after_bytes);
    add_number(&what, "goal ", cycle->heap_goal_bytes, units_size);
    print_clauses(out, &what, column, column + 2);
    if (style->phases)
        text_print_phases(out, &cycle->gc.phases);
}

static void print_alloc_stall(FILE *out, const struct alloc_stall *stall, int column,
                              const struct text_style *style)
{
    AUTO_ARENA struct arena arena = {0};
    column += fprintf(out, "%-*s", KIND_WIDTH, "alloc");
    column += print_length(out, stall->total_ns, false, style);
    column += fprintf(out, " %6s  ", "");
    text_print_wrapped(out,
                       arena_printf(&arena, "%s%s waited for memory%s%s",
                                    stall->unfinished.value ? "UNFINISHED, " : "",
                                    thread_label(stall->thread, &arena), stall->cause ? ", " : "",
                                    stall->cause ? stall->cause : ""),
                       column, column);
    print_why(out, stall->why, stall->total_ns, style);
}

static void print_throttle(FILE *out, const struct throttle *throttle, int column)
{
    AUTO_ARENA struct arena arena = {0};
    text_print_wrapped(out,
                       arena_printf(&arena, "throttled in %s of %s periods, for %s",
                                    units_count(throttle->throttled_periods).text,
                                    units_count(throttle->periods).text,
                                    units_duration(throttle->throttled_ns).text),
                       column, column + 2);
}

static void print_handshake(FILE *out, const struct handshake *handshake, int column,
                            const struct text_style *style)
{
    struct clauses what = {0};
    int64_t count = MAX(handshake->count.value, 1);
    add_clause(&what, arena_printf(&what.arena, "%" PRId64 " handshake%s took %s", count, units_plural(count),
                                   units_duration(handshake->total_ns).text));
    add_clause(&what, handshake->op);
    add_requester(&what, handshake->requester);
    print_clauses(out, &what, column, column + 2);
    print_why(out, handshake->why, handshake->total_ns, style);
}

void text_print_event(FILE *out, const struct record *record, const struct text_style *style)
{
    int column = text_begin_line(out, record);
    if (record->type == RECORD_PAUSE)
        print_pause(out, &record->pause, column, style);
    else if (record->type == RECORD_CYCLE)
        print_cycle(out, &record->cycle, column, style);
    else if (record->type == RECORD_THROTTLE)
        print_throttle(out, &record->throttle, column);
    else if (record->type == RECORD_HANDSHAKE)
        print_handshake(out, &record->handshake, column, style);
    else
        print_alloc_stall(out, &record->alloc_stall, column, style);
}

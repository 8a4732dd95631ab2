// What `top` has on the screen, and what the keys do to it.
#include "top/view.h"

#include <inttypes.h>
#include <limits.h>

#include "format/text_findings.h"
#include "format/text_locks.h"
#include "format/text_parts.h"
#include "format/text_summary.h"
#include "model/finding_log.h"
#include "model/labels.h"

// The title, the columns' names and the keys.
#define FIXED_LINES 3
// Of all columns but the service and the worst finding, with the spaces between.
#define FIGURES_WIDTH 39
#define LEAST_SERVICE_WIDTH 10
#define MOST_SERVICE_WIDTH 48
#define WORST_WIDTH 21
#define FAR (INT_MAX / 4)

enum {
    BY_WORST,
    BY_STOPPED,
    BY_P99,
    BY_HEAP,
    BY_WAITING,
    BY_SERVICE,
    BY_PID,
    SORT_COUNT
};

static const char *const sort_names[] = {"worst", "stopped", "p99", "heap", "waiting", "service", "pid"};

static void type_in_filter(struct view *view, int key)
{
    size_t length = strlen(view->filter);
    if (key == VIEW_OPEN || key == VIEW_BACK)
        view->is_typing = false;
    if (key == VIEW_BACK)
        memset(view->filter, 0, sizeof(view->filter));
    else if (key == VIEW_ERASE && length)
        view->filter[length - 1] = 0;
    else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(view->filter))
        view->filter[length] = (char)key;
}

static int lines_moved(const struct view *view, int key)
{
    int page = MAX(view->height - FIXED_LINES, 1);
    const struct {
        int key, lines;
    } moves[] = {{VIEW_UP, -1},          {'k', -1},          {VIEW_DOWN, 1},  {'j', 1}, {VIEW_PAGE_UP, -page},
                 {VIEW_PAGE_DOWN, page}, {VIEW_FIRST, -FAR}, {VIEW_LAST, FAR}};
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (moves[i].key == key)
            return moves[i].lines;
    return 0;
}

bool view_press(struct view *view, int key)
{
    view->move = lines_moved(view, view->is_typing && key < VIEW_UP ? 0 : key);
    if (view->is_typing) {
        type_in_filter(view, key);
    } else if (key == 'q' || key == 'Q') {
        return false;
    } else if (view->is_open) {
        view->is_open = key != VIEW_OPEN && key != VIEW_BACK && key != VIEW_ERASE;
    } else if (key == VIEW_OPEN) {
        view->is_open = true;
        view->details_top = 0;
    } else if (key == 's' || key == 'r') {
        view->sort = (view->sort + (key == 's')) % SORT_COUNT;
        view->is_reversed = key == 'r' && !view->is_reversed;
        view->chosen_pid = 0;
    } else if (key == '/' || key == VIEW_BACK) {
        view->is_typing = key == '/';
        memset(view->filter, 0, sizeof(view->filter));
    }
    return true;
}

static const char *service_of(const struct board_row *row, struct arena *arena)
{
    return service_label(row->record.name, row->record.workload, arena);
}

static const struct finding *worst_of(const struct board_row *row)
{
    return row->record.summary.findings.items;
}

static const char *health_of(const struct board_row *row, struct arena *arena)
{
    const struct finding *worst = worst_of(row);
    if (row->why_skipped)
        return "not traced";
    const char *health = text_health(&row->record.summary, arena);
    if (row->has_exited)
        return worst ? arena_printf(arena, "exited: %s", health) : "exited";
    return worst && finding_has_ended(worst) ? arena_printf(arena, "over: %s", health) : health;
}

// A process that has just died of its problem is as urgent as one that still has it.
static bool is_urgent(const struct board_row *row)
{
    return worst_of(row) && (row->has_exited || !finding_has_ended(worst_of(row)));
}

static double share(optional part, optional whole)
{
    return part.known && whole.value ? (double)part.value / (double)whole.value : -1;
}

static double figure_of(const struct board_row *row, int sort)
{
    const struct summary *summary = &row->record.summary;
    switch (sort) {
    case BY_P99:
        return (double)summary->p99_ns.value;
    case BY_HEAP:
        return share(summary->heap_after_gc_bytes, summary->heap_limit_bytes);
    case BY_WAITING:
        return (double)row->waiting_ns.value;
    case BY_SERVICE:
    case BY_PID:
        return 0;
    default:
        return share(summary->total_ns, summary->traced_ns);
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    AUTO_ARENA struct arena arena = {0};
    const struct view *view = context;
    const struct board_row *a = view->is_reversed ? right : left, *b = view->is_reversed ? left : right;
    int order = 0;
    if (view->sort == BY_WORST)
        order = is_urgent(a) != is_urgent(b) ? is_urgent(b) - is_urgent(a)
                                             : finding_compare(worst_of(a), worst_of(b));
    if (view->sort == BY_SERVICE)
        order = strcasecmp(service_of(a, &arena), service_of(b, &arena));
    double a_figure = figure_of(a, view->sort), b_figure = figure_of(b, view->sort);
    order = order ? order : (a_figure < b_figure) - (a_figure > b_figure);
    return order ? order : (int)(a->record.pid.value - b->record.pid.value);
}

// Each word of the filter must be somewhere in the row.
static bool matches(const struct view *view, const struct board_row *row)
{
    AUTO_ARENA struct arena arena = {0};
    const struct attach *process = row->process;
    const char *text = arena_printf(&arena, "%" PRId64 " %s %s %s %s", row->record.pid.value,
                                    service_of(row, &arena), process->runtime ? process->runtime : "",
                                    process->collector ? process->collector : "", health_of(row, &arena));
    char *rest = (char *)arena_text(&arena, view->filter);
    for (const char *word; (word = strsep(&rest, " "));)
        if (!strcasestr(text, word))
            return false;
    return true;
}

static void add_line(view_lines *lines, const char *text, enum tone tone, bool is_highlighted,
                     struct arena *arena)
{
    *list_append(arena, lines) = (struct view_line){text, tone, is_highlighted};
}

static const char *in_columns(const char *text, int width, struct arena *arena)
{
    AUTO_FREE char *padded = NULL;
    size_t size;
    FILE *out = must(open_memstream(&padded, &size));
    unicode_print_column(out, text, width);
    fclose(out);
    return arena_text(arena, padded);
}

// `cells` are the service, four figures and the worst finding.
static const char *table_line(const struct view *view, const char *pid, const char *const cells[6],
                              struct arena *arena)
{
    int service_width =
        MIN(MAX(view->width - FIGURES_WIDTH - WORST_WIDTH, LEAST_SERVICE_WIDTH), MOST_SERVICE_WIDTH);
    AUTO_FREE char *service = NULL;
    size_t size;
    FILE *out = must(open_memstream(&service, &size));
    text_print_name(out, cells[0], service_width);
    fclose(out);
    return arena_printf(arena, "%7s %s %7s %6s %5s %7s  %s", pid, service, cells[1], cells[2], cells[3],
                        cells[4],
                        in_columns(cells[5], MAX(view->width - FIGURES_WIDTH - service_width, 2), arena));
}

static void add_row(const struct view *view, const struct board_row *row, bool is_chosen, view_lines *lines,
                    struct arena *arena)
{
    const struct summary *summary = &row->record.summary;
    struct label stopped = units_share(summary->total_ns, summary->traced_ns),
                 p99 = units_duration(summary->p99_ns), waiting = units_duration(row->waiting_ns),
                 heap = units_share(summary->heap_after_gc_bytes, summary->heap_limit_bytes);
    const char *const cells[] = {service_of(row, arena), stopped.text,         p99.text, heap.text,
                                 waiting.text,           health_of(row, arena)};
    enum tone tone = !is_urgent(row)                                           ? TONE_PLAIN
                     : text_equals(worst_of(row)->severity, SEVERITY_CRITICAL) ? TONE_CRITICAL
                                                                               : TONE_WARNING;
    add_line(lines, table_line(view, units_count(row->record.pid).text, cells, arena), tone, is_chosen,
             arena);
}

static int clamp(int number, int most)
{
    return MAX(MIN(number, most), 0);
}

static void add_table(struct view *view, const board_rows *rows, int chosen, view_lines *lines,
                      struct arena *arena)
{
    static const char *const names[] = {"SERVICE", "STOPPED", "P99", "HEAP", "WAITING", "WORST"};
    int room = MAX(view->height - FIXED_LINES, 1), count = (int)rows->count;
    add_line(lines, table_line(view, "PID", names, arena), TONE_PLAIN, false, arena);
    view->table_top = clamp(MIN(MAX(view->table_top, chosen - room + 1), chosen), count - room);
    for (int i = MAX(view->table_top, 0); i < count && i < view->table_top + room; i++)
        add_row(view, &rows->items[i], i == chosen, lines, arena);
    if (!count)
        add_line(lines,
                 *view->filter ? "No process matches the filter." : "No JVM or .NET process has been found.",
                 TONE_PLAIN, false, arena);
}

static void print_details(FILE *out, const struct board_row *row)
{
    AUTO_ARENA struct arena arena = {0};
    const struct summary *summary = &row->record.summary;
    fprintf(out, "%" PRId64 " ", row->record.pid.value);
    unicode_print(out, arena_printf(&arena, "%s: %s", service_of(row, &arena), health_of(row, &arena)));
    fputs("\n  ", out);
    text_print_runtime(out, row->process);
    fputs("\n\n", out);
    if (row->why_skipped) {
        text_print_sentence(out, row->why_skipped, 2);
        return;
    }
    text_print_findings(out, &summary->findings, &(struct text_style){.details = true});
    fprintf(out, "%sIn the last %s:\n", summary->findings.count ? "\n" : "",
            units_duration(summary->traced_ns).text);
    text_print_totals(out, summary, true);
}

static void add_details(struct view *view, const struct board_row *row, view_lines *lines,
                        struct arena *arena)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    text_set_width(view->width);
    print_details(out, row);
    fclose(out);
    text_list all = {0};
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;)
        *list_append(arena, &all) = arena_text(arena, line);
    view->details_top = clamp(view->details_top + view->move, (int)all.count - (view->height - 2));
    for (size_t i = view->details_top; i < all.count; i++)
        add_line(lines, all.items[i], TONE_PLAIN, false, arena);
}

static const char *title_of(const struct view *view, const board_rows *rows, int64_t lost, int64_t now_us,
                            struct arena *arena)
{
    size_t troubled = 0;
    list_for_each (row, rows)
        troubled += is_urgent(row);
    return arena_printf(arena, "%.8s  %zu process%s, %zu with a finding%s; by %s%s",
                        units_time_of_day(now_us).text, rows->count, rows->count == 1 ? "" : "es", troubled,
                        lost ? arena_printf(arena, ", %" PRId64 " events LOST", lost) : "",
                        sort_names[view->sort], view->is_reversed ? ", reversed" : "");
}

static const char *keys_of(const struct view *view, struct arena *arena)
{
    if (view->is_typing)
        return arena_printf(arena, "Filter: %s_   Enter keep  Esc clear", view->filter);
    if (view->is_open)
        return "Up/Down scroll  Esc back  q quit";
    return arena_printf(arena, "Up/Down choose  Enter open  s sort  r reverse  / filter%s%s%s  q quit",
                        *view->filter ? " (" : "", view->filter, *view->filter ? ")" : "");
}

// The choice follows its process as rows change places. Until a key has made one, it stays on the first row.
static int choose(struct view *view, const board_rows *rows)
{
    int chosen = -1;
    for (int i = 0; i < (int)rows->count; i++)
        chosen = rows->items[i].record.pid.value == view->chosen_pid ? i : chosen;
    view->is_open &= rows->count && (chosen >= 0 || !view->chosen_pid);
    bool is_made = view->is_open || view->move || chosen >= 0;
    chosen = clamp(MAX(chosen, 0) + (view->is_open ? 0 : view->move), (int)rows->count - 1);
    view->chosen_pid = is_made && rows->count ? rows->items[chosen].record.pid.value : 0;
    return chosen;
}

view_lines view_compose(struct view *view, struct board *board, int64_t now_us, struct arena *arena)
{
    board_rows all = board_read(board, now_us, arena), rows = {0};
    list_for_each (row, &all)
        if (!*view->filter || matches(view, row))
            *list_append(arena, &rows) = *row;
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_rows, view);
    int chosen = choose(view, &rows);
    view_lines lines = {0};
    add_line(&lines, in_columns(title_of(view, &all, board_lost(board), now_us, arena), view->width, arena),
             TONE_PLAIN, true, arena);
    if (view->is_open && rows.count)
        add_details(view, &rows.items[chosen], &lines, arena);
    else
        add_table(view, &rows, chosen, &lines, arena);
    view->move = 0;
    while ((int)lines.count < view->height)
        add_line(&lines, "", TONE_PLAIN, false, arena);
    lines.count = MAX(view->height, 1);
    lines.items[lines.count - 1] =
        (struct view_line){in_columns(keys_of(view, arena), view->width, arena), TONE_PLAIN, true};
    return lines;
}

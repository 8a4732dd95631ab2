// A tree of phases as text, with G1's table of workers.
#include "format/text_phases.h"

#include <inttypes.h>

#include "format/text_parts.h"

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

void text_print_phases(FILE *out, const phase_list *phases)
{
    print_level(out, phases, TEXT_PHASES_INDENT);
}

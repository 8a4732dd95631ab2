// The pieces of text that several layouts share.
#include "format/text_parts.h"

#include <ctype.h>
#include <inttypes.h>

#include "model/histogram.h"

#define SERVICE_SUFFIX ".service"

#define STARS 40
#define LEAST_WIDTH 40
#define USUAL_WIDTH 100

static _Thread_local int chosen_width = USUAL_WIDTH;

int text_width(void)
{
    return chosen_width;
}

void text_set_width(int columns)
{
    chosen_width = MIN(MAX(columns, LEAST_WIDTH), USUAL_WIDTH);
}

// A class that does not fit loses its package first.
static const char *shorten_name(const char *name, int width)
{
    const char *last_dot = strrchr(name, '.');
    return unicode_width(name) > width && last_dot && isupper((unsigned char)last_dot[1]) ? last_dot + 1
                                                                                          : name;
}

void text_print_name(FILE *out, const char *name, int width)
{
    unicode_print_column(out, name ? shorten_name(name, width) : "-", width);
}

// What does not fit loses the unit's suffix, or the pod's namespace.
static void print_workload(FILE *out, const char *workload, int width)
{
    AUTO_FREE char *copy = must(strdup(workload));
    const char *slash = strchr(copy, '/');
    bool fits = unicode_width(copy) <= width;
    if (!fits && text_ends_with(copy, SERVICE_SUFFIX))
        copy[strlen(copy) - strlen(SERVICE_SUFFIX)] = '\0';
    unicode_print_column(out, !fits && slash ? slash + 1 : copy, width);
}

const char *text_service_title(const char *name, const char *workload, struct arena *arena)
{
    name = name ? name : "-";
    return workload ? arena_printf(arena, "%s [%s]", workload, name) : name;
}

void text_print_process(FILE *out, const struct record *record, int name_width)
{
    fprintf(out, "%7s ", units_count(record->pid).text);
    if (record->workload)
        print_workload(out, record->workload, name_width);
    else
        text_print_name(out, record->name, name_width);
    fputc(' ', out);
}

int text_begin_line(FILE *out, const struct record *record)
{
    int column = fprintf(out, "%s ", units_time_of_day(record->time_us).text);
    text_print_process(out, record, TEXT_NAME_WIDTH);
    return column + 8 + TEXT_NAME_WIDTH + 1;
}

void text_print_runtime(FILE *out, const struct attach *process)
{
    AUTO_ARENA struct arena arena = {0};
    unicode_print(out, process->runtime ? process->runtime : "-");
    if (process->runtime_version)
        unicode_print(out, arena_printf(&arena, " %s", process->runtime_version));
    if (process->collector)
        unicode_print(out, arena_printf(&arena, ", %s", process->collector));
    if (process->pod && process->pod_namespace)
        unicode_print(out, arena_printf(&arena, ", pod %s/%s", process->pod_namespace, process->pod));
    else if (process->container_name)
        unicode_print(out, arena_printf(&arena, ", container %s", process->container_name));
    else if (process->container_id)
        unicode_print(out, arena_printf(&arena, ", container %.12s", process->container_id));
    else if (process->unit && text_ends_with(process->unit, SERVICE_SUFFIX))
        unicode_print(out, arena_printf(&arena, ", unit %s", process->unit));
}

void text_print_missing(FILE *out, const char *lead, const missing_list *list, int indent)
{
    AUTO_ARENA struct arena arena = {0};
    const char *features = NULL; // that share a reason
    list_for_each (missing, list) {
        features =
            features ? arena_printf(&arena, "%.200s, %s", features, missing->feature) : missing->feature;
        if (missing + 1 < list->items + list->count && text_equals(missing[1].reason, missing->reason))
            continue;
        text_print_sentence(out, arena_printf(&arena, "%s %s: %s", lead, features, missing->reason), indent);
        features = NULL;
    }
}

void text_print_wrapped(FILE *out, const char *text, int column, int indent)
{
    AUTO_FREE char *words = must(strdup(text));
    char *rest = words;
    for (char *word; (word = strsep(&rest, " "));) {
        int width = unicode_width(word);
        if (word != words && column + 1 + width > text_width())
            column = fprintf(out, "\n%*s", indent, "") - 1;
        else if (word != words)
            column += fprintf(out, " ");
        unicode_print(out, word);
        column += width;
    }
    fputc('\n', out);
}

void text_print_sentence(FILE *out, const char *text, int indent)
{
    text_print_wrapped(out, text, fprintf(out, "%*s", indent, ""), indent + 2);
}

void text_print_histogram(FILE *out, const bucket_list *buckets, int indent, int max_rows)
{
    int64_t counts[HISTOGRAM_POWERS] = {0}, largest = 1;
    int first = HISTOGRAM_POWERS, last = -1;
    list_for_each (bucket, buckets) {
        int power = histogram_power(bucket->le_ns.value);
        counts[power] = bucket->count.value;
        largest = MAX(largest, counts[power]);
        first = MIN(first, power);
        last = MAX(last, power);
    }
    bool is_merged = last - first >= max_rows;
    for (; last - first >= max_rows; first++) {
        counts[first + 1] = add_saturating(counts[first + 1], counts[first]);
        largest = MAX(largest, counts[first + 1]);
    }
    if (last >= 0)
        fprintf(out, "%*s%16s : %-8s distribution\n", indent, "", "duration    ", "count");
    for (int power = 0; power < HISTOGRAM_POWERS; power++) {
        if (power < first || power > last)
            continue;
        int64_t upper_ns = INT64_C(1) << power;
        // The rare long pause is what people look for, so it always gets a star.
        int stars = counts[power] ? MAX((int)(STARS * (double)counts[power] / (double)largest), 1) : 0;
        fprintf(out, "%*s%6s -> %-6s : %-8" PRId64 " |%-*.*s|\n", indent, "",
                units_duration(known(is_merged && power == first ? 0 : upper_ns / 2)).text,
                units_duration(known(upper_ns)).text, counts[power], STARS, stars,
                "****************************************");
    }
}

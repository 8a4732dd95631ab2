// The table of `gcpausesnoop list`.
#include "format/format.h"
#include "format/text_parts.h"

#define NAME_WIDTH 28
#define DETAIL_INDENT 8

struct list_format {
    struct format format;
    bool has_rows;
};

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    struct list_format *list = (struct list_format *)format;
    bool skipped = record->type == RECORD_SKIP;
    const struct attach *process = skipped ? &record->skip.process : &record->attach;
    if (!list->has_rows)
        fprintf(out, "%7s %-*s %-9s %s\n", "PID", NAME_WIDTH, "NAME", "STATE", "RUNTIME");
    list->has_rows = true;
    text_print_process(out, record, NAME_WIDTH);
    fprintf(out, "%-9s ", skipped ? "skipped" : "traceable");
    text_print_runtime(out, process);
    fputc('\n', out);
    text_print_missing(out, process, DETAIL_INDENT);
    if (skipped) {
        fprintf(out, "%*s", DETAIL_INDENT, "");
        text_print_wrapped(out, record->skip.reason, DETAIL_INDENT, DETAIL_INDENT);
    }
}

static void finish(struct format *format, FILE *out)
{
    if (!((struct list_format *)format)->has_rows)
        fputs("No supported process was found.\n", out);
    free(format);
}

struct format *list_format_new(void)
{
    struct list_format *list = allocate_zeroed(sizeof(*list));
    list->format = (struct format){write_record, finish};
    return &list->format;
}

// The pieces of text that several layouts share.
#pragma once

#include "model/record.h"
#include "util/unicode.h"
#include "util/units.h"

#define TEXT_NAME_WIDTH 14
#define TEXT_DETAIL_INDENT 13

// The columns that this thread's text is fitted to. They are 100, unless it has set fewer.
int text_width(void);
void text_set_width(int columns);

// A process's name, which may be NULL, as a column.
void text_print_name(FILE *out, const char *name, int width);

// "orders.service [app.jar]", or the name alone. Either may be NULL.
const char *text_service_title(const char *name, const char *workload, struct arena *arena);

// A process's pid, and its workload or else its name, as two columns, each followed by a space.
void text_print_process(FILE *out, const struct record *record, int name_width);

// The time, pid and name that start an event's line. Returns the column reached.
int text_begin_line(FILE *out, const struct record *record);

// "jvm 17.0.9+9, G1, container web".
void text_print_runtime(FILE *out, const struct attach *process);

void text_print_missing(FILE *out, const char *lead, const missing_list *list, int indent);

// Continues a line that has reached `column`, and ends it. Further lines start at `indent`.
void text_print_wrapped(FILE *out, const char *text, int column, int indent);

// On lines of its own.
void text_print_sentence(FILE *out, const char *text, int indent);

// The shortest buckets are merged, if there are more than `max_rows`.
void text_print_histogram(FILE *out, const bucket_list *buckets, int indent, int max_rows);

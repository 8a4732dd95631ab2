// Summaries and intervals as text, and the table of all processes that ends the output.
#pragma once

#include "model/record.h"

#define OVERVIEW_MAX_ROWS 200

// Keeps the processes that were stopped or stalled for longest. A zeroed overview is empty.
struct overview {
    struct overview_row {
        int64_t stopped_ns;
        int64_t pid;
        char *line;
    } rows[OVERVIEW_MAX_ROWS];
    size_t count;
    int64_t left_out;
};

#define TEXT_FIGURE_COLUMNS "STOPPED  PAUSES    P50    P99    MAX  ALLOC  LOCKS  MOSTLY\n"

void text_print_summary(FILE *out, const struct record *record, bool names_host);

// All of that but its heading.
void text_print_totals(FILE *out, const struct summary *summary);

// The end of a table's row, under TEXT_FIGURE_COLUMNS.
void text_print_figures(FILE *out, const struct summary *summary);

void overview_add(struct overview *overview, const struct record *record);
void overview_print(const struct overview *overview, FILE *out);
void overview_clear(struct overview *overview);

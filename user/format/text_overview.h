// The table of all processes, worst first, and the summaries that wait to follow it.
#pragma once

#include "format/format.h"

#define OVERVIEW_MAX_ROWS 200

// A zeroed overview is empty.
struct overview {
    struct overview_row {
        struct finding worst; // only what ranks it; it has no name if nothing was wrong
        int64_t stopped_ns;
        int64_t pid;
        char *line;
        char *summary; // NULL if it has been printed
    } rows[OVERVIEW_MAX_ROWS];
    size_t count;
    int64_t left_out;
};

#define TEXT_FIGURE_COLUMNS "STOPPED  PAUSES    P99    MAX  HEAP  ALLOC  LOCKS  WORST\n"

// The end of a table's row, under TEXT_FIGURE_COLUMNS.
void text_print_figures(FILE *out, const struct summary *summary);

// Of a `summary`, whose text is still to be added.
struct overview_row overview_row_of(const struct record *record);

// Takes over the row. If there is no room, the least bad row goes, and its summary is printed now.
void overview_add(struct overview *overview, struct overview_row row, FILE *out);

void overview_print_table(const struct overview *overview, FILE *out);

// Prints the summaries, and leaves it empty.
void overview_finish(struct overview *overview, FILE *out);

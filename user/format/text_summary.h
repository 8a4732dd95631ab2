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

void text_print_summary(FILE *out, const struct record *record);

void overview_add(struct overview *overview, const struct record *record);

// Prints the table and frees its rows.
void overview_finish(struct overview *overview, FILE *out);

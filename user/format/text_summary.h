// Summaries and intervals as text.
#pragma once

#include "format/format.h"

void text_print_summary(FILE *out, const struct record *record, bool names_host,
                        const struct text_style *style);

// All of that but its heading and findings.
void text_print_totals(FILE *out, const struct summary *summary, bool has_tables);

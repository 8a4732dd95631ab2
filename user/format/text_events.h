// The line for each pause, cycle and allocation stall, and what --phases puts under it.
#pragma once

#include "format/format.h"

void text_print_event_columns(FILE *out);
void text_print_event(FILE *out, const struct record *record, const struct text_style *style);

// The ranking of services, and the figures for the whole fleet, that end a report of many recordings.
#pragma once

#include "format/format.h"

// `rank` counts from 0.
void text_print_service(FILE *out, const struct record *record, int64_t rank);
void text_print_fleet(FILE *out, const struct record *record, const struct text_style *style);

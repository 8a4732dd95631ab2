// A `stall` record as text.
#pragma once

#include "model/record.h"

void text_print_stall(FILE *out, const struct record *record);

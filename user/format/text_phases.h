// A tree of phases as text, with G1's table of workers.
#pragma once

#include "model/record.h"

#define TEXT_PHASES_INDENT 4

void text_print_phases(FILE *out, const phase_list *phases);

// Durations added up by name, in bounded memory. Zeroed tallies are empty; free their arena when done.
#pragma once

#include "model/record.h"

// Further names are added up as "(others)".
#define TALLIES_MAX_ROWS 256

struct tallies {
    tally_list rows;
    size_t next; // where to look first, since phases come in the same order each time
    struct arena arena;
};

void tally_add(struct tally *tally, int64_t ns);

// Either label may be NULL.
void tallies_add(struct tallies *tallies, const char *group, const char *name, int64_t ns);

// The labels still belong to the tallies.
tally_list tallies_longest_first(const struct tallies *tallies, struct arena *arena);

// The same, as each name's total.
number_map tallies_totals(const struct tallies *tallies, struct arena *arena);

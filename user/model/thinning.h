// Which records -q and --min leave out of the output. Totals are kept before this.
#pragma once

#include "model/record.h"

struct thinning {
    bool quiet;
    int64_t min_ns;
};

// Whether there can be any number of them: the records that -q hides, and that a stuck reader may cost.
bool record_is_event(const struct record *record);

bool thinning_keeps(const struct thinning *thinning, const struct record *record);

// A copy that borrows from the record. A `start` says that records will be left out, if any will.
struct record thinning_marked(const struct thinning *thinning, const struct record *record);

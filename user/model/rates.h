// A service's figures as rates, which can be compared however long or widely it was traced.
#pragma once

#include "model/record.h"

enum rate {
    RATE_STOPPED,
    RATE_PAUSES,
    RATE_P50,
    RATE_P99,
    RATE_MEMORY_WAITERS,
    RATE_LOCK_WAITERS,
    RATE_COUNT,
};

// As in JSON.
const char *rate_name(enum rate rate);

optional_real rate_of(const struct summary *summary, enum rate rate);

// Whether it differs by more than two runs of one program would, and by enough to matter.
bool rate_has_changed(const struct summary *before, const struct summary *after, enum rate rate);

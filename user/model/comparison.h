// Says what changed for each service between two sets of records.
#pragma once

#include "model/record.h"

enum side {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDE_COUNT
};

struct comparison *comparison_new(void);

// Takes records that have been through a summarizer.
void comparison_add(struct comparison *comparison, enum side side, const struct record *record);

bool comparison_has_process(const struct comparison *comparison, enum side side);

// Sends a `change` record for each service, the worst news first.
void comparison_send(struct comparison *comparison, const struct record_sink *sink);
void comparison_free(struct comparison *comparison);

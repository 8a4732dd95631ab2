// One process's problems, and the life of each finding: held back, open, explained by another, ended.
#pragma once

#include "model/record.h"

struct health_settings {
    int64_t slow_ns;
    bool is_old_recording;
};

// `first` is the process's `attach`, or else its first record. Findings go to the sink.
struct health *health_new(const struct record *first, struct health_settings settings,
                          struct record_sink sink);

// Sends the findings that this record brings. Returns whether it only repeats the evidence of one.
bool health_add(struct health *health, const struct record *record);

// Sends what is due by then, in the absence of further records.
void health_advance(struct health *health, int64_t now_us);

// `kinds` has a KIND_BIT for each.
bool health_has_open(const struct health *health, unsigned kinds);

// Sends an update of each open finding.
void health_update(struct health *health, int64_t now_us);

// No more records will come. Findings end only if the process has. `detach` may be NULL.
void health_close(struct health *health, const struct record *detach);

void health_free(struct health *health);

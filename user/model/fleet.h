// Adds up the processes of many recordings by service, which is a workload and a name, and over the whole
// fleet.
#pragma once

#include "model/record.h"

#define FLEET_WORST 10
// The `host` of records that are about many.
#define FLEET_HOST "*"

struct fleet *fleet_new(void);

// Takes records that have been through a summarizer.
void fleet_add(struct fleet *fleet, const struct record *record);

// If there was more than one recording, sends a `service` record for each, worst first, and then a
// `fleet` record. Frees the fleet.
void fleet_finish(struct fleet *fleet, const struct record_sink *sink);

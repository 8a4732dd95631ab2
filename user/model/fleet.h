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
void fleet_free(struct fleet *fleet);

// The same for all records of one service.
const char *fleet_service_key(const struct record *about, struct arena *arena);

// The `service` record for what `about` belongs to. The caller frees it, and it borrows from the fleet.
struct record fleet_service(struct fleet *fleet, const struct record *about);

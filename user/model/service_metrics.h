// How one service's records move its counters.
#pragma once

#include "model/metrics.h"

// Copies as much of an untrusted text as fits, with what is invisible escaped. NULL gives "".
void metrics_copy_label(char *label, size_t size, const char *text);

// Creates, at 0, the series that this process can move, because Prometheus sees no increase in a series'
// first value.
void service_metrics_expect(struct service_metrics *service, const struct attach *process, bool counts_locks);

// Returns how many of the record's names there was no room for.
int service_metrics_add(struct service_metrics *service, const struct record *record);

// False if the name was counted among the others.
bool named_counters_add(struct named_counters *counters, const char *name, int64_t count, int64_t ns);

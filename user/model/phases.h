// Arithmetic on phases.
#pragma once

#include "model/record.h"

#define WITHIN_PAUSE "pause"
#define WITHIN_CYCLE "cycle"

#define PHASE_CLEANUP "Safepoint cleanup"
#define PHASE_LEAVING "Leaving safepoint"
#define PHASE_REMAINDER "Other"
#define PHASE_WORKER_TOTAL "GC Worker Total"
#define PHASE_WORKER_START "GC Worker Start"
#define PHASE_WORKER_END "GC Worker End"

// Whether its figures are offsets from the start of the pause, and not lengths.
bool phase_is_moment(const struct phase *phase);

// Sets its length, minimum, average, maximum and difference from its workers'. False if none took part.
bool phase_summarize_workers(struct phase *phase);

// Gives a pause its top level: time to safepoint, the collector's phases, and the rest as "Other". Phases
// that would not fit in the pause are left out.
void pause_set_phases(struct pause *pause, const phase_list *phases, struct arena *arena);

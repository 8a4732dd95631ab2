// G1's serial steps. No table says where G1GCPhaseTimes keeps them and it changes between releases, so that
// is read from the code that logs them.
#pragma once

#include "arch.h"
#include "runtimes/hotspot/jvm.h"

#define G1_MAX_STEPS 48

struct g1_steps {
    // In the order in which they happen. A step that this build lacks has no terms.
    struct logged_field fields[G1_MAX_STEPS];
    size_t fields_bytes; // how much of the object they span
};

// Returns how many it found.
size_t g1_steps_find(struct jvm *jvm, struct g1_steps *steps);

// The steps' lengths, from a copy of the object.
phase_list g1_steps_phases(const struct g1_steps *steps, const struct copy_event *object,
                           struct arena *arena);

// G1 keeps times as doubles. Unknown for its marks of "not set", and for nonsense.
optional g1_duration(double value, int64_t unit_ns);

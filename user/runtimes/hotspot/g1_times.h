// G1's own table of a young pause: its serial steps, and what each worker did.
#pragma once

#include "runtimes/hotspot/g1_steps.h"

// The copies that one pause sent. A zeroed table is empty.
struct g1_table {
    const struct copy_event *fields;
    LIST_OF(const struct copy_event *) arrays; // each worker array is followed by its work counts
};

// Adds the probe. The result lives in the target's arena; NULL if the table cannot be had.
struct g1_steps *g1_times_prepare(struct jvm *jvm);

void g1_table_add(struct g1_table *table, const struct copy_event *copy, struct arena *arena);

// `references` go under the step that processes them. `origin_ticks` is the pause's start on the JVM's clock.
phase_list g1_table_phases(struct jvm *jvm, const struct g1_steps *steps, const struct g1_table *table,
                           const phase_list *references, int64_t origin_ticks, struct arena *arena);

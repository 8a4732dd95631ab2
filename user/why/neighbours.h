// Names the processes that had the CPUs while a pause waited for one.
#pragma once

#include "bpf/shared/events.h"
#include "runtime/target.h"

// Adds nothing unless the verdict is `cpu_contended`, and `seen` is of the pause that began then.
void neighbours_add(struct why *why, const struct neighbours_event *seen, int64_t pause_began_ns,
                    const struct target *target, struct arena *arena);

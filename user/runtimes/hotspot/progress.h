// What a JVM is in the middle of, even if that began before the attach.
#pragma once

#include "runtimes/hotspot/jvm.h"

// For struct runtime.
struct progress hotspot_progress(struct target *target, struct arena *arena);

// For struct runtime. Notes the pause or cycle that was under way when the probes went in.
void hotspot_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                        int64_t attached_ns);

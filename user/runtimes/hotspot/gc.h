// What the collector did: turns safepoints and the collector's own reports into pauses and cycles.
#pragma once

#include "runtimes/hotspot/jvm.h"

void gc_prepare(struct jvm *jvm);
void gc_prepare_without_reports(struct jvm *jvm);
void gc_decode(struct jvm *jvm, const struct event_header *event);

// The name of the cycles that a class of thread controls, or NULL if it controls none.
const char *gc_cycles_controlled_by(const struct jvm *jvm, uint64_t thread_vtable);

// Sends the records that were waiting for a later report.
void gc_flush(struct jvm *jvm);
void gc_release(struct jvm *jvm);

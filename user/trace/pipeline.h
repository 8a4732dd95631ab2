// Takes a live trace's records from any thread, through the ledger, to the output. It never waits for a
// reader.
#pragma once

#include "model/thinning.h"
#include "trace/outlet.h"

// Takes over the outlet.
struct pipeline *pipeline_new(struct outlet *outlet, struct thinning thinning, bool keeps_intervals);
struct record_sink pipeline_sink(struct pipeline *pipeline);
void pipeline_close_interval(struct pipeline *pipeline, const char *host, int64_t pid, int64_t traced_ns,
                             int64_t now_us);
void pipeline_note_cpu(struct pipeline *pipeline, const char *host, int64_t pid, int64_t process_ns,
                       int64_t gc_ns);
bool pipeline_is_broken(const struct pipeline *pipeline);

// As outlet_finish(). The pipeline itself remains, to discard what a stuck thread may still send.
bool pipeline_finish(struct pipeline *pipeline);

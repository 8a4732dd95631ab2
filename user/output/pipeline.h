// Takes a live trace's records from any thread, through findings and totals, to the output, the recording and
// the metrics. It never waits for a reader.
#pragma once

#include "format/format.h"
#include "model/thinning.h"
#include "output/exporter.h"

struct pipeline_settings {
    struct thinning thinning;
    optional slow_ns;
    const char *recording; // or NULL
    bool appends;
    bool keeps_intervals;
    bool keeps_metrics;
    bool counts_locks;
};

// Takes over the format. Reports its own failure.
struct pipeline *pipeline_new(const struct pipeline_settings *settings, struct format *format);
struct record_sink pipeline_sink(struct pipeline *pipeline);

// NULL without --listen.
struct exporter *pipeline_exporter(const struct pipeline *pipeline);

void pipeline_close_interval(struct pipeline *pipeline, const char *host, int64_t pid, int64_t traced_ns,
                             int64_t now_us);
void pipeline_note_cpu(struct pipeline *pipeline, const char *host, int64_t pid, int64_t process_ns,
                       int64_t gc_ns);

// Lets findings open and end in a process that sends no records.
void pipeline_advance(struct pipeline *pipeline, int64_t now_us);

// `kinds` has a KIND_BIT for each.
bool pipeline_has_open_finding(struct pipeline *pipeline, unsigned kinds);

void pipeline_reopen_recording(struct pipeline *pipeline);

// Whether the reader of standard output has gone away, or a write to it has failed.
bool pipeline_is_broken(const struct pipeline *pipeline);

// Waits until all is written. False after an error, which it reports; a closed standard output is none. The
// pipeline itself remains, to discard what a stuck thread may still send.
bool pipeline_finish(struct pipeline *pipeline);

// Whether there was any finding. It is for after the finish.
bool pipeline_has_found(const struct pipeline *pipeline);

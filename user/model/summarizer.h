// Keeps each process's totals. Records pass through it, and it adds the summaries and intervals.
//
// A `summary` in the input is kept in place of a computed one, because the input may have been thinned.
// Not thread-safe.
#pragma once

#include "model/record.h"

struct summarizer *summarizer_new(struct record_sink next, bool keeps_intervals);
void summarizer_add(struct summarizer *summarizer, const struct record *record);

// Sends the `interval` that ends now, when the process has been traced for `traced_ns`.
void summarizer_close_interval(struct summarizer *summarizer, const char *host, int64_t pid,
                               int64_t traced_ns, int64_t now_us);

// Summarises the process that a record is about, as traced from `began_us`, though it has no `detach`.
void summarizer_close(struct summarizer *summarizer, const struct record *about, int64_t began_us,
                      int64_t traced_ns, optional in_window_ns);

// Summarises the processes that never got a `detach`, and frees the summarizer.
void summarizer_finish(struct summarizer *summarizer);

// The CPU time used since the attach, for the next interval or summary.
void summarizer_note_cpu(struct summarizer *summarizer, const char *host, int64_t pid, int64_t process_ns,
                         int64_t gc_ns);

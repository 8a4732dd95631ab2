// Keeps each process's totals. Records pass through it, and it adds the summaries and intervals.
//
// A `summary` in the input is kept in place of a computed one, because the input may have been thinned.
// Not thread-safe.
#pragma once

#include "model/record.h"

struct ledger *ledger_new(struct record_sink next, bool keeps_intervals);
void ledger_add(struct ledger *ledger, const struct record *record);

// Sends the `interval` that ends now, when the process has been traced for `traced_ns`.
void ledger_close_interval(struct ledger *ledger, const char *host, int64_t pid, int64_t traced_ns,
                           int64_t now_us);

// Summarises the process that a record is about, as traced from `began_us`, though it has no `detach`.
void ledger_close(struct ledger *ledger, const struct record *about, int64_t began_us, int64_t traced_ns,
                  optional in_window_ns);

// Summarises the processes that never got a `detach`, and frees the ledger.
void ledger_finish(struct ledger *ledger);

// The CPU time used since the attach, for the next interval or summary.
void ledger_note_cpu(struct ledger *ledger, const char *host, int64_t pid, int64_t process_ns, int64_t gc_ns);

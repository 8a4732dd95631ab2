// The part of a `lock` record that falls inside a window of time.
#pragma once

#include "model/replay.h"

// A record with no `span_ns` is of the waits that ended in a period of at most this, from its time on.
#define LOCK_PERIOD_US INT64_C(10000000)

// For one with no `span_ns`, `period_end_us` is when the next period began, or tracing ended. The share
// borrows from the record. False if no part is inside.
bool lock_share(const struct record *record, int64_t period_end_us, struct window window,
                struct record *share);

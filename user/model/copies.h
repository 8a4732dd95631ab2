// Copies of records and their parts, for keeping after a sink's call has returned.
#pragma once

#include "model/record.h"

// Of a `start` or an `attach`. The caller frees it.
struct record opening_copy(const struct record *record);

struct lock lock_copy(const struct lock *lock, struct arena *arena);

// Copies of records and their parts, for keeping after a sink's call has returned.
#pragma once

#include "model/record.h"

// Of a `start`, an `attach` or a `finding`. The caller frees it.
struct record opening_copy(const struct record *record);

struct lock lock_copy(const struct lock *lock, struct arena *arena);
struct finding finding_copy(const struct finding *finding, struct arena *arena);
missing_list missing_copy(const missing_list *list, struct arena *arena);

// NULL for NULL.
struct why *why_copy(const struct why *why, struct arena *arena);

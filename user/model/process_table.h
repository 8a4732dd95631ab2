// Something for each process that has not ended, by host and pid. A zeroed table is empty. The states stay
// the caller's.
#pragma once

#include "util/base.h"

struct process_table {
    struct process_entry *entries;
};

// NULL if the process has none.
void *process_table_find(const struct process_table *table, const char *host, int64_t pid);

// For a process that has none.
void process_table_add(struct process_table *table, const char *host, int64_t pid, void *state);

// Returns its state, or NULL. After this, the same host and pid are another process.
void *process_table_take(struct process_table *table, const char *host, int64_t pid);

// The same for the one that was added first.
void *process_table_take_oldest(struct process_table *table);

// What a format keeps for each process that has not ended, by host and pid. A zeroed table is empty.
#pragma once

#include "model/record.h"

struct process_table {
    struct process_entry *entries;
};

// Where the state of a record's process is kept. It holds NULL at first.
void **process_table_slot(struct process_table *table, const struct record *record);

// After this, the same host and pid are another process. The state stays the caller's.
void process_table_remove(struct process_table *table, const struct record *record);

// Empties the table, and gives each state to `release` unless that is NULL.
void process_table_clear(struct process_table *table, void (*release)(void *state));

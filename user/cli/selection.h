// The first step for records that are read back: keeps those that the user asked for, and gives each the
// `workload` that only its process's `attach` has in a file.
#pragma once

#include "model/process_table.h"
#include "model/record.h"
#include "process/scope.h"

struct selection {
    const struct scope *scope;
    const char *cgroup; // as the user gave it, or NULL
    struct record_sink next;
    struct process_table processes;
};

void selection_add(struct selection *selection, const struct record *record);
void selection_clear(struct selection *selection);

// How much CPU time a whole process used from the end of one concurrent cycle to the end of the next.
#pragma once

#include "model/record.h"
#include "process/process.h"

struct cycle_cpu {
    struct cpu_reading {
        int64_t time_us;
        optional ns;
    } earlier, later;
    optional at_last_end_ns[2]; // cycles of the old generation overlap the others, so they are kept apart
};

// At the attach.
void cycle_cpu_start(struct cycle_cpu *cpu, const struct process *process);

// For each `cycle` record in turn.
optional cycle_cpu_take(struct cycle_cpu *cpu, const struct process *process, const struct record *record);

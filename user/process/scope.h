// Which processes the user asked for. The filters intersect, and a zeroed scope admits all.
#pragma once

#include <regex.h>

#include "process/cgroup.h"

struct scope {
    pid_list pids;
    cgroup_directories cgroups;
    const regex_t *name;
    const regex_t *workload;
    LIST_OF(const char *) runtimes;
    bool has_default_runtimes; // so the user did not choose to leave the others out
    bool only_descendants;     // of this program
};

bool scope_admits_pid(const struct scope *scope, pid_t pid);

// By cgroup and ancestry.
bool scope_admits_process(const struct scope *scope, const struct process *process);
bool scope_admits_names(const struct scope *scope, const char *name, const char *workload);
bool scope_admits_runtime(const struct scope *scope, const char *runtime);

// Whether a process that was not asked for can be found, and then turned away.
bool scope_may_reject(const struct scope *scope);

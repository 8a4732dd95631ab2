// Which recorded processes the user asked for.
#include "cli/selection.h"

#include <limits.h>

struct selected {
    bool is_in_cgroup;
    char workload[]; // empty if it has none
};

static bool is_in_cgroup(const struct selection *selection, const struct attach *process)
{
    return !selection->cgroup || (process && cgroup_path_is_within(process->cgroup, selection->cgroup));
}

static void forget(struct selection *selection, const struct record *record)
{
    free(process_table_take(&selection->processes, record->host, record->pid.value));
}

static void remember(struct selection *selection, const struct record *attach)
{
    const char *workload = attach->workload ? attach->workload : "";
    struct selected *process = allocate_zeroed(sizeof(*process) + strlen(workload) + 1);
    process->is_in_cgroup = is_in_cgroup(selection, &attach->attach);
    memcpy(process->workload, workload, strlen(workload));
    forget(selection, attach);
    process_table_add(&selection->processes, attach->host, attach->pid.value, process);
}

void selection_add(struct selection *selection, const struct record *record)
{
    if (!record->pid.known) {
        record_send(&selection->next, record);
        return;
    }
    if (record->type == RECORD_ATTACH)
        remember(selection, record);
    bool is_skip = record->type == RECORD_SKIP;
    const struct selected *process =
        is_skip ? NULL : process_table_find(&selection->processes, record->host, record->pid.value);
    struct record named = *record;
    if (process)
        named.workload = *process->workload ? process->workload : NULL;
    const struct scope *scope = selection->scope;
    if ((process ? process->is_in_cgroup : is_in_cgroup(selection, is_skip ? &record->skip.process : NULL)) &&
        scope_admits_pid(scope, (pid_t)MIN(record->pid.value, INT_MAX)) &&
        scope_admits_names(scope, named.name, named.workload))
        record_send(&selection->next, &named);
    if (record->type == RECORD_DETACH)
        forget(selection, record);
}

void selection_clear(struct selection *selection)
{
    for (void *process; (process = process_table_take_oldest(&selection->processes));)
        free(process);
}

// Which processes the user asked for.
#include "process/scope.h"

#include <unistd.h>

#define MAX_GENERATIONS 1024

bool scope_admits_pid(const struct scope *scope, pid_t pid)
{
    list_for_each (wanted, &scope->pids)
        if (*wanted == pid)
            return true;
    return !scope->pids.count;
}

static bool descends_from_us(const struct process *process)
{
    long parent = process_status_number(process, "PPid");
    for (int generation = 0; generation < MAX_GENERATIONS && parent > 0 && parent != getpid(); generation++) {
        // If an ancestor has just exited, its children have a new parent: start again.
        struct process ancestor;
        bool alive = process_open(&ancestor, (pid_t)parent);
        parent = process_status_number(alive ? &ancestor : process, "PPid");
        if (alive)
            process_close(&ancestor);
    }
    return parent == getpid();
}

bool scope_admits_process(const struct scope *scope, const struct process *process)
{
    if (scope->only_descendants && !descends_from_us(process))
        return false;
    list_for_each (directory, &scope->cgroups)
        if (cgroup_holds(*directory, process->pid))
            return true;
    return !scope->cgroups.count;
}

static bool passes(const regex_t *filter, const char *text)
{
    return !filter || (text && regexec(filter, text, 0, NULL, 0) == 0);
}

bool scope_admits_names(const struct scope *scope, const char *name, const char *workload)
{
    return passes(scope->name, name) && passes(scope->workload, workload);
}

bool scope_admits_runtime(const struct scope *scope, const char *runtime)
{
    list_for_each (wanted, &scope->runtimes)
        if (text_equals(*wanted, runtime))
            return true;
    return !scope->runtimes.count;
}

bool scope_may_reject(const struct scope *scope)
{
    return !scope->pids.count &&
           (scope->name || scope->workload || scope->cgroups.count ||
            (scope->runtimes.count && !scope->has_default_runtimes) || scope->only_descendants);
}

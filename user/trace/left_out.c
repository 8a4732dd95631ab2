// Counts the processes that are passed over only because their runtime is not traced by default.
#include "trace/left_out.h"

#include "runtime/target.h"
#include "util/log.h"

static bool passes_name_filters(const struct scope *scope, const struct process *process)
{
    struct target target;
    if (!scope->name && !scope->workload)
        return true;
    if (!target_open(&target, process->pid, "", (struct record_sink){0}))
        return false;
    target_examine(&target);
    bool passes = scope_admits_names(scope, target.name, target.workload);
    target_close(&target);
    return passes;
}

void left_out_note(struct left_out *left_out, const struct scope *scope, const struct process *process,
                   const struct runtime *runtime)
{
    if (scope->has_default_runtimes && !scope_admits_runtime(scope, runtime->name) &&
        scope_admits_process(scope, process) && passes_name_filters(scope, process))
        left_out->counts[(runtime_number(runtime) - 1) % MAX_RUNTIMES]++;
}

void left_out_tell(const struct left_out *left_out)
{
    AUTO_ARENA struct arena arena = {0};
    const char *list = NULL;
    unsigned total = 0;
    for (size_t i = 0; i < MAX_RUNTIMES && runtimes[i]; i++) {
        unsigned count = left_out->counts[i];
        total += count;
        if (count)
            list = arena_printf(&arena, "%s%s%u %s", list ? list : "", list ? " and " : "", count,
                                runtimes[i]->name);
    }
    if (total)
        log_notice("left out %s %s; --runtime all includes %s", list, total == 1 ? "process" : "processes",
                   total == 1 ? "it" : "them");
}

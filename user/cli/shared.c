// What several commands do first or last.
#include "cli/shared.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/log.h"

static bool may_inspect_processes(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    if (sets[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE))
        return true;
    return log_error(geteuid()
                         ? "this needs root; run it with sudo"
                         : "root lacks CAP_SYS_PTRACE here; run it on the host or in a privileged container");
}

static bool proc_is_ours(void)
{
    char self[32] = {0};
    return (readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid()) ||
           log_error(
               "/proc does not belong to this PID namespace; mount one that does (unshare --mount-proc)");
}

static bool pid_exists(pid_t pid)
{
    struct process process;
    if (!process_open(&process, pid))
        return errno == ESRCH
                   ? log_error("no such process: %d; `gcpausesnoop list` shows those that can be traced", pid)
                   : log_error("cannot open process %d: %s; give a process's id, not a thread's", pid,
                               strerror(errno));
    process_close(&process);
    return true;
}

bool cli_prepare_scope(struct options *options)
{
    struct scope *scope = &options->settings.scope;
    if (!may_inspect_processes() || !proc_is_ours())
        return false;
    list_for_each (pid, &scope->pids)
        if (!pid_exists(*pid))
            return false;
    if (!options->cgroup)
        return true;
    scope->cgroups = cgroup_resolve(options->cgroup, &options->arena);
    return scope->cgroups.count ||
           log_error(
               "no such cgroup: %s; give a directory under /sys/fs/cgroup, or a path from /proc/PID/cgroup",
               options->cgroup);
}

struct text_style cli_text_style(const struct options *options, bool live)
{
    const char *no_colour = getenv("NO_COLOR");
    bool colour = (live || !options->settings.output) && isatty(STDOUT_FILENO) &&
                  !(no_colour && *no_colour) && !text_equals(getenv("TERM"), "dumb");
    return (struct text_style){.colour = colour,
                               .phases = options->phases,
                               .details = options->details,
                               .quiet = options->settings.thinning.quiet,
                               .min_ns = options->settings.thinning.min_ns,
                               .live = live,
                               .may_run_on =
                                   live && !options->settings.scope.pids.count && !options->settings.command};
}

struct format *cli_output_format(const struct options *options, bool live)
{
    return options->format ? options->format() : text_format_new(cli_text_style(options, live));
}

bool cli_flush(FILE *out)
{
    return (fflush(out) == 0 && !ferror(out)) || errno == EPIPE ||
           log_error("cannot write the output: %s", strerror(errno));
}

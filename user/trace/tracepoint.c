// Attaches to the tracepoints that only tracefs can name.
#include "trace/tracepoint.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base.h"

// A mount that is attached nowhere: no other process sees it, and it goes when the descriptor is closed.
static int open_tracefs(void)
{
    if (access("/sys/kernel/tracing/events", F_OK) == 0)
        return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int context_fd = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (context_fd < 0 || fsconfig(context_fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return fsmount(context_fd, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

struct bpf_link *tracepoint_attach(const struct bpf_program *program, const char *name)
{
    char path[128], id[32] = {0};
    snprintf(path, sizeof(path), "events/%s/id", name);
    AUTO_CLOSE int tracefs_fd = open_tracefs();
    AUTO_CLOSE int id_fd = tracefs_fd < 0 ? -1 : openat(tracefs_fd, path, O_RDONLY | O_CLOEXEC);
    if (id_fd < 0 || read(id_fd, id, sizeof(id) - 1) <= 0)
        return NULL;
    struct perf_event_attr attributes = {
        .size = sizeof(attributes), .type = PERF_TYPE_TRACEPOINT, .config = strtoull(id, NULL, 10)};
    // A program on one CPU's event runs on all of them.
    int event_fd = (int)syscall(SYS_perf_event_open, &attributes, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
    return event_fd < 0 ? NULL : bpf_program__attach_perf_event(program, event_fd);
}

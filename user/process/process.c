// One process, held through descriptors.
#include "process/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "process/root.h"
#include "util/transient_error.h"

static size_t read_memory(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    ssize_t length = pread(((const struct process *)memory)->memory_fd, buffer, size, (off_t)address);
    return MAX(length, 0);
}

bool process_open(struct process *process, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d", pid);
    *process = (struct process){.memory.read = read_memory, .pid = pid, .directory_fd = -1, .memory_fd = -1};
    process->pidfd = transient_error_check((int)syscall(SYS_pidfd_open, pid, 0));
    if (process->pidfd < 0)
        return false;
    process->directory_fd = transient_error_check(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    // If it is still alive now, the directory is its own.
    int error = process_has_exited(process) ? ESRCH : process->directory_fd < 0 ? errno : 0;
    if (error)
        process_close(process);
    errno = error;
    return !error;
}

bool process_open_memory(struct process *process)
{
    process->memory_fd = transient_error_check(openat(process->directory_fd, "mem", O_RDONLY | O_CLOEXEC));
    return process->memory_fd >= 0;
}

void process_close(struct process *process)
{
    close_variable(&process->pidfd);
    close_variable(&process->directory_fd);
    close_variable(&process->memory_fd);
}

bool process_has_exited(const struct process *process)
{
    return poll(&(struct pollfd){.fd = process->pidfd, .events = POLLIN}, 1, 0) > 0;
}

int64_t process_cpu_ns(const struct process *process)
{
    clockid_t clock;
    struct timespec used;
    // If it is still alive afterwards, the clock was its own.
    if (clock_getcpuclockid(process->pid, &clock) != 0 || clock_gettime(clock, &used) != 0 ||
        process_has_exited(process))
        return -1;
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

char *process_read_file(const struct process *process, const char *name, size_t limit, size_t *length,
                        struct arena *arena)
{
    AUTO_CLOSE int fd = transient_error_check(openat(process->directory_fd, name, O_RDONLY | O_CLOEXEC));
    AUTO_FREE char *buffer = must(malloc(limit));
    ssize_t size = fd < 0 ? -1 : read(fd, buffer, limit);
    if (size < 0)
        return NULL;
    if (length)
        *length = size;
    return memcpy(arena_allocate(arena, size + 1), buffer, size);
}

long process_status_number(const struct process *process, const char *key)
{
    AUTO_ARENA struct arena arena = {0};
    const char *status = process_read_file(process, "status", 65536, NULL, &arena);
    const char *line = status ? strstr(status, arena_printf(&arena, "\n%s:", key)) : NULL;
    return line ? strtol(line + strlen(key) + 2, NULL, 10) : -1;
}

const char *process_program_name(const struct process *process, struct arena *arena)
{
    char path[PATH_MAX] = {0};
    if (readlinkat(process->directory_fd, "exe", path, sizeof(path) - 1) <= 0) {
        char *comm = process_read_file(process, "comm", 64, NULL, arena);
        return comm ? strsep(&comm, "\n") : NULL;
    }
    if (text_ends_with(path, " (deleted)"))
        path[strlen(path) - strlen(" (deleted)")] = '\0';
    return arena_text(arena, basename(path));
}

int process_open_in_root(const struct process *process, const char *path)
{
    AUTO_CLOSE int root_fd =
        transient_error_check(openat(process->directory_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC));
    return root_fd < 0 ? -1 : root_open_file(root_fd, path);
}

pid_list process_list_all(struct arena *arena)
{
    pid_list pids = {0};
    DIR *proc = opendir("/proc");
    for (struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            *list_append(arena, &pids) = pid;
    }
    if (proc)
        closedir(proc);
    else
        transient_error_note();
    return pids;
}

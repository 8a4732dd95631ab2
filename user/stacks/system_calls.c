// Says which system call a thread is blocked in, and on what.
#include "stacks/system_calls.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

enum operand {
    NO_FILE,
    DESCRIPTOR,  // in the first argument
    FIRST_PATH,  // in the first argument
    SECOND_PATH, // in the second
};

#define CALL(name, operand)                                                                                  \
    {                                                                                                        \
        SYS_##name, #name, operand                                                                           \
    }

// Those that can block.
static const struct system_call {
    int number;
    const char *name;
    enum operand operand;
} calls[] = {
    CALL(read, DESCRIPTOR),
    CALL(write, DESCRIPTOR),
    CALL(readv, DESCRIPTOR),
    CALL(writev, DESCRIPTOR),
    CALL(pread64, DESCRIPTOR),
    CALL(pwrite64, DESCRIPTOR),
    CALL(preadv, DESCRIPTOR),
    CALL(pwritev, DESCRIPTOR),
    CALL(fsync, DESCRIPTOR),
    CALL(fdatasync, DESCRIPTOR),
    CALL(sync_file_range, DESCRIPTOR),
    CALL(ftruncate, DESCRIPTOR),
    CALL(fallocate, DESCRIPTOR),
    CALL(flock, DESCRIPTOR),
    CALL(fcntl, DESCRIPTOR),
    CALL(ioctl, DESCRIPTOR),
    CALL(lseek, DESCRIPTOR),
    CALL(fstat, DESCRIPTOR),
    CALL(getdents64, DESCRIPTOR),
    CALL(close, DESCRIPTOR),
    CALL(sendfile, DESCRIPTOR),
    CALL(splice, DESCRIPTOR),
    CALL(sendto, DESCRIPTOR),
    CALL(sendmsg, DESCRIPTOR),
    CALL(recvfrom, DESCRIPTOR),
    CALL(recvmsg, DESCRIPTOR),
    CALL(connect, DESCRIPTOR),
    CALL(accept, DESCRIPTOR),
    CALL(accept4, DESCRIPTOR),
    CALL(openat, SECOND_PATH),
    CALL(newfstatat, SECOND_PATH),
    CALL(statx, SECOND_PATH),
    CALL(unlinkat, SECOND_PATH),
    CALL(renameat2, SECOND_PATH),
    CALL(futex, NO_FILE),
    CALL(nanosleep, NO_FILE),
    CALL(clock_nanosleep, NO_FILE),
    CALL(ppoll, NO_FILE),
    CALL(pselect6, NO_FILE),
    CALL(epoll_pwait, NO_FILE),
    CALL(wait4, NO_FILE),
    CALL(waitid, NO_FILE),
    CALL(mmap, NO_FILE),
    CALL(munmap, NO_FILE),
    CALL(mprotect, NO_FILE),
    CALL(madvise, NO_FILE),
    CALL(msync, NO_FILE),
    CALL(sched_yield, NO_FILE),
    CALL(restart_syscall, NO_FILE),
#ifdef SYS_open // newer architectures have only the forms above
    CALL(open, FIRST_PATH),
    CALL(stat, FIRST_PATH),
    CALL(access, FIRST_PATH),
    CALL(rename, FIRST_PATH),
    CALL(unlink, FIRST_PATH),
    CALL(poll, NO_FILE),
    CALL(select, NO_FILE),
    CALL(epoll_wait, NO_FILE),
    CALL(pause, NO_FILE),
#endif
};

static const struct system_call *find_call(int64_t number)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return NULL;
}

static const char *path_of_descriptor(const struct process *process, int fd, struct arena *arena)
{
    char path[PATH_MAX] = {0};
    return readlinkat(process->directory_fd, arena_printf(arena, "fd/%d", fd), path, sizeof(path) - 1) > 0
               ? arena_text(arena, path)
               : NULL;
}

void system_call_describe(const struct process *process, const struct thread_registers *registers,
                          struct thread *thread, struct arena *arena)
{
    if (registers->syscall < 0)
        return;
    const struct system_call *call = find_call(registers->syscall);
    thread->blocked_in =
        call ? call->name : arena_printf(arena, "syscall_%" PRId64, (int64_t)registers->syscall);
    if (call && call->operand == DESCRIPTOR)
        thread->path = path_of_descriptor(process, (int)registers->syscall_arguments[0], arena);
    else if (call && call->operand != NO_FILE)
        thread->path = memory_text(
            &process->memory, registers->syscall_arguments[call->operand == SECOND_PATH], PATH_MAX, arena);
}

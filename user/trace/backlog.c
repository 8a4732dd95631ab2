// The processes that have no worker, and are to be looked at later.
#include "trace/backlog.h"

#include <uthash.h>

#define FIRST_RETRY_NS (100 * NS_PER_MS)
#define MAX_DOUBLINGS 5
// A .NET process shows that it has a runtime each time that it compiles some code.
#define UNWANTED_FOR_NS (10 * NS_PER_S)

struct postponed {
    pid_t pid;
    int failures; // 0 if it was unwanted
    bool wants_look;
    bool is_told;
    int64_t due_ns;
    UT_hash_handle hh;
};

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-core.NullDereference): misreads uthash

static struct postponed *find(const struct backlog *backlog, pid_t pid)
{
    struct postponed *process;
    HASH_FIND_INT(backlog->processes, &pid, process);
    return process;
}

static struct postponed *find_or_add(struct backlog *backlog, pid_t pid)
{
    struct postponed *process = find(backlog, pid);
    if (!process) {
        process = allocate_zeroed(sizeof(*process));
        process->pid = pid;
        HASH_ADD_INT(backlog->processes, pid, process);
    }
    return process;
}

int backlog_note_failure(struct backlog *backlog, pid_t pid, int64_t now_ns)
{
    struct postponed *process = find_or_add(backlog, pid);
    process->due_ns = now_ns + (FIRST_RETRY_NS << MIN(process->failures, MAX_DOUBLINGS));
    process->wants_look = true;
    return ++process->failures;
}

void backlog_note_unwanted(struct backlog *backlog, pid_t pid, int64_t now_ns)
{
    backlog_forget(backlog, pid);
    find_or_add(backlog, pid)->due_ns = now_ns + UNWANTED_FOR_NS;
}

bool backlog_defers(struct backlog *backlog, pid_t pid)
{
    struct postponed *process = find(backlog, pid);
    if (process)
        process->wants_look = true;
    return process;
}

bool backlog_should_tell(struct backlog *backlog, pid_t pid)
{
    struct postponed *process = find_or_add(backlog, pid);
    bool was_told = process->is_told;
    process->is_told = true;
    return !was_told;
}

void backlog_forget(struct backlog *backlog, pid_t pid)
{
    struct postponed *process = find(backlog, pid);
    if (process)
        HASH_DEL(backlog->processes, process);
    free(process);
}

bool backlog_has_failures(const struct backlog *backlog)
{
    for (const struct postponed *process = backlog->processes; process; process = process->hh.next)
        if (process->failures)
            return true;
    return false;
}

bool backlog_has_failed(const struct backlog *backlog, pid_t pid)
{
    const struct postponed *process = find(backlog, pid);
    return process && process->failures;
}

void backlog_run(struct backlog *backlog, int64_t now_ns, void (*look)(void *context, pid_t pid),
                 void *context)
{
    struct postponed *process, *following;
    HASH_ITER (hh, backlog->processes, process, following) {
        if (process->due_ns > now_ns)
            continue;
        process->due_ns = INT64_MAX; // it keeps its count of failures meanwhile
        if (process->wants_look)
            look(context, process->pid);
        else
            backlog_forget(backlog, process->pid);
    }
}

// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-core.NullDereference)

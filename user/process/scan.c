// One pass over /proc, or over some processes, in the background.
#include "process/scan.h"

#include <stdatomic.h>

#include "util/thread.h"
#include "util/transient_error.h"

struct scan {
    struct scan_listener listener;
    struct arena arena;
    pid_list pids;
    atomic_size_t next;
    size_t next_at_last_check;
    atomic_int references;
};

void scan_release(struct scan *scan)
{
    if (!scan || --scan->references)
        return;
    arena_free(&scan->arena);
    free(scan);
}

static void *run(void *argument)
{
    struct scan *scan = argument;
    for (size_t index; (index = scan->next++) < scan->pids.count;) {
        unsigned errors = transient_error_count();
        struct process process;
        if (process_open(&process, scan->pids.items[index])) {
            if (scan->listener.wanted(scan->listener.context, &process))
                scan->listener.found(scan->listener.context, process.pid);
            process_close(&process);
        }
        if (transient_error_count() != errors)
            scan->listener.failed(scan->listener.context, transient_error_latest());
    }
    scan_release(scan);
    return NULL;
}

bool scan_continue(struct scan *scan)
{
    size_t next = scan->next;
    if (next >= scan->pids.count)
        return false;
    if (next == scan->next_at_last_check) {
        scan->references++;
        if (!thread_start(run, scan))
            scan->references--;
    }
    scan->next_at_last_check = next;
    return true;
}

struct scan *scan_start_on(struct scan_listener listener, const pid_list *pids)
{
    struct scan *scan = allocate_zeroed(sizeof(*scan));
    scan->listener = listener;
    list_for_each (pid, pids)
        *list_append(&scan->arena, &scan->pids) = *pid;
    scan->references = 1;
    scan_continue(scan);
    return scan;
}

struct scan *scan_start(struct scan_listener listener)
{
    AUTO_ARENA struct arena arena = {0};
    unsigned errors = transient_error_count();
    pid_list pids = process_list_all(&arena);
    if (transient_error_count() != errors)
        listener.failed(listener.context, transient_error_latest());
    return scan_start_on(listener, &pids);
}

bool scan_is_taken_up(const struct scan *scan)
{
    return scan->next >= scan->pids.count;
}

// One pass over /proc in the background.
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
            if (scan->listener.wanted(&process))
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

struct scan *scan_start(struct scan_listener listener)
{
    struct scan *scan = allocate_zeroed(sizeof(*scan));
    scan->listener = listener;
    unsigned errors = transient_error_count();
    scan->pids = process_list_all(&scan->arena);
    if (transient_error_count() != errors)
        listener.failed(listener.context, transient_error_latest());
    scan->references = 1;
    scan_continue(scan);
    return scan;
}

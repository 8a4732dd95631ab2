// Finds the processes that map a runtime: by one scan of /proc, and from then on by the kernel's word.
#include "trace/discovery.h"

#include "process/mapping_watch.h"
#include "process/scan.h"
#include "util/clock.h"
#include "util/log.h"

// Every program that starts on the host makes news. While it keeps coming it is taken in ever larger batches,
// but a command of our own is watched closely so that its first pause is seen.
#define FIRST_BATCH_NS (4 * NS_PER_MS)
#define LONGEST_BATCH_NS (100 * NS_PER_MS)
#define LONGEST_BATCH_FOR_COMMAND_NS (10 * NS_PER_MS)
#define SCAN_CHECK_NS (100 * NS_PER_MS)
#define MIN_NS_BETWEEN_SCANS NS_PER_S
#define MIN_NS_BETWEEN_COMPLAINTS (60 * NS_PER_S)

struct discovery {
    const struct scope *scope;
    struct worker_table *workers;
    struct mapping_watch *watch;
    struct event *watch_ready;
    int64_t batch_ns;
    struct event *batch_timer;
    struct event *scan_timer;
    struct scan *scan;
    bool scan_due;
    int64_t next_scan_ns;
    struct queue found; // pids, from the scan's threads
    atomic_int scan_error;
    struct event *found_ready;
    bool has_complained;
    int64_t complained_ns;
};

static void offer(const struct discovery *discovery, pid_t pid, enum discovery_hint hint)
{
    // With -p the table of workers already has all that were asked for, and a new process with such a pid is
    // not one.
    if (!discovery->scope->pids.count || worker_table_has(discovery->workers, pid))
        worker_table_consider(discovery->workers, pid, hint);
}

static void on_mapped(void *context, pid_t pid, const char *path)
{
    const struct runtime *runtime = runtime_of_library(path);
    if (runtime)
        offer(context, pid, runtime->match(path) == MATCH_LIBRARY ? HINT_LOADS_RUNTIME : HINT_HAS_RUNTIME);
}

static void request_scan(void *context)
{
    struct discovery *discovery = context;
    discovery->scan_due = true;
    if (!evtimer_pending(discovery->scan_timer, NULL))
        event_active(discovery->scan_timer, 0, 0);
}

static void on_watch_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct discovery *discovery = context;
    if (!mapping_watch_drain(discovery->watch)) {
        discovery->batch_ns = 0;
        event_add(discovery->watch_ready, NULL);
        return;
    }
    int64_t longest_ns = discovery->scope->only_descendants ? LONGEST_BATCH_FOR_COMMAND_NS : LONGEST_BATCH_NS;
    discovery->batch_ns = MIN(MAX(2 * discovery->batch_ns, FIRST_BATCH_NS), longest_ns);
    struct timeval delay = clock_timeval(discovery->batch_ns);
    evtimer_add(discovery->batch_timer, &delay);
}

static void on_found_by_scan(void *context, pid_t pid)
{
    struct discovery *discovery = context;
    queue_add(&discovery->found, &pid, sizeof(pid), SIZE_MAX);
    event_active(discovery->found_ready, 0, 0);
}

static void on_scan_failed(void *context, int error)
{
    struct discovery *discovery = context;
    discovery->scan_error = error;
    event_active(discovery->found_ready, 0, 0);
}

static void on_found_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct discovery *discovery = context;
    for (const struct message *message; (message = queue_take(&discovery->found));)
        offer(discovery, *(const pid_t *)message->bytes, HINT_HAS_RUNTIME);
    int error = atomic_exchange(&discovery->scan_error, 0);
    if (!error)
        return;
    if (!discovery->has_complained || clock_now_ns() - discovery->complained_ns > MIN_NS_BETWEEN_COMPLAINTS) {
        log_notice("cannot look at every process: %s; trying again%s", strerror(error),
                   worker_table_cure_for(error));
        worker_table_count_lost(discovery->workers, LOST_SCANS);
        discovery->has_complained = true;
        discovery->complained_ns = clock_now_ns();
    }
    request_scan(discovery);
}

static void on_scan_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct discovery *discovery = context;
    if (discovery->scan && !scan_continue(discovery->scan)) {
        scan_release(discovery->scan);
        discovery->scan = NULL;
    }
    int64_t now_ns = clock_now_ns();
    if (discovery->scan_due && !discovery->scan && now_ns >= discovery->next_scan_ns) {
        discovery->scan = scan_start(
            (struct scan_listener){runtime_is_mapped, on_found_by_scan, on_scan_failed, discovery});
        discovery->scan_due = false;
        discovery->next_scan_ns = now_ns + MIN_NS_BETWEEN_SCANS;
    }
    struct timeval delay = clock_timeval(SCAN_CHECK_NS);
    if (discovery->scan || discovery->scan_due)
        evtimer_add(discovery->scan_timer, &delay);
}

struct discovery *discovery_new(struct event_base *loop, const struct scope *scope,
                                struct worker_table *workers)
{
    struct discovery *discovery = allocate_zeroed(sizeof(*discovery));
    discovery->watch = mapping_watch_new((struct mapping_listener){on_mapped, request_scan, discovery});
    if (!discovery->watch) {
        free(discovery);
        return NULL;
    }
    discovery->scope = scope;
    discovery->workers = workers;
    queue_init(&discovery->found);
    discovery->found_ready = must(event_new(loop, -1, 0, on_found_ready, discovery));
    discovery->watch_ready =
        must(event_new(loop, mapping_watch_fd(discovery->watch), EV_READ, on_watch_ready, discovery));
    discovery->batch_timer = must(evtimer_new(loop, on_watch_ready, discovery));
    discovery->scan_timer = must(evtimer_new(loop, on_scan_timer, discovery));
    event_add(discovery->watch_ready, NULL);
    return discovery;
}

void discovery_begin(struct discovery *discovery)
{
    list_for_each (pid, &discovery->scope->pids)
        worker_table_consider(discovery->workers, *pid, HINT_NONE);
    if (!discovery->scope->pids.count && !discovery->scope->only_descendants)
        request_scan(discovery);
}

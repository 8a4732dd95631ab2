// Finds the processes that map a runtime: by one scan of /proc, and from then on by the kernel's word.
#include "trace/discovery.h"

#include "process/mapping_watch.h"
#include "process/scan.h"
#include "util/clock.h"

// On a host that starts programs without a break, the rest wait for the tick.
#define MAX_WAKEUPS_PER_TICK 32
#define MIN_NS_BETWEEN_SCANS NS_PER_S

struct discovery {
    const struct scope *scope;
    struct roster *roster;
    struct mapping_watch *watch;
    struct event *watch_ready;
    int wakeups;
    struct scan *scan;
    bool scan_due;
    int64_t scanned_ns;
    struct queue found; // pids, from the scan's threads
    struct event *found_ready;
};

static void offer(const struct discovery *discovery, pid_t pid)
{
    // With -p the roster already has all that were asked for, and a new process with such a pid is not one.
    if (!discovery->scope->pids.count || roster_has(discovery->roster, pid))
        roster_consider(discovery->roster, pid, true);
}

static void on_mapped(void *context, pid_t pid, const char *path)
{
    if (runtime_of_library(path))
        offer(context, pid);
}

static void on_overflow(void *context)
{
    ((struct discovery *)context)->scan_due = true;
}

static void on_watch_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct discovery *discovery = context;
    mapping_watch_drain(discovery->watch);
    if (++discovery->wakeups == MAX_WAKEUPS_PER_TICK)
        event_del(discovery->watch_ready);
}

static void on_found_by_scan(void *context, pid_t pid)
{
    struct discovery *discovery = context;
    queue_add(&discovery->found, &pid, sizeof(pid), SIZE_MAX);
    event_active(discovery->found_ready, 0, 0);
}

static void on_found_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct discovery *discovery = context;
    for (struct message *message; (message = queue_take(&discovery->found)); free(message))
        offer(discovery, *(const pid_t *)message->bytes);
}

static void start_scan(struct discovery *discovery)
{
    discovery->scan = scan_start((struct scan_listener){runtime_is_mapped, on_found_by_scan, discovery});
    discovery->scan_due = false;
    discovery->scanned_ns = clock_now_ns();
}

struct discovery *discovery_new(struct event_base *loop, const struct scope *scope, struct roster *roster)
{
    struct discovery *discovery = allocate_zeroed(sizeof(*discovery));
    discovery->watch = mapping_watch_new((struct mapping_listener){on_mapped, on_overflow, discovery});
    if (!discovery->watch) {
        free(discovery);
        return NULL;
    }
    discovery->scope = scope;
    discovery->roster = roster;
    queue_init(&discovery->found);
    discovery->found_ready = must(event_new(loop, -1, 0, on_found_ready, discovery));
    discovery->watch_ready = must(
        event_new(loop, mapping_watch_fd(discovery->watch), EV_READ | EV_PERSIST, on_watch_ready, discovery));
    event_add(discovery->watch_ready, NULL);
    return discovery;
}

void discovery_begin(struct discovery *discovery)
{
    list_for_each (pid, &discovery->scope->pids)
        roster_consider(discovery->roster, *pid, false);
    if (!discovery->scope->pids.count && !discovery->scope->only_descendants)
        start_scan(discovery);
}

void discovery_poll(struct discovery *discovery)
{
    mapping_watch_drain(discovery->watch);
    if (discovery->wakeups >= MAX_WAKEUPS_PER_TICK)
        event_add(discovery->watch_ready, NULL);
    discovery->wakeups = 0;
    if (discovery->scan && !scan_continue(discovery->scan)) {
        scan_release(discovery->scan);
        discovery->scan = NULL;
    }
    if (discovery->scan_due && !discovery->scan &&
        clock_now_ns() - discovery->scanned_ns > MIN_NS_BETWEEN_SCANS)
        start_scan(discovery);
}

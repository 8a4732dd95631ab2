// Finds the processes that have a runtime: by one scan of /proc, and from then on by the kernel's word.
#include "trace/discovery.h"

#include "process/mapping_watch.h"
#include "process/scan.h"
#include "runtime/programs.h"
#include "trace/left_out.h"
#include "util/clock.h"
#include "util/log.h"

// Every program that starts on the host makes news. While it keeps coming it is taken in ever larger batches,
// but a command of our own is watched closely so that its first pause is seen.
#define FIRST_BATCH_NS (4 * NS_PER_MS)
#define LONGEST_BATCH_NS (100 * NS_PER_MS)
#define LONGEST_BATCH_FOR_COMMAND_NS (10 * NS_PER_MS)
#define SCAN_CHECK_NS (100 * NS_PER_MS)
#define MAX_NEWCOMERS 4096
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
    struct left_out left_out;
    atomic_bool has_told_left_out;
    // Processes that may have started a program. Reading that can block, so it is left to a scan.
    bool reads_programs;
    pid_list newcomers;
    struct arena newcomers_arena;
    struct scan *newcomers_scan;
    struct queue found; // from the scans' threads
    atomic_int scan_error;
    struct event *found_ready;
    bool has_complained;
    int64_t complained_ns;
};

struct find {
    pid_t pid;
    enum discovery_hint hint;
};

static void offer(const struct discovery *discovery, pid_t pid, enum discovery_hint hint)
{
    // With -p the table of workers already has all that were asked for, and a new process with such a pid is
    // not one.
    if (!discovery->scope->pids.count || worker_table_has(discovery->workers, pid))
        worker_table_consider(discovery->workers, pid, hint);
}

static void request_scan(void *context)
{
    struct discovery *discovery = context;
    discovery->scan_due = true;
    if (!evtimer_pending(discovery->scan_timer, NULL))
        event_active(discovery->scan_timer, 0, 0);
}

// Most of what is mapped as code is a library, or no file at all.
static bool may_be_program(const char *path)
{
    return path[0] == '/' && path[1] != '/' && !text_ends_with(path, ".so") &&
           !strstr(basename(path), ".so.");
}

static void add_newcomer(struct discovery *discovery, pid_t pid)
{
    pid_list *newcomers = &discovery->newcomers;
    if (newcomers->count == MAX_NEWCOMERS)
        request_scan(discovery);
    else if (!newcomers->count || newcomers->items[newcomers->count - 1] != pid)
        *list_append(&discovery->newcomers_arena, newcomers) = pid;
}

static void on_mapped(void *context, pid_t pid, const char *path)
{
    struct discovery *discovery = context;
    const struct runtime *runtime = runtime_of_library(path);
    if (runtime)
        offer(discovery, pid, runtime->match(path) == MATCH_LIBRARY ? HINT_LOADS_RUNTIME : HINT_HAS_RUNTIME);
    else if (discovery->reads_programs && may_be_program(path))
        add_newcomer(discovery, pid);
}

static bool has_wanted_runtime(void *context, const struct process *process)
{
    struct discovery *discovery = context;
    const struct runtime *runtime = runtime_in(process);
    if (runtime && !discovery->has_told_left_out)
        left_out_note(&discovery->left_out, discovery->scope, process, runtime);
    return runtime && scope_admits_runtime(discovery->scope, runtime->name);
}

static bool has_wanted_program(void *context, const struct process *process)
{
    const struct discovery *discovery = context;
    const struct runtime *runtime = runtime_of_program(process);
    return runtime && scope_admits_runtime(discovery->scope, runtime->name);
}

static void pass_to_main_thread(struct discovery *discovery, struct find find)
{
    queue_add(&discovery->found, &find, sizeof(find), SIZE_MAX);
    event_active(discovery->found_ready, 0, 0);
}

static void on_found_by_scan(void *context, pid_t pid)
{
    pass_to_main_thread(context, (struct find){pid, HINT_HAS_RUNTIME});
}

static void on_newcomer_found(void *context, pid_t pid)
{
    pass_to_main_thread(context, (struct find){pid, HINT_LOADS_RUNTIME});
}

static void on_scan_failed(void *context, int error)
{
    struct discovery *discovery = context;
    discovery->scan_error = error;
    event_active(discovery->found_ready, 0, 0);
}

static void check_scans_soon(const struct discovery *discovery)
{
    struct timeval delay = clock_timeval(SCAN_CHECK_NS);
    if (!evtimer_pending(discovery->scan_timer, NULL))
        evtimer_add(discovery->scan_timer, &delay);
}

static void look_at_newcomers(struct discovery *discovery)
{
    if (!discovery->newcomers.count ||
        (discovery->newcomers_scan && !scan_is_taken_up(discovery->newcomers_scan)))
        return;
    scan_release(discovery->newcomers_scan);
    discovery->newcomers_scan = scan_start_on(
        (struct scan_listener){has_wanted_program, on_newcomer_found, on_scan_failed, discovery},
        &discovery->newcomers);
    arena_free(&discovery->newcomers_arena);
    discovery->newcomers = (pid_list){0};
    check_scans_soon(discovery);
}

static void on_watch_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct discovery *discovery = context;
    bool had_news = mapping_watch_drain(discovery->watch);
    look_at_newcomers(discovery);
    if (!had_news) {
        discovery->batch_ns = 0;
        event_add(discovery->watch_ready, NULL);
        return;
    }
    int64_t longest_ns = discovery->scope->only_descendants ? LONGEST_BATCH_FOR_COMMAND_NS : LONGEST_BATCH_NS;
    discovery->batch_ns = MIN(MAX(2 * discovery->batch_ns, FIRST_BATCH_NS), longest_ns);
    struct timeval delay = clock_timeval(discovery->batch_ns);
    evtimer_add(discovery->batch_timer, &delay);
}

static void on_found_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct discovery *discovery = context;
    for (const struct message *message; (message = queue_take(&discovery->found));) {
        const struct find *find = (const struct find *)message->bytes;
        offer(discovery, find->pid, find->hint);
    }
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

static void tell_left_out(struct discovery *discovery)
{
    if (!atomic_exchange(&discovery->has_told_left_out, true))
        left_out_tell(&discovery->left_out);
}

static void on_scan_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct discovery *discovery = context;
    if (discovery->scan && !scan_continue(discovery->scan)) {
        scan_release(discovery->scan);
        discovery->scan = NULL;
        tell_left_out(discovery);
    }
    bool newcomers_wait = discovery->newcomers_scan && scan_continue(discovery->newcomers_scan);
    look_at_newcomers(discovery);
    int64_t now_ns = clock_now_ns();
    if (discovery->scan_due && !discovery->scan && now_ns >= discovery->next_scan_ns) {
        discovery->scan = scan_start(
            (struct scan_listener){has_wanted_runtime, on_found_by_scan, on_scan_failed, discovery});
        discovery->scan_due = false;
        discovery->next_scan_ns = now_ns + MIN_NS_BETWEEN_SCANS;
    }
    if (discovery->scan || discovery->scan_due || newcomers_wait)
        check_scans_soon(discovery);
}

// With -p, the workers see for themselves when their processes start another program.
static bool needs_programs_read(const struct scope *scope)
{
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->is_linked_into && scope_admits_runtime(scope, (*runtime)->name))
            return !scope->pids.count;
    return false;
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
    discovery->reads_programs = needs_programs_read(scope);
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

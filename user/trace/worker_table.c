// The workers, as the main thread sees them.
#include "trace/worker_table.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "findings/engine.h"
#include "trace/backlog.h"
#include "trace/light.h"
#include "util/clock.h"

#define BUSY_POLL_NS (100 * NS_PER_MS)
#define IDLE_POLL_NS (500 * NS_PER_MS)
#define HARVEST_NS (400 * NS_PER_MS)
// How long the end of tracing waits for pauses that are open.
#define LAST_PAUSE_NS NS_PER_S
#define LAST_PAUSE_POLL_US 2000
#define MAX_INBOX_BYTES (2 * RING_BYTES)
// Once so much is waiting in all, each worker gets less.
#define CROWDED_BYTES (64 << 20)
#define MAX_CROWDED_INBOX_BYTES (128 << 10)

// With a filter, those that fill the table may be about to be rejected.
#define QUIET_TRIES_FOR_ROOM 3

static const char *const lost_names[EVENT_TYPE_COUNT] = {
    [EVENT_PAUSE] = "pauses",         [EVENT_ALLOC_STALL] = "alloc_stalls", [EVENT_BLOCKED] = "evidence",
    [EVENT_LATE_THREAD] = "evidence", [EVENT_LOCK_WAITS] = "lock_waits",    [EVENT_RUNTIME] = "gc_details",
    [EVENT_NEW_THREAD] = "threads",   [EVENT_NEIGHBOURS] = "evidence",      [EVENT_THROTTLED] = "evidence",
};

struct entry {
    struct worker_table *table;
    struct process_worker *worker;
    pid_t pid;
    uint32_t generation;
    struct event *exit_watch;
    bool has_new_events;
    bool has_new_waits;
    uint64_t reported_lost[EVENT_TYPE_COUNT];
    const char *end_reason;   // set when it is to end
    bool retired;             // its `detach` is sent, and its pid is free for another worker
    bool look_again;          // at its pid, once it has retired
    enum discovery_hint hint; // the strongest since it started
    struct entry *next, *prev;
};

struct worker_table {
    struct worker_context context;
    struct event_base *loop;
    struct event *stage_change;
    struct entry *entries; // by pid
    struct entry *by_index[MAX_PROCESSES];
    struct backlog backlog;
    struct light light;
    bool is_unattended;
    bool ending;
    bool is_crowded;
    struct event *poll_timer;
    int64_t idle_poll_ns;
    int64_t had_events_ns;
    int64_t polled_ns;
    int64_t next_harvest_ns;
    struct worker_table_listener listener;
};

static void pass_on_event(void *context, const struct event_header *event, size_t size)
{
    struct worker_table *table = context;
    struct entry *entry = table->by_index[event->process_index];
    if (!entry || entry->generation != event->generation || entry->worker->ended_ns ||
        event->type == EVENT_WAKE)
        return;
    light_note_event(&table->light, event);
    entry->has_new_events = true;
    entry->has_new_waits |= event->type == EVENT_LOCK_WAITS;
    if (!queue_add(&entry->worker->inbox, event, size,
                   table->is_crowded ? MAX_CROWDED_INBOX_BYTES : MAX_INBOX_BYTES))
        process_worker_count_dropped(entry->worker, event);
}

static void tell(struct entry *entry, enum event_type type)
{
    struct event_header event = {.type = type, .time_ns = clock_now_ns()};
    queue_add(&entry->worker->inbox, &event, sizeof(event), 2 * MAX_INBOX_BYTES);
    entry->has_new_events = true;
}

static void report_lost(struct entry *entry)
{
    const struct process_worker *worker = entry->worker;
    for (int type = 0; type < EVENT_TYPE_COUNT && worker->attached_ns; type++) {
        uint64_t lost = process_state_lost(worker->state, type);
        if (lost == entry->reported_lost[type] || !lost_names[type])
            continue;
        struct record record = target_record(&worker->target, RECORD_LOST, clock_now_ns());
        record.lost = (struct lost){known((int64_t)(lost - entry->reported_lost[type])), lost_names[type]};
        record_send(&worker->target.sink, &record);
        entry->reported_lost[type] = lost;
    }
}

static void mark_ending(struct entry *entry, const char *reason, bool look_again)
{
    if (entry->end_reason)
        return;
    entry->end_reason = reason;
    entry->look_again |= look_again;
    process_state_arm(entry->worker->state, false);
}

// Passes on the events that have come, and reports those that were lost. Returns whether there were any.
static bool collect(struct worker_table *table, bool ends_interval)
{
    struct entry *entry;
    int64_t now_ns = clock_now_ns();
    bool harvests = ends_interval || now_ns >= table->next_harvest_ns;
    size_t waiting_bytes = 0;
    // Who is ending is settled first, so that the drain holds their last events.
    DL_FOREACH (table->entries, entry) {
        if (!process_state_generation(entry->worker->state))
            mark_ending(entry, "exec", true);
        else if (entry->look_again && entry->worker->lacks_runtime)
            mark_ending(entry, "runtime loaded", true);
        harvests |= entry->end_reason && !entry->worker->ended_ns;
        light_note_process(&table->light, entry->worker->state, now_ns);
        waiting_bytes += queue_bytes(&entry->worker->inbox);
    }
    table->is_crowded = waiting_bytes > CROWDED_BYTES;
    bool had_events = kernel_drain_events(table->context.kernel);
    if (harvests) {
        kernel_harvest_locks(table->context.kernel);
        table->next_harvest_ns = now_ns + HARVEST_NS;
    }
    bool wakes_all = light_update(&table->light, table->context.kernel, table->context.pipeline, now_ns);
    DL_FOREACH (table->entries, entry) {
        entry->worker->delivered_ns = now_ns;
        if (harvests && entry->has_new_waits)
            tell(entry, EVENT_LOCKS_HARVESTED);
        entry->has_new_waits &= !harvests;
        if (ends_interval && !entry->end_reason)
            tell(entry, EVENT_INTERVAL_ENDED);
        if (entry->end_reason && !entry->worker->ended_ns) {
            entry->worker->ended_ns = clock_now_ns();
            queue_close(&entry->worker->inbox);
        } else if (entry->has_new_events || wakes_all ||
                   process_worker_needs_watching(entry->worker, table->idle_poll_ns, now_ns)) {
            queue_wake(&entry->worker->inbox);
        }
        entry->has_new_events = false;
        if (!entry->retired)
            report_lost(entry);
        if (!entry->retired && entry->worker->attached_ns)
            backlog_forget(&table->backlog, entry->pid);
    }
    return had_events;
}

static void look_at_postponed(void *context, pid_t pid);

// Waking up is most of what the tracer costs. Events that come thick are taken in batches, and rare ones at
// once, unless nobody is waiting for them.
static void on_poll(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct worker_table *table = context;
    int64_t now_ns = clock_now_ns();
    kernel_request_wakeup(table->context.kernel, !table->is_unattended);
    bool had_events = collect(table, false),
         busy = had_events && !table->is_unattended && now_ns - table->had_events_ns < 2 * BUSY_POLL_NS;
    if (had_events)
        table->had_events_ns = now_ns;
    if (busy)
        kernel_request_wakeup(table->context.kernel, false);
    struct timeval delay = clock_timeval(busy ? BUSY_POLL_NS : table->idle_poll_ns);
    evtimer_add(table->poll_timer, &delay);
    if (!table->ending && table->backlog.processes) {
        backlog_run(&table->backlog, now_ns, look_at_postponed, table);
        if (worker_table_is_empty(table))
            table->listener.emptied(table->listener.context);
    }
    // A batch that has just been passed on is not decoded yet.
    table->listener.polled(table->listener.context, table->is_unattended ? table->polled_ns : now_ns);
    table->polled_ns = now_ns;
}

static void on_process_exit(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct entry *entry = context;
    mark_ending(entry, DETACH_EXITED, false);
    collect(entry->table, false);
}

void worker_table_count_lost(const struct worker_table *table, const char *what)
{
    struct record record = record_of_type(RECORD_LOST);
    record.host = table->context.host;
    record.time_us = clock_wall_us(clock_now_ns());
    record.lost = (struct lost){known(1), what};
    struct record_sink sink = pipeline_sink(table->context.pipeline);
    record_send(&sink, &record);
}

const char *worker_table_cure_for(int error)
{
    return error == EMFILE || error == ENFILE ? "; raise the open-file limit, or choose fewer processes" : "";
}

static void report_failure(struct worker_table *table, pid_t pid, const char *cause, const char *cure)
{
    if (!backlog_should_tell(&table->backlog, pid))
        return;
    AUTO_RECORD struct record record = record_of_type(RECORD_SKIP);
    record.host = table->context.host;
    record.time_us = clock_wall_us(clock_now_ns());
    record.pid = known(pid);
    record.skip.reason = arena_printf(&record.arena, "%s; it will be tried again%s", cause, cure);
    struct record_sink sink = pipeline_sink(table->context.pipeline);
    record_send(&sink, &record);
    worker_table_count_lost(table, LOST_PROCESSES);
}

static void try_again_later(struct worker_table *table, pid_t pid, int error)
{
    backlog_note_failure(&table->backlog, pid, clock_now_ns());
    report_failure(table, pid, strerror(error), worker_table_cure_for(error));
}

static int by_pid(const struct entry *left, const struct entry *right)
{
    return left->pid - right->pid;
}

static void start(struct worker_table *table, pid_t pid)
{
    unsigned index = 0;
    while (index < MAX_PROCESSES && table->by_index[index])
        index++;
    if (index == MAX_PROCESSES) {
        int failures = backlog_note_failure(&table->backlog, pid, clock_now_ns());
        if (failures > QUIET_TRIES_FOR_ROOM || !scope_may_reject(&table->context.settings->scope))
            report_failure(table, pid, "the limit of 1024 processes has been reached",
                           "; choose fewer processes with -p, -c or -n");
        return;
    }
    struct process_worker *worker = process_worker_start(&table->context, pid, index);
    if (!worker) {
        if (errno == ESRCH || errno == ENOENT)
            backlog_forget(&table->backlog, pid);
        else
            try_again_later(table, pid, errno);
        return;
    }
    struct entry *entry = table->by_index[index] = allocate_zeroed(sizeof(*entry));
    *entry = (struct entry){
        .table = table, .worker = worker, .pid = pid, .generation = process_state_generation(worker->state)};
    entry->exit_watch =
        must(event_new(table->loop, worker->target.process.pidfd, EV_READ, on_process_exit, entry));
    event_add(entry->exit_watch, NULL);
    DL_INSERT_INORDER(table->entries, entry, by_pid);
}

static struct entry *entry_of(const struct worker_table *table, pid_t pid)
{
    struct entry *entry;
    DL_FOREACH (table->entries, entry)
        if (entry->pid == pid && !entry->retired)
            break;
    return entry;
}

bool worker_table_has(const struct worker_table *table, pid_t pid)
{
    return entry_of(table, pid) || backlog_has_failed(&table->backlog, pid);
}

static void look_at_postponed(void *context, pid_t pid)
{
    struct worker_table *table = context;
    if (getpgid(pid) < 0 && errno == ESRCH) // this needs no descriptor
        backlog_forget(&table->backlog, pid);
    else if (!entry_of(table, pid))
        start(table, pid);
}

void worker_table_consider(struct worker_table *table, pid_t pid, enum discovery_hint hint)
{
    struct entry *entry = entry_of(table, pid);
    // This may be the worker's own library, or that of a successor whose turn has not come yet.
    if (entry && hint) {
        entry->look_again = true;
        entry->hint = MAX(entry->hint, hint);
        event_active(table->stage_change, 0, 0);
    } else if (!entry && !table->ending &&
               (hint != HINT_HAS_RUNTIME || !backlog_defers(&table->backlog, pid))) {
        start(table, pid);
    }
}

static void add_death(struct detach *detach, struct process_death death)
{
    int status = (int)death.wait_status;
    if (!death.is_known || !text_equals(detach->reason, DETACH_EXITED))
        return;
    if (WIFEXITED(status)) {
        detach->exit_status = known(WEXITSTATUS(status));
        return;
    }
    detach->signal = known(WTERMSIG(status));
    // The kernel also marks a process that is dying anyway, to hurry it.
    detach->oom_killed = known(death.was_oom_victim && WTERMSIG(status) == SIGKILL);
}

static void retire(struct entry *entry)
{
    const struct process_worker *worker = entry->worker;
    entry->retired = true;
    report_lost(entry);
    if (worker->context->exporter)
        exporter_forget(worker->context->exporter, &entry->worker->live_status.source);
    if (!worker->attached_ns)
        return;
    struct record record = target_record(&worker->target, RECORD_DETACH, entry->worker->ended_ns);
    record.detach =
        (struct detach){.reason = entry->end_reason,
                        .traced_ns = known(MAX(entry->worker->ended_ns - worker->attached_ns, 0))};
    add_death(&record.detach, process_state_death(worker->state));
    record_send(&worker->target.sink, &record);
}

static void plan_next_look(struct worker_table *table, const struct entry *entry)
{
    const struct process_worker *worker = entry->worker;
    bool has_exited = process_has_exited(&worker->target.process);
    if (worker->transient_error && !has_exited) {
        try_again_later(table, entry->pid, worker->transient_error);
        return;
    }
    backlog_forget(&table->backlog, entry->pid);
    if (worker->is_unwanted && !worker->lacks_runtime && !entry->end_reason && !has_exited)
        backlog_note_unwanted(&table->backlog, entry->pid, clock_now_ns());
    // With -p, whoever gets the pid next was not asked for.
    if (entry->look_again && (!table->context.settings->scope.pids.count || !has_exited))
        worker_table_consider(table, entry->pid, entry->hint);
}

static void remove_entry(struct worker_table *table, struct entry *entry)
{
    table->by_index[process_state_index(entry->worker->state)] = NULL;
    DL_DELETE(table->entries, entry);
    event_free(entry->exit_watch);
    process_worker_free(entry->worker);
    free(entry);
}

static void on_stage_change(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct worker_table *table = context;
    collect(table, false);
    struct entry *entry, *following;
    DL_FOREACH_SAFE (table->entries, entry, following) {
        enum worker_stage stage = entry->worker->stage;
        // At the end, the summaries come in the order of their pids.
        if (stage == WORKER_RUNNING && table->ending)
            return;
        if (stage != WORKER_RUNNING && !entry->retired) {
            retire(entry);
            plan_next_look(table, entry);
        }
        if (stage == WORKER_FINISHED)
            remove_entry(table, entry);
    }
    if (worker_table_is_empty(table))
        table->listener.emptied(table->listener.context);
}

static void signal_stage_change(void *context)
{
    event_active(((struct worker_table *)context)->stage_change, 0, 0);
}

struct worker_table *worker_table_new(struct event_base *loop, const char *host,
                                      const struct trace_settings *settings, struct pipeline *pipeline,
                                      struct worker_table_listener listener)
{
    struct worker_table *table = allocate_zeroed(sizeof(*table));
    struct kernel *kernel = kernel_load(settings->lock_source, settings->is_light,
                                        (struct kernel_listener){pass_on_event, table});
    if (!kernel) {
        free(table);
        return NULL;
    }
    table->context = (struct worker_context){
        host, settings, pipeline, pipeline_exporter(pipeline), kernel, signal_stage_change, table};
    table->loop = loop;
    // A stall makes no events, so it is polling that must notice one in time.
    table->idle_poll_ns = MIN(MAX(settings->stall_ns, BUSY_POLL_NS), IDLE_POLL_NS);
    table->is_unattended = settings->listen.ss_family && !isatty(STDOUT_FILENO) &&
                           (settings->thinning.quiet || settings->thinning.min_ns);
    if (settings->is_light)
        table->light.slow_ns = settings->slow_ns.known ? settings->slow_ns.value : DEFAULT_SLOW_NS;
    table->polled_ns = clock_now_ns();
    table->listener = listener;
    table->stage_change = must(event_new(loop, -1, 0, on_stage_change, table));
    // Edge-triggered, because the ring also reads as ready for events that were sent without a wake-up.
    event_add(must(event_new(loop, kernel_events_fd(kernel), EV_READ | EV_PERSIST | EV_ET, on_poll, table)),
              NULL);
    table->poll_timer = must(evtimer_new(loop, on_poll, table));
    event_active(table->poll_timer, 0, 0);
    return table;
}

bool worker_table_is_empty(const struct worker_table *table)
{
    return !table->entries && (table->ending || !backlog_has_failures(&table->backlog));
}

void worker_table_close_interval(struct worker_table *table)
{
    collect(table, true);
}

// Whether a pause from before that moment has yet to be reported, and could not be reported as unfinished.
static bool owes_pause(const struct entry *entry, int64_t since_ns)
{
    struct pause_status pause = process_state_pause(entry->worker->state);
    return !entry->end_reason && pause.opened_ns && pause.opened_ns < since_ns &&
           (!pause.began_ns || clock_now_ns() - pause.began_ns < entry->table->context.settings->stall_ns) &&
           !process_has_exited(&entry->worker->target.process);
}

// A runtime can say that a pause is over well after its threads are running again.
static void await_open_pauses(struct worker_table *table)
{
    int64_t since_ns = clock_now_ns();
    struct entry *entry;
    DL_FOREACH (table->entries, entry)
        while (owes_pause(entry, since_ns) && clock_now_ns() - since_ns < LAST_PAUSE_NS) {
            kernel_drain_events(table->context.kernel);
            usleep(LAST_PAUSE_POLL_US);
        }
}

void worker_table_end_all(struct worker_table *table)
{
    table->ending = true;
    await_open_pauses(table);
    struct entry *entry;
    DL_FOREACH (table->entries, entry)
        mark_ending(entry,
                    process_has_exited(&entry->worker->target.process) ? DETACH_EXITED : DETACH_TRACING_ENDED,
                    false);
    signal_stage_change(table);
}

void worker_table_abandon(struct worker_table *table)
{
    struct entry *entry;
    DL_FOREACH (table->entries, entry) {
        if (entry->retired)
            continue;
        if (entry->worker->attached_ns && entry->worker->ended_ns)
            unfinished_report(&entry->worker->unfinished, entry->worker->ended_ns);
        retire(entry);
    }
}

// The targets, as the main thread sees them.
#include "trace/roster.h"

#include <errno.h>
#include <signal.h>
#include <utlist.h>

#include "trace/backlog.h"
#include "util/clock.h"

#define BUSY_POLL_NS (100 * NS_PER_MS)
#define IDLE_POLL_NS (500 * NS_PER_MS)
#define HARVEST_NS (400 * NS_PER_MS)
#define MAX_INBOX_BYTES (2 * RING_BYTES)
// Once so much is waiting in all, each target gets less.
#define CROWDED_BYTES (64 << 20)
#define MAX_CROWDED_INBOX_BYTES (128 << 10)

// With a filter, those that fill the slots may be about to be rejected.
#define QUIET_TRIES_FOR_A_SLOT 3

static const char *const lost_names[EVENT_TYPE_COUNT] = {
    [EVENT_PAUSE] = "pauses",         [EVENT_ALLOC_STALL] = "alloc_stalls", [EVENT_BLOCKED] = "evidence",
    [EVENT_LATE_THREAD] = "evidence", [EVENT_LOCK_WAITS] = "lock_waits",    [EVENT_RUNTIME] = "gc_details",
};

struct entry {
    struct roster *roster;
    struct target *target;
    pid_t pid;
    uint32_t owner;
    struct event *exit_watch;
    bool has_new_events;
    bool has_new_waits;
    uint64_t reported_lost[EVENT_TYPE_COUNT];
    const char *end_reason; // set when it is to end
    bool retired;           // its `detach` is sent, and its pid is free for another target
    bool look_again;        // at its pid, once it has retired
    enum sighting sighting; // the strongest since it started
    struct entry *next, *prev;
};

struct roster {
    struct target_context context;
    struct event_base *loop;
    struct event *stage_change;
    struct entry *entries; // by pid
    struct entry *by_slot[MAX_TARGETS];
    struct backlog backlog;
    bool ending;
    bool is_crowded;
    struct event *poll_timer;
    int64_t idle_poll_ns;
    int64_t had_events_ns;
    int64_t next_harvest_ns;
    struct roster_listener listener;
};

static void pass_on_event(void *context, const struct event_header *event, size_t size)
{
    const struct roster *roster = context;
    struct entry *entry = roster->by_slot[event->slot];
    if (!entry || entry->owner != event->owner || entry->target->ended_ns || event->type == EVENT_WAKE)
        return;
    entry->has_new_events = true;
    entry->has_new_waits |= event->type == EVENT_LOCK_WAITS;
    if (!queue_add(&entry->target->inbox, event, size,
                   roster->is_crowded ? MAX_CROWDED_INBOX_BYTES : MAX_INBOX_BYTES))
        target_count_dropped(entry->target, event);
}

static void tell(struct entry *entry, enum event_type type)
{
    struct event_header event = {.type = type, .time_ns = clock_now_ns()};
    queue_add(&entry->target->inbox, &event, sizeof(event), 2 * MAX_INBOX_BYTES);
    entry->has_new_events = true;
}

static void report_lost(struct entry *entry)
{
    const struct target *target = entry->target;
    for (int type = 0; type < EVENT_TYPE_COUNT && target->attached_ns; type++) {
        uint64_t lost = process_state_lost(target->slot, type);
        if (lost == entry->reported_lost[type] || !lost_names[type])
            continue;
        struct record record = subject_record(&target->subject, RECORD_LOST, clock_now_ns());
        record.lost = (struct lost){known((int64_t)(lost - entry->reported_lost[type])), lost_names[type]};
        record_send(&target->subject.sink, &record);
        entry->reported_lost[type] = lost;
    }
}

static void mark_ending(struct entry *entry, const char *reason, bool look_again)
{
    if (entry->end_reason)
        return;
    entry->end_reason = reason;
    entry->look_again |= look_again;
    process_state_arm(entry->target->slot, false);
}

// Passes on the events that have come, and reports those that were lost. Returns whether there were any.
static bool collect(struct roster *roster, bool ends_interval)
{
    struct entry *entry;
    int64_t now_ns = clock_now_ns();
    bool harvests = ends_interval || now_ns >= roster->next_harvest_ns;
    size_t waiting_bytes = 0;
    // Who is ending is settled first, so that the drain holds their last events.
    DL_FOREACH (roster->entries, entry) {
        if (!process_state_generation(entry->target->slot))
            mark_ending(entry, "exec", true);
        else if (entry->look_again && entry->target->lacks_runtime)
            mark_ending(entry, "runtime loaded", true);
        harvests |= entry->end_reason && !entry->target->ended_ns;
        waiting_bytes += queue_bytes(&entry->target->inbox);
    }
    roster->is_crowded = waiting_bytes > CROWDED_BYTES;
    bool had_events = kernel_drain_events(roster->context.kernel);
    if (harvests) {
        kernel_harvest_locks(roster->context.kernel);
        roster->next_harvest_ns = now_ns + HARVEST_NS;
    }
    DL_FOREACH (roster->entries, entry) {
        if (harvests && entry->has_new_waits)
            tell(entry, EVENT_LOCKS_HARVESTED);
        entry->has_new_waits &= !harvests;
        if (ends_interval && !entry->end_reason)
            tell(entry, EVENT_INTERVAL_ENDED);
        if (entry->end_reason && !entry->target->ended_ns) {
            entry->target->ended_ns = clock_now_ns();
            queue_close(&entry->target->inbox);
        } else if (entry->has_new_events ||
                   target_needs_watching(entry->target, roster->idle_poll_ns, now_ns)) {
            queue_wake(&entry->target->inbox);
        }
        entry->has_new_events = false;
        if (!entry->retired)
            report_lost(entry);
        if (!entry->retired && entry->target->attached_ns)
            backlog_forget(&roster->backlog, entry->pid);
    }
    return had_events;
}

static void look_at_postponed(void *context, pid_t pid);

// Waking up is most of what the tracer costs. Events that come thick are taken in batches, and rare ones at
// once.
static void on_poll(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct roster *roster = context;
    int64_t now_ns = clock_now_ns();
    kernel_want_doorbell(roster->context.kernel, true);
    bool had_events = collect(roster, false),
         busy = had_events && now_ns - roster->had_events_ns < 2 * BUSY_POLL_NS;
    if (had_events)
        roster->had_events_ns = now_ns;
    if (busy)
        kernel_want_doorbell(roster->context.kernel, false);
    struct timeval delay = clock_timeval(busy ? BUSY_POLL_NS : roster->idle_poll_ns);
    evtimer_add(roster->poll_timer, &delay);
    if (!roster->ending && roster->backlog.processes) {
        backlog_run(&roster->backlog, now_ns, look_at_postponed, roster);
        if (roster_is_empty(roster))
            roster->listener.emptied(roster->listener.context);
    }
    roster->listener.polled(roster->listener.context);
}

static void on_process_exit(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct entry *entry = context;
    mark_ending(entry, "exited", false);
    collect(entry->roster, false);
}

void roster_count_lost(const struct roster *roster, const char *what)
{
    struct record record = record_of_type(RECORD_LOST);
    record.host = roster->context.host;
    record.time_us = clock_wall_us(clock_now_ns());
    record.lost = (struct lost){known(1), what};
    struct record_sink sink = pipeline_sink(roster->context.pipeline);
    record_send(&sink, &record);
}

const char *roster_cure_for(int error)
{
    return error == EMFILE || error == ENFILE ? "; raise the open-file limit, or choose fewer processes" : "";
}

static void report_failure(struct roster *roster, pid_t pid, const char *cause, const char *cure)
{
    if (!backlog_should_tell(&roster->backlog, pid))
        return;
    AUTO_RECORD struct record record = record_of_type(RECORD_SKIP);
    record.host = roster->context.host;
    record.time_us = clock_wall_us(clock_now_ns());
    record.pid = known(pid);
    record.skip.reason = arena_printf(&record.arena, "%s; it will be tried again%s", cause, cure);
    struct record_sink sink = pipeline_sink(roster->context.pipeline);
    record_send(&sink, &record);
    roster_count_lost(roster, LOST_PROCESSES);
}

static void try_again_later(struct roster *roster, pid_t pid, int error)
{
    backlog_note_failure(&roster->backlog, pid, clock_now_ns());
    report_failure(roster, pid, strerror(error), roster_cure_for(error));
}

static int by_pid(const struct entry *left, const struct entry *right)
{
    return left->pid - right->pid;
}

static void start(struct roster *roster, pid_t pid)
{
    unsigned index = 0;
    while (index < MAX_TARGETS && roster->by_slot[index])
        index++;
    if (index == MAX_TARGETS) {
        int failures = backlog_note_failure(&roster->backlog, pid, clock_now_ns());
        if (failures > QUIET_TRIES_FOR_A_SLOT || !scope_may_reject(&roster->context.settings->scope))
            report_failure(roster, pid, "the limit of 1024 processes has been reached",
                           "; choose fewer processes with -p, -c or -n");
        return;
    }
    struct target *target = target_start(&roster->context, pid, index);
    if (!target) {
        if (errno == ESRCH || errno == ENOENT)
            backlog_forget(&roster->backlog, pid);
        else
            try_again_later(roster, pid, errno);
        return;
    }
    struct entry *entry = roster->by_slot[index] = allocate_zeroed(sizeof(*entry));
    *entry = (struct entry){
        .roster = roster, .target = target, .pid = pid, .owner = process_state_generation(target->slot)};
    entry->exit_watch =
        must(event_new(roster->loop, target->subject.process.pidfd, EV_READ, on_process_exit, entry));
    event_add(entry->exit_watch, NULL);
    DL_INSERT_INORDER(roster->entries, entry, by_pid);
}

static struct entry *entry_of(const struct roster *roster, pid_t pid)
{
    struct entry *entry;
    DL_FOREACH (roster->entries, entry)
        if (entry->pid == pid && !entry->retired)
            break;
    return entry;
}

bool roster_has(const struct roster *roster, pid_t pid)
{
    return entry_of(roster, pid) || backlog_has_failed(&roster->backlog, pid);
}

static void look_at_postponed(void *context, pid_t pid)
{
    struct roster *roster = context;
    if (getpgid(pid) < 0 && errno == ESRCH) // this needs no descriptor
        backlog_forget(&roster->backlog, pid);
    else if (!entry_of(roster, pid))
        start(roster, pid);
}

void roster_consider(struct roster *roster, pid_t pid, enum sighting sighting)
{
    struct entry *entry = entry_of(roster, pid);
    // This may be the target's own library, or that of a successor whose turn has not come yet.
    if (entry && sighting) {
        entry->look_again = true;
        entry->sighting = MAX(entry->sighting, sighting);
        event_active(roster->stage_change, 0, 0);
    } else if (!entry && !roster->ending &&
               (sighting != SIGHTING_HAS_RUNTIME || !backlog_defers(&roster->backlog, pid))) {
        start(roster, pid);
    }
}

static void retire(struct entry *entry)
{
    const struct target *target = entry->target;
    entry->retired = true;
    report_lost(entry);
    if (target->context->exporter)
        exporter_forget(target->context->exporter, &entry->target->live_status.source);
    if (!target->attached_ns)
        return;
    struct record record = subject_record(&target->subject, RECORD_DETACH, entry->target->ended_ns);
    record.detach =
        (struct detach){entry->end_reason, known(MAX(entry->target->ended_ns - target->attached_ns, 0))};
    record_send(&target->subject.sink, &record);
}

static void plan_next_look(struct roster *roster, const struct entry *entry)
{
    const struct target *target = entry->target;
    bool has_exited = process_has_exited(&target->subject.process);
    if (target->setback && !has_exited) {
        try_again_later(roster, entry->pid, target->setback);
        return;
    }
    backlog_forget(&roster->backlog, entry->pid);
    if (target->is_unwanted && !target->lacks_runtime && !entry->end_reason && !has_exited)
        backlog_note_unwanted(&roster->backlog, entry->pid, clock_now_ns());
    // With -p, whoever gets the pid next was not asked for.
    if (entry->look_again && (!roster->context.settings->scope.pids.count || !has_exited))
        roster_consider(roster, entry->pid, entry->sighting);
}

static void remove_entry(struct roster *roster, struct entry *entry)
{
    roster->by_slot[process_state_index(entry->target->slot)] = NULL;
    DL_DELETE(roster->entries, entry);
    event_free(entry->exit_watch);
    target_free(entry->target);
    free(entry);
}

static void on_stage_change(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct roster *roster = context;
    collect(roster, false);
    struct entry *entry, *following;
    DL_FOREACH_SAFE (roster->entries, entry, following) {
        enum target_stage stage = entry->target->stage;
        // At the end, the summaries come in the order of their pids.
        if (stage == TARGET_WORKING && roster->ending)
            return;
        if (stage != TARGET_WORKING && !entry->retired) {
            retire(entry);
            plan_next_look(roster, entry);
        }
        if (stage == TARGET_FINISHED)
            remove_entry(roster, entry);
    }
    if (roster_is_empty(roster))
        roster->listener.emptied(roster->listener.context);
}

static void signal_stage_change(void *context)
{
    event_active(((struct roster *)context)->stage_change, 0, 0);
}

struct roster *roster_new(struct event_base *loop, const char *host, const struct trace_settings *settings,
                          struct pipeline *pipeline, struct roster_listener listener)
{
    struct roster *roster = allocate_zeroed(sizeof(*roster));
    struct kernel *kernel =
        kernel_load(settings->lock_source, (struct kernel_listener){pass_on_event, roster});
    if (!kernel) {
        free(roster);
        return NULL;
    }
    roster->context = (struct target_context){
        host, settings, pipeline, pipeline_exporter(pipeline), kernel, signal_stage_change, roster};
    roster->loop = loop;
    // A hang makes no events, so it is polling that must notice one in time.
    roster->idle_poll_ns = MIN(MAX(settings->stall_ns, BUSY_POLL_NS), IDLE_POLL_NS);
    roster->listener = listener;
    roster->stage_change = must(event_new(loop, -1, 0, on_stage_change, roster));
    // Edge-triggered, because the ring also reads as ready for events that were sent without a wake-up.
    event_add(must(event_new(loop, kernel_events_fd(kernel), EV_READ | EV_PERSIST | EV_ET, on_poll, roster)),
              NULL);
    roster->poll_timer = must(evtimer_new(loop, on_poll, roster));
    event_active(roster->poll_timer, 0, 0);
    return roster;
}

bool roster_is_empty(const struct roster *roster)
{
    return !roster->entries && (roster->ending || !backlog_has_failures(&roster->backlog));
}

void roster_close_interval(struct roster *roster)
{
    collect(roster, true);
}

void roster_end_all(struct roster *roster)
{
    roster->ending = true;
    struct entry *entry;
    DL_FOREACH (roster->entries, entry)
        mark_ending(entry,
                    process_has_exited(&entry->target->subject.process) ? "exited" : DETACH_TRACING_ENDED,
                    false);
    signal_stage_change(roster);
}

void roster_abandon(struct roster *roster)
{
    struct entry *entry;
    DL_FOREACH (roster->entries, entry) {
        if (entry->retired)
            continue;
        if (entry->target->attached_ns && entry->target->ended_ns)
            unfinished_report(&entry->target->unfinished, entry->target->ended_ns);
        retire(entry);
    }
}

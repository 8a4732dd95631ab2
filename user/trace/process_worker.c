// The life of one traced process, on a thread of its own.
#include "trace/process_worker.h"

#include <errno.h>

#include "kernel/process_state.h"
#include "kernel/uprobes.h"
#include "locks/lock_watch.h"
#include "trace/light.h"
#include "util/clock.h"
#include "util/thread.h"
#include "util/transient_error.h"
#include "why/carrier_watch.h"
#include "why/evidence.h"
#include "why/stall_watch.h"

// A runtime that is starting is asked often at first, so that its first pause is not missed.
#define EAGER_FOR_NS (200 * NS_PER_MS)
#define EAGER_RETRY_NS NS_PER_MS
#define PATIENT_RETRY_NS (50 * NS_PER_MS)
#define SILENT_FOR_NS (3 * NS_PER_S)

#define MIN_NS_BETWEEN_ERROR_REPORTS (10 * NS_PER_S)

struct analysis {
    struct process_worker *worker;
    struct inspector *inspector;
    struct wait_classes classes;
    struct lock_watch *locks;
    struct evidence *evidence;
    struct stall_watch *stalls;
    struct carrier_watch carriers;
    int64_t decoded_ns; // its events until then
    unsigned reported_errors;
    int64_t next_error_report_ns;
};

static void begin(struct analysis *analysis, int64_t attached_ns)
{
    struct process_worker *worker = analysis->worker;
    struct target *target = &worker->target;
    const struct trace_settings *settings = worker->context->settings;
    struct stall_limits limits = {settings->stall_ns, settings->stall_cycle_ns,
                                  settings->lock_source != LOCKS_OFF};
    analysis->inspector = inspector_new(target, worker->context->kernel, worker->state);
    analysis->locks =
        lock_watch_new(analysis->inspector, &analysis->classes, limits.reports_locks, attached_ns);
    analysis->evidence = target->explain_context = evidence_new(analysis->inspector, &analysis->classes);
    target->explain = evidence_explain;
    target->stall_ns = settings->stall_ns;
    analysis->stalls = stall_watch_new(analysis->inspector, &analysis->classes, limits, attached_ns);
    if (target->runtime) {
        AUTO_ARENA struct arena arena = {0};
        snapshot_list threads = inspector_threads(analysis->inspector, &arena);
        target->runtime->note_start(target, threads.items, threads.count, attached_ns);
    }
    // Only now, so that nothing which begins after this record is taken to have been under way already.
    target_announce(target, RECORD_ATTACH, attached_ns);
    worker->attached_ns = attached_ns;
    if (target->runtime && worker->context->exporter)
        live_status_export(&worker->live_status, analysis->inspector, worker->context->exporter,
                           !settings->is_light);
}

static void end_interval(struct analysis *analysis, int64_t now_ns)
{
    const struct process_worker *worker = analysis->worker;
    lock_watch_report(analysis->locks, now_ns);
    carrier_watch_report(&analysis->carriers);
    live_status_note_cpu(analysis->inspector, analysis->worker->context->pipeline);
    pipeline_close_interval(worker->context->pipeline, worker->context->host, worker->target.process.pid,
                            MAX(now_ns - worker->attached_ns, 0), clock_wall_us(now_ns));
}

static void report_throttling(const struct target *target, const struct throttled_event *event)
{
    struct record record = target_record(target, RECORD_THROTTLE, (int64_t)event->header.time_ns);
    record.throttle = (struct throttle){.span_ns = known((int64_t)event->span_ns),
                                        .periods = known(event->periods),
                                        .throttled_periods = known(event->throttled_periods),
                                        .throttled_ns = known((int64_t)event->throttled_ns),
                                        .quota_ns = {(int64_t)event->quota.quota_ns, event->quota.quota_ns},
                                        .period_ns = known((int64_t)event->quota.period_ns)};
    record_send(&target->sink, &record);
}

static void decode(struct analysis *analysis, const struct event_header *event)
{
    struct target *target = &analysis->worker->target;
    switch (event->type) {
    case EVENT_INTERVAL_ENDED:
        end_interval(analysis, (int64_t)event->time_ns);
        break;
    case EVENT_THROTTLED:
        report_throttling(target, (const struct throttled_event *)event);
        break;
    case EVENT_NEIGHBOURS:
    case EVENT_BLOCKED:
    case EVENT_BLOCKED_STACK:
    case EVENT_LATE_THREAD:
        evidence_decode(analysis->evidence, event);
        break;
    case EVENT_LOCK_SAMPLE:
    case EVENT_LOCK_WAITS:
    case EVENT_LOCKS_HARVESTED:
        lock_watch_decode(analysis->locks, event);
        break;
    default:
        if (target->runtime)
            target->runtime->decode(target, event);
    }
}

// Each is a file or a list of threads that could not be read, so some stack or name is missing.
static void report_errors(struct analysis *analysis, int64_t now_ns)
{
    const struct target *target = &analysis->worker->target;
    if (transient_error_count() == analysis->reported_errors)
        return;
    struct record record = target_record(target, RECORD_LOST, now_ns);
    record.lost = (struct lost){known(transient_error_count() - analysis->reported_errors), LOST_EVIDENCE};
    record_send(&target->sink, &record);
    analysis->reported_errors = transient_error_count();
    analysis->next_error_report_ns = now_ns + MIN_NS_BETWEEN_ERROR_REPORTS;
}

static void end_carrier_watch(struct analysis *analysis)
{
    carrier_watch_report(&analysis->carriers);
    carrier_watch_free(&analysis->carriers);
    analysis->carriers = (struct carrier_watch){0};
}

// Returns when to call it again.
static int64_t poll_all(struct analysis *analysis)
{
    int64_t unfinished_ns = unfinished_poll(&analysis->worker->unfinished, clock_now_ns());
    int64_t status_ns = live_status_poll(&analysis->worker->live_status, analysis->inspector, clock_now_ns());
    int64_t looks_ns = evidence_poll(analysis->evidence, clock_now_ns());
    int64_t stalls_ns = stall_watch_poll(analysis->stalls, analysis->decoded_ns, clock_now_ns());
    int64_t locks_ns = lock_watch_poll(analysis->locks, clock_now_ns());
    const struct trace_settings *settings = analysis->worker->context->settings;
    if (settings->lock_source != LOCKS_OFF && kernel_switches_since_ns(analysis->worker->context->kernel)) {
        int64_t carriers_ns =
            carrier_watch_poll(&analysis->carriers, analysis->inspector, settings->stall_ns, clock_now_ns());
        locks_ns = MIN(locks_ns, carriers_ns);
    } else {
        end_carrier_watch(analysis);
    }
    struct target *target = &analysis->worker->target;
    if (target->runtime && target->runtime->poll) {
        int64_t runtime_ns = target->runtime->poll(target, clock_now_ns());
        looks_ns = MIN(looks_ns, runtime_ns);
    }
    if (clock_now_ns() >= analysis->next_error_report_ns)
        report_errors(analysis, clock_now_ns());
    return inspector_tidy(analysis->inspector, clock_now_ns(),
                          MIN(MIN(looks_ns, stalls_ns), MIN(locks_ns, MIN(status_ns, unfinished_ns))));
}

static void end(struct analysis *analysis)
{
    struct target *target = &analysis->worker->target;
    unfinished_poll(&analysis->worker->unfinished, analysis->worker->ended_ns);
    unfinished_report(&analysis->worker->unfinished, analysis->worker->ended_ns);
    if (target->runtime && target->runtime->flush)
        target->runtime->flush(target);
    live_status_note_cpu(analysis->inspector, analysis->worker->context->pipeline);
    end_carrier_watch(analysis);
    lock_watch_finish(analysis->locks, analysis->worker->ended_ns);
    report_errors(analysis, clock_now_ns());
    stall_watch_free(analysis->stalls);
    evidence_free(analysis->evidence);
    lock_watch_free(analysis->locks);
    wait_classes_free(&analysis->classes);
    inspector_free(analysis->inspector);
}

// Turns the worker's events into records, and watches for stalls, until its inbox is closed.
static void analyse(struct process_worker *worker)
{
    struct analysis analysis = {.worker = worker};
    int64_t attached_ns = clock_now_ns();
    cycle_cpu_start(&worker->cycle_cpu, &worker->target.process);
    process_state_arm(worker->state, true);
    begin(&analysis, attached_ns);
    while (queue_wait(&worker->inbox, queue_is_closed(&worker->inbox) ? 0 : poll_all(&analysis))) {
        analysis.decoded_ns = worker->delivered_ns;
        for (const struct message *message; (message = queue_take(&worker->inbox));)
            decode(&analysis, (const struct event_header *)message->bytes);
    }
    end(&analysis);
}

static bool is_wanted(const struct process_worker *worker)
{
    const struct scope *scope = &worker->context->settings->scope;
    return scope_admits_names(scope, worker->target.name, worker->target.workload) &&
           scope_admits_runtime(scope, worker->target.facts.runtime);
}

static void announce_skip(struct process_worker *worker)
{
    // Whatever fails because the process has just exited or run another program is not worth a record.
    const struct target *target = &worker->target;
    // One that is exiting loses its memory first.
    bool is_gone = process_has_exited(&target->process) ||
                   (target->runtime && process_status_number(&target->process, "VmSize") < 0);
    if (!is_gone && !transient_error_count() && process_state_generation(worker->state) && is_wanted(worker))
        target_announce(target, RECORD_SKIP, clock_now_ns());
}

// False if it is not to be attached.
static bool examine(struct process_worker *worker)
{
    const struct scope *scope = &worker->context->settings->scope;
    int64_t began_ns = clock_now_ns();
    bool announced = false;
    enum readiness readiness;
    while ((readiness = target_examine(&worker->target)) == NOT_YET) {
        worker->is_unwanted = !scope_admits_runtime(scope, worker->target.facts.runtime);
        if (worker->is_unwanted || transient_error_count())
            return false;
        int64_t now_ns = clock_now_ns();
        if (!announced && now_ns - began_ns > SILENT_FOR_NS) {
            announce_skip(worker);
            announced = true;
        }
        if (!queue_wait(&worker->inbox,
                        now_ns + (now_ns - began_ns < EAGER_FOR_NS ? EAGER_RETRY_NS : PATIENT_RETRY_NS)))
            return false;
    }
    worker->lacks_runtime = !worker->target.runtime;
    if (worker->lacks_runtime) // it may have loaded one since
        worker->context->stage_changed(worker->context->listener);
    worker->is_unwanted = !is_wanted(worker) || (worker->lacks_runtime && !scope->pids.count);
    if (worker->is_unwanted || transient_error_count())
        return false;
    if (readiness == UNTRACEABLE)
        announce_skip(worker);
    return readiness == READY;
}

static bool place_probes(struct process_worker *worker, struct uprobes *uprobes)
{
    struct target *target = &worker->target;
    process_state_configure(worker->state, &target->config);
    target->state = worker->state;
    target->probes.pid = target->process.pid;
    target->probes.library_fd = target->library.fd;
    target->probes.bias = target->bias;
    if (target->runtime && !kernel_attach_probes(worker->context->kernel, target->runtime->bpf_program,
                                                 &target->probes, worker->state, uprobes)) {
        transient_error_note();
        target_skip(target, "cannot attach uprobes: %s; %s", strerror(errno),
                    errno == EACCES || errno == EPERM
                        ? "a kernel without uprobe_multi needs CAP_SYS_ADMIN for them"
                        : "check that the kernel has CONFIG_UPROBE_EVENTS");
    } else if (!target_has_breakpoints(target)) {
        target_skip(target,
                    "probes on %s do not reach the process, as when an overlay has copied the file up "
                    "since it was loaded; restart the process",
                    target->mapping.path);
    } else if (!kernel_prepare_threads(worker->context->kernel)) {
        transient_error_note();
        target_skip(target, "cannot list its threads: %s", strerror(errno));
    } else {
        if (worker->context->settings->is_light)
            light_note_missing(target);
        return true;
    }
    announce_skip(worker);
    return false;
}

// One that is skipped still waits, so that it is examined again only after an exec. So does any that was
// named by -p, since tracing lasts as long as they do.
static void idle_until_closed(struct process_worker *worker)
{
    while (queue_wait(&worker->inbox, QUEUE_FOREVER))
        queue_clear(&worker->inbox);
}

static void enter_stage(struct process_worker *worker, enum worker_stage stage)
{
    const struct worker_context *context = worker->context;
    worker->stage = stage;
    context->stage_changed(context->listener);
}

static void *run(void *argument)
{
    struct process_worker *worker = argument;
    struct uprobes uprobes = {0};
    const struct scope *scope = &worker->context->settings->scope;
    worker->is_unwanted = !scope_admits_process(scope, &worker->target.process);
    if (!worker->is_unwanted && examine(worker) && place_probes(worker, &uprobes)) {
        analyse(worker);
    } else {
        uprobes_detach(&uprobes);
        target_release_runtime(&worker->target);
        worker->transient_error = transient_error_count() ? transient_error_latest() : 0;
        if (!worker->transient_error && (!worker->is_unwanted || scope->pids.count))
            idle_until_closed(worker);
    }
    enter_stage(worker, WORKER_FLUSHED);
    uprobes_detach(&uprobes);
    target_release_runtime(&worker->target);
    enter_stage(worker, WORKER_FINISHED);
    return NULL;
}

// Any runtime's cycles get the CPU time of the whole process here. The collector's own is known only if every
// switch was seen.
static void pass_on(void *context, const struct record *record)
{
    struct process_worker *worker = context;
    struct record_sink next = pipeline_sink(worker->context->pipeline);
    struct record copy = *record;
    int64_t since_ns = kernel_switches_since_ns(worker->context->kernel);
    bool lacks_cpu =
        worker->context->settings->is_light && (!since_ns || record->time_us < clock_wall_us(since_ns));
    if (record->type == RECORD_PAUSE && lacks_cpu)
        copy.pause.user_ns = copy.pause.sys_ns = (optional){0};
    if (record->type == RECORD_CYCLE) {
        if (lacks_cpu && !worker->target.runtime->collects_on_any_thread)
            copy.cycle.cpu_ns = (optional){0};
        copy.cycle.process_cpu_ns = cycle_cpu_take(&worker->cycle_cpu, &worker->target.process, &copy);
    }
    record_send(&next, &copy);
}

struct process_worker *process_worker_start(const struct worker_context *context, pid_t pid,
                                            unsigned process_index)
{
    struct process_worker *worker = allocate_zeroed(sizeof(*worker));
    worker->context = context;
    worker->live_status.source.pid = pid;
    queue_init(&worker->inbox);
    // Enrolling comes before the first look at its memory, so that no exec can go unnoticed.
    bool opened = target_open(&worker->target, pid, context->host, (struct record_sink){pass_on, worker});
    unfinished_init(&worker->unfinished, &worker->target, context->settings->stall_ns);
    target_review_stalls(&worker->target);
    if (opened &&
        (worker->state = kernel_enrol(context->kernel, worker->target.process.pid,
                                      worker->target.process.pidfd, process_index)) &&
        thread_start(run, worker))
        return worker;
    int error = errno;
    process_worker_free(worker);
    errno = error;
    return NULL;
}

void process_worker_count_dropped(struct process_worker *worker, const struct event_header *event)
{
    uint64_t count = event->type == EVENT_LOCK_WAITS
                         ? lock_waits_count(&((const struct lock_waits_event *)event)->waits)
                         : 1;
    process_state_add_lost(worker->state, event->type, count);
}

bool process_worker_needs_watching(const struct process_worker *worker, int64_t horizon_ns, int64_t now_ns)
{
    return (worker->context->exporter && process_state_pause(worker->state).began_ns) ||
           lock_watch_has_long_wait(worker->state, now_ns) ||
           stall_watch_is_needed(worker->state, worker->context->settings->stall_ns, horizon_ns, now_ns);
}

void process_worker_free(struct process_worker *worker)
{
    if (worker->state)
        kernel_dismiss(worker->context->kernel, worker->target.process.pidfd, worker->state);
    unfinished_free(&worker->unfinished);
    target_close(&worker->target);
    queue_clear(&worker->inbox);
    free(worker);
}

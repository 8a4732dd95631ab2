// The life of one traced process, on a thread of its own.
#include "trace/target.h"

#include <errno.h>

#include "kernel/process_state.h"
#include "kernel/uprobes.h"
#include "locks/lock_watch.h"
#include "util/clock.h"
#include "util/setback.h"
#include "util/thread.h"
#include "why/evidence.h"
#include "why/stall_watch.h"

// A runtime that is starting is asked often at first, so that its first pause is not missed.
#define EAGER_FOR_NS (200 * NS_PER_MS)
#define EAGER_RETRY_NS NS_PER_MS
#define PATIENT_RETRY_NS (50 * NS_PER_MS)
#define SILENT_FOR_NS (3 * NS_PER_S)

#define MIN_NS_BETWEEN_SETBACK_REPORTS (10 * NS_PER_S)

struct session {
    struct target *target;
    struct inspector *inspector;
    struct wait_classes classes;
    struct lock_watch *locks;
    struct evidence *evidence;
    struct stall_watch *stalls;
    unsigned reported_setbacks;
    int64_t next_setback_report_ns;
};

static void begin(struct session *session)
{
    struct target *target = session->target;
    struct subject *subject = &target->subject;
    const struct trace_settings *settings = target->context->settings;
    struct stall_limits limits = {settings->stall_ns, settings->stall_cycle_ns,
                                  settings->lock_source != LOCKS_OFF};
    session->inspector = inspector_new(subject, target->context->kernel, target->slot);
    session->locks =
        lock_watch_new(session->inspector, &session->classes, limits.reports_locks, target->attached_ns);
    session->evidence = subject->explain_context = evidence_new(session->inspector, &session->classes);
    subject->explain = evidence_explain;
    session->stalls = stall_watch_new(session->inspector, &session->classes, limits, target->attached_ns);
    if (subject->runtime) {
        AUTO_ARENA struct arena arena = {0};
        snapshot_list threads = inspector_threads(session->inspector, &arena);
        subject->runtime->note_start(subject, threads.items, threads.count, target->attached_ns);
        if (target->context->exporter)
            live_status_export(&target->live_status, session->inspector, target->context->exporter);
    }
}

static void end_interval(const struct session *session, int64_t now_ns)
{
    const struct target *target = session->target;
    lock_watch_report(session->locks, now_ns);
    live_status_note_cpu(session->inspector, session->target->context->pipeline);
    pipeline_close_interval(target->context->pipeline, target->context->host, target->subject.process.pid,
                            MAX(now_ns - target->attached_ns, 0), clock_wall_us(now_ns));
}

static void decode(const struct session *session, const struct event_header *event)
{
    struct subject *subject = &session->target->subject;
    switch (event->type) {
    case EVENT_INTERVAL_ENDED:
        end_interval(session, (int64_t)event->time_ns);
        break;
    case EVENT_BLOCKED:
    case EVENT_BLOCKED_STACK:
    case EVENT_LATE_THREAD:
        evidence_decode(session->evidence, event);
        break;
    case EVENT_LOCK_SAMPLE:
    case EVENT_LOCK_WAITS:
    case EVENT_LOCKS_HARVESTED:
        lock_watch_decode(session->locks, event);
        break;
    default:
        if (subject->runtime)
            subject->runtime->decode(subject, event);
    }
}

// Each is a file or a list of threads that could not be read, so some stack or name is missing.
static void report_setbacks(struct session *session, int64_t now_ns)
{
    const struct subject *subject = &session->target->subject;
    if (setback_count() == session->reported_setbacks)
        return;
    struct record record = subject_record(subject, RECORD_LOST, now_ns);
    record.lost = (struct lost){known(setback_count() - session->reported_setbacks), LOST_EVIDENCE};
    record_send(&subject->sink, &record);
    session->reported_setbacks = setback_count();
    session->next_setback_report_ns = now_ns + MIN_NS_BETWEEN_SETBACK_REPORTS;
}

// Returns when to call it again.
static int64_t poll_all(struct session *session)
{
    int64_t unfinished_ns = unfinished_poll(&session->target->unfinished, clock_now_ns());
    int64_t status_ns = live_status_poll(&session->target->live_status, session->inspector, clock_now_ns());
    int64_t looks_ns = evidence_poll(session->evidence, clock_now_ns());
    int64_t stalls_ns = stall_watch_poll(session->stalls, clock_now_ns());
    int64_t locks_ns = lock_watch_poll(session->locks, clock_now_ns());
    if (clock_now_ns() >= session->next_setback_report_ns)
        report_setbacks(session, clock_now_ns());
    return inspector_tidy(session->inspector, clock_now_ns(),
                          MIN(MIN(looks_ns, stalls_ns), MIN(locks_ns, MIN(status_ns, unfinished_ns))));
}

static void end(struct session *session)
{
    struct subject *subject = &session->target->subject;
    unfinished_poll(&session->target->unfinished, session->target->ended_ns);
    unfinished_report(&session->target->unfinished, session->target->ended_ns);
    if (subject->runtime && subject->runtime->flush)
        subject->runtime->flush(subject);
    live_status_note_cpu(session->inspector, session->target->context->pipeline);
    lock_watch_finish(session->locks, session->target->ended_ns);
    report_setbacks(session, clock_now_ns());
    stall_watch_free(session->stalls);
    evidence_free(session->evidence);
    lock_watch_free(session->locks);
    wait_classes_free(&session->classes);
    inspector_free(session->inspector);
}

// Turns the target's events into records, and watches for hangs, until its inbox is closed.
static void session_run(struct target *target)
{
    struct session session = {.target = target};
    begin(&session);
    while (queue_wait(&target->inbox, queue_is_closed(&target->inbox) ? 0 : poll_all(&session)))
        for (const struct message *message; (message = queue_take(&target->inbox));)
            decode(&session, (const struct event_header *)message->bytes);
    end(&session);
}

static bool is_wanted(const struct target *target)
{
    const struct scope *scope = &target->context->settings->scope;
    return scope_admits_name(scope, target->subject.name) &&
           scope_admits_runtime(scope, target->subject.facts.runtime);
}

static void announce_skip(struct target *target)
{
    // Whatever fails because the process has just exited or run another program is not worth a record.
    const struct subject *subject = &target->subject;
    // One that is exiting loses its memory first.
    bool is_gone = process_has_exited(&subject->process) ||
                   (subject->runtime && process_status_number(&subject->process, "VmSize") < 0);
    if (!is_gone && !setback_count() && process_state_generation(target->slot) && is_wanted(target))
        subject_announce(subject, RECORD_SKIP, clock_now_ns());
}

// False if it is not to be attached.
static bool examine(struct target *target)
{
    const struct scope *scope = &target->context->settings->scope;
    int64_t began_ns = clock_now_ns();
    bool announced = false;
    enum readiness readiness;
    while ((readiness = subject_examine(&target->subject)) == NOT_YET) {
        target->is_unwanted = !scope_admits_runtime(scope, target->subject.facts.runtime);
        if (target->is_unwanted || setback_count())
            return false;
        int64_t now_ns = clock_now_ns();
        if (!announced && now_ns - began_ns > SILENT_FOR_NS) {
            announce_skip(target);
            announced = true;
        }
        if (!queue_wait(&target->inbox,
                        now_ns + (now_ns - began_ns < EAGER_FOR_NS ? EAGER_RETRY_NS : PATIENT_RETRY_NS)))
            return false;
    }
    target->lacks_runtime = !target->subject.runtime;
    if (target->lacks_runtime) // it may have loaded one since
        target->context->stage_changed(target->context->listener);
    target->is_unwanted = !is_wanted(target) || (target->lacks_runtime && !scope->pids.count);
    if (target->is_unwanted || setback_count())
        return false;
    if (readiness == UNTRACEABLE)
        announce_skip(target);
    return readiness == READY;
}

static bool attach(struct target *target, struct uprobes *uprobes)
{
    struct subject *subject = &target->subject;
    process_state_configure(target->slot, &subject->config);
    subject->slot = target->slot;
    if (subject->runtime &&
        !uprobes_attach(uprobes,
                        kernel_uprobe_program(target->context->kernel, subject->runtime->bpf_program),
                        subject->process.pid, subject->library.fd, &subject->probes, target->slot)) {
        setback_check_errno();
        subject_skip(subject, "cannot attach uprobes: %s; %s", strerror(errno),
                     errno == EACCES || errno == EPERM
                         ? "a kernel without uprobe_multi needs CAP_SYS_ADMIN for them"
                         : "check that the kernel has CONFIG_UPROBE_EVENTS");
    } else if (!subject_has_breakpoints(subject)) {
        subject_skip(subject,
                     "probes on %s do not reach the process, as when an overlay has copied the file up "
                     "since it was loaded; restart the process",
                     subject->mapping.path);
    } else if (!kernel_prepare_threads(target->context->kernel)) {
        setback_check_errno();
        subject_skip(subject, "cannot list its threads: %s", strerror(errno));
    } else {
        int64_t now_ns = clock_now_ns();
        process_state_arm(target->slot, true);
        subject_announce(subject, RECORD_ATTACH, now_ns);
        target->attached_ns = now_ns;
        return true;
    }
    announce_skip(target);
    return false;
}

// One that is skipped still waits, so that it is examined again only after an exec. So does any that was
// named by -p, since tracing lasts as long as they do.
static void idle_until_closed(struct target *target)
{
    while (queue_wait(&target->inbox, QUEUE_FOREVER))
        queue_clear(&target->inbox);
}

static void enter_stage(struct target *target, enum target_stage stage)
{
    const struct target_context *context = target->context;
    target->stage = stage;
    context->stage_changed(context->listener);
}

static void *run(void *argument)
{
    struct target *target = argument;
    struct uprobes uprobes = {0};
    const struct scope *scope = &target->context->settings->scope;
    target->is_unwanted = !scope_admits_process(scope, &target->subject.process);
    if (!target->is_unwanted && examine(target) && attach(target, &uprobes)) {
        session_run(target);
    } else {
        uprobes_detach(&uprobes);
        subject_release_runtime(&target->subject);
        target->setback = setback_count() ? setback_error() : 0;
        if (!target->setback && (!target->is_unwanted || scope->pids.count))
            idle_until_closed(target);
    }
    enter_stage(target, TARGET_FLUSHED);
    uprobes_detach(&uprobes);
    subject_release_runtime(&target->subject);
    enter_stage(target, TARGET_FINISHED);
    return NULL;
}

struct target *target_start(const struct target_context *context, pid_t pid, unsigned slot_index)
{
    struct target *target = allocate_zeroed(sizeof(*target));
    target->context = context;
    target->live_status.source.pid = pid;
    queue_init(&target->inbox);
    // Enrolling comes before the first look at its memory, so that no exec can go unnoticed.
    bool opened = subject_open(&target->subject, pid, context->host, pipeline_sink(context->pipeline));
    unfinished_init(&target->unfinished, &target->subject, context->settings->stall_ns);
    if (opened && (target->slot = kernel_enrol(context->kernel, target->subject.process.pidfd, slot_index)) &&
        thread_start(run, target))
        return target;
    int error = errno;
    target_free(target);
    errno = error;
    return NULL;
}

void target_count_dropped(struct target *target, const struct event_header *event)
{
    uint64_t count = event->type == EVENT_LOCK_WAITS
                         ? lock_waits_count(&((const struct lock_waits_event *)event)->waits)
                         : 1;
    process_state_add_lost(target->slot, event->type, count);
}

bool target_needs_watching(const struct target *target, int64_t horizon_ns, int64_t now_ns)
{
    return (target->context->exporter && process_state_pause(target->slot).began_ns) ||
           lock_watch_has_long_wait(target->slot, now_ns) ||
           stall_watch_is_needed(target->slot, target->context->settings->stall_ns, horizon_ns, now_ns);
}

void target_free(struct target *target)
{
    if (target->slot)
        kernel_dismiss(target->context->kernel, target->subject.process.pidfd, target->slot);
    unfinished_free(&target->unfinished);
    subject_close(&target->subject);
    queue_clear(&target->inbox);
    free(target);
}

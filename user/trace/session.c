// What a target's thread does between the attach and the detach.
#include "trace/session.h"

#include "locks/lock_watch.h"
#include "util/clock.h"
#include "util/setback.h"
#include "why/evidence.h"
#include "why/stall_watch.h"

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
    session->evidence = subject->evidence = evidence_new(session->inspector, &session->classes);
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
    if (event->type == EVENT_INTERVAL_ENDED)
        end_interval(session, (int64_t)event->time_ns);
    else if (event->type >= EVENT_BLOCKED && event->type <= EVENT_LATE_THREAD)
        evidence_decode(session->evidence, event);
    else if (event->type >= EVENT_LOCK_SAMPLE && event->type <= EVENT_LOCKS_HARVESTED)
        lock_watch_decode(session->locks, event);
    else if (subject->runtime)
        subject->runtime->decode(subject, event);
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

void session_run(struct target *target)
{
    struct session session = {.target = target};
    begin(&session);
    while (queue_wait(&target->inbox, queue_is_closed(&target->inbox) ? 0 : poll_all(&session)))
        for (const struct message *message; (message = queue_take(&target->inbox));)
            decode(&session, (const struct event_header *)message->bytes);
    end(&session);
}

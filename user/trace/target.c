// The life of one traced process, on a thread of its own.
#include "trace/target.h"

#include <errno.h>

#include "locks/lock_watch.h"
#include "trace/session.h"
#include "trace/slot.h"
#include "trace/uprobes.h"
#include "util/clock.h"
#include "util/setback.h"
#include "util/thread.h"
#include "why/stall_watch.h"

// A runtime that is starting is asked often at first, so that its first pause is not missed.
#define EAGER_FOR_NS (200 * NS_PER_MS)
#define EAGER_RETRY_NS NS_PER_MS
#define PATIENT_RETRY_NS (50 * NS_PER_MS)
#define SILENT_FOR_NS (3 * NS_PER_S)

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
    if (!is_gone && !setback_count() && target->slot->owner && is_wanted(target))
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
    target->slot->config = subject->config;
    subject->slot = target->slot;
    if (!uprobes_attach(uprobes, kernel_uprobe_program(target->context->kernel), subject,
                        target->slot->index)) {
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
        __atomic_store_n(&target->slot->armed, 1, __ATOMIC_SEQ_CST);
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
    __atomic_fetch_add(event->type == EVENT_LOCK_SAMPLE ? &target->slot->samples_skipped
                                                        : &target->slot->lost[MIN(event->type, EVENT_GC)],
                       count, __ATOMIC_RELAXED);
}

bool target_needs_watching(const struct target *target, int64_t horizon_ns, int64_t now_ns)
{
    return (target->context->exporter && slot_pause_began_ns(target->slot)) ||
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

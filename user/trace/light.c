// With --light, decides when the scheduler is watched.
#include "trace/light.h"

#include <errno.h>

#include "model/finding_kinds.h"
#include "util/clock.h"
#include "util/log.h"

#define WATCH_NS (60 * NS_PER_S)
#define REASON "--light watches for this only in the minute after a slow pause"

// These would seem to be over as soon as nobody looked.
#define NEED_SWITCHES                                                                                        \
    (KIND_BIT(FINDING_DEADLOCK) | KIND_BIT(FINDING_LOCK_CONTENTION) | KIND_BIT(FINDING_LOGGING_CONTENTION) | \
     KIND_BIT(FINDING_CLASS_INIT) | KIND_BIT(FINDING_POOL_EXHAUSTED) | KIND_BIT(FINDING_CARRIERS_PINNED) |   \
     KIND_BIT(FINDING_ALLOCATION_STALLS) | KIND_BIT(FINDING_BUSY_COLLECTOR))

static void note_stop(struct light *light, int64_t length_ns)
{
    if (light->slow_ns && length_ns >= light->slow_ns)
        light->wanted_until_ns = clock_now_ns() + WATCH_NS;
}

void light_note_event(struct light *light, const struct event_header *event)
{
    if (event->type == EVENT_PAUSE)
        note_stop(light, (int64_t)((const struct pause_event *)event)->total_ns);
    else if (event->type == EVENT_ALLOC_STALL)
        note_stop(light, ((const struct alloc_stall_event *)event)->total_ns);
}

void light_note_process(struct light *light, const struct process_state *state, int64_t now_ns)
{
    int64_t began_ns = light->slow_ns ? process_state_pause(state).began_ns : 0;
    if (began_ns)
        note_stop(light, now_ns - began_ns);
}

bool light_update(struct light *light, struct kernel *kernel, struct pipeline *pipeline, int64_t now_ns)
{
    bool is_wanted = now_ns < light->wanted_until_ns;
    if (!light->slow_ns || is_wanted == (kernel_switches_since_ns(kernel) != 0))
        return false;
    if (!is_wanted)
        return !pipeline_has_open_finding(pipeline, NEED_SWITCHES) && kernel_leave_scheduler(kernel);
    if (kernel_watch_scheduler(kernel))
        return true;
    if (!light->has_warned)
        log_error("cannot attach to the scheduler: %s; slow pauses will have no verdict", strerror(errno));
    light->has_warned = true;
    return false;
}

void light_note_missing(struct target *target)
{
    static const char *const features[] = {"locks", "verdicts", "gc_cpu"};
    if (target->runtime && target->runtime->collects_on_any_thread) {
        target_lacks(target, "verdicts", REASON);
        return;
    }
    for (size_t i = 0; i < (target->runtime ? COUNT_OF(features) : 1); i++)
        target_lacks(target, features[i], REASON);
    if (!target->threads)
        return;
    target_lacks(target, "handshakes", REASON);
    target_lacks(target, "untimed_alloc_stalls", REASON);
}

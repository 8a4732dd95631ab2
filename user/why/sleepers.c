// The threads that have been asleep since before the attach.
#include "why/sleepers.h"

#include <sys/syscall.h>

#define MAX_UNWOUND 512
#define MAX_ADOPTED_AT_ONCE 64

static uint64_t wait_mark(struct target *target, const struct thread_snapshot *thread)
{
    return target->threads && target->threads->wait_mark ? target->threads->wait_mark(target, thread) : 0;
}

static bool survey_one(struct inspector *inspector, struct wait_classes *classes,
                       struct thread_snapshot *thread, int64_t attached_ns, int *unwinds_left)
{
    struct target *target = inspector->target;
    const struct runtime_threads *runtime = target->threads;
    bool in_futex = thread->registers.syscall == SYS_futex;
    if (!in_futex && thread->activity != ACTIVITY_IO)
        return false;
    struct lock_key key = {.type = LOCK_NATIVE, .address = thread->registers.syscall_arguments[0]};
    enum sleeper_state state =
        runtime ? runtime->sleeper_state(target, thread, &key) : SLEEPER_IN_NATIVE_CODE;
    if (state == SLEEPER_IDLE || (!in_futex && state != SLEEPER_IN_RUNTIME))
        return false;
    if (key.type == LOCK_NATIVE) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
        if (--*unwinds_left < 0 || !inspector_capture(inspector, thread->identity.tid, NULL, capture))
            return false;
        capture->in_runtime_wait = false; // so that its native frames are unwound
        struct stack stack = inspector_unwind(inspector, capture, &arena);
        if (!in_futex || (target->stacks && target->stacks->waits_for_memory &&
                          target->stacks->waits_for_memory(&stack))) {
            *(in_futex ? &thread->wants_memory_since_ns : &thread->in_runtime_io_since_ns) = attached_ns;
            return true;
        }
        key.detail = site_path(SITE_ROOT_NATIVE, thread->identity.tid);
        wait_class_learn(classes, inspector, &key, capture, &stack);
    }
    key.pause_count = key.type == LOCK_NATIVE ? 0 : process_state_pause_count(inspector->state);
    const struct wait_class *class =
        key.type == LOCK_NATIVE ? wait_class_of(classes, inspector, &key)
                                : wait_class_of_sleeper(classes, inspector, thread, &key, unwinds_left);
    if (!class || class->form == FORM_IDLE)
        return false;
    thread->waits_on = key;
    thread->waiting_since_ns = attached_ns;
    kernel_adopt_wait(inspector->kernel, inspector->state, thread, wait_mark(target, thread));
    return true;
}

void sleepers_adopt_restless(struct inspector *inspector, struct wait_classes *classes, int64_t attached_ns)
{
    struct target *target = inspector->target;
    if (!target->threads || !target->threads->wait_mark)
        return;
    AUTO_ARENA struct arena arena = {0};
    snapshot_list threads = inspector_threads(inspector, &arena);
    int left = MAX_ADOPTED_AT_ONCE, unwinds_left = 0;
    list_for_each (thread, &threads)
        if (left && thread->is_untouched && thread->registers.syscall == SYS_futex &&
            wait_mark(target, thread))
            left -= survey_one(inspector, classes, thread, attached_ns, &unwinds_left);
}

void sleepers_complete(struct sleepers *sleepers, struct inspector *inspector, struct wait_classes *classes,
                       const snapshot_list *threads, int64_t attached_ns)
{
    int unwinds_left = MAX_UNWOUND;
    list_for_each (thread, threads) {
        if (!thread->is_untouched)
            continue;
        struct thread_snapshot surveyed = *thread;
        if (!sleepers->surveyed && survey_one(inspector, classes, &surveyed, attached_ns, &unwinds_left))
            *list_append(&sleepers->arena, &sleepers->waiting) = surveyed;
        list_for_each (sleeper, &sleepers->waiting) {
            if (sleeper->identity.tid == thread->identity.tid && sleeper->switches == thread->switches)
                *thread = *sleeper;
        }
    }
    sleepers->unexamined += MAX(-unwinds_left, 0);
    sleepers->surveyed = true;
}

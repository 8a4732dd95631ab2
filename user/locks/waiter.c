// A thread that is waiting for a lock.
#include "locks/waiter.h"

#include <sys/syscall.h>

#define TRIES 3
#define MAX_LEARNED_AT_ONCE 16

// A thread that has moved on is no longer in the same call. One that woke only to look again is soon back in
// it.
bool waiter_capture(struct inspector *inspector, const struct thread_snapshot *waiter,
                    struct capture *capture)
{
    for (int tries = 0; tries < TRIES; tries++)
        if (inspector_capture(inspector, waiter->identity.tid, NULL, capture) &&
            capture->registers.syscall >= 0)
            return capture->registers.syscall == SYS_futex && capture->registers.sp == waiter->registers.sp;
    return false;
}

struct lock_use waiter_lock_use(struct inspector *inspector, const struct wait_class *class,
                                const struct capture *capture, const struct stack *stack)
{
    const struct lock_frames *frames = inspector->target->lock_frames;
    struct lock_use use = {.logger = class->logger, .is_class_init = class->form == FORM_CLASS_INIT};
    if (!lock_form_is_managed(class->form))
        return use;
    struct wait_site site =
        wait_site_managed(frames, stack, class->form == FORM_MONITOR ? LOCK_MONITOR : LOCK_PARK_BLOCKER);
    use.taken_in = site.name;
    if (lock_form_is_condition(class->form))
        return use;
    // A runtime takes a loader's lock and a class's on behalf of whatever code first uses the class.
    bool may_be_class_init = class->name && text_equals(class->name, frames->class_init_lock);
    bool by_runtime = class->form == FORM_MONITOR && (may_be_class_init || site.logger) &&
                      inspector_has_native_frame(inspector, capture, frames->loading);
    use.is_class_init = by_runtime && may_be_class_init;
    use.logger = by_runtime ? NULL : site.logger;
    return use;
}

void waiters_learn_sites(struct inspector *inspector, struct wait_classes *classes,
                         const snapshot_list *threads, int64_t now_ns)
{
    int learned = 0;
    list_for_each (thread, threads) {
        const struct lock_key *key = &thread->waits_on;
        if (!key->type || !key->depth || wait_class_settle(classes, inspector, thread) ||
            now_ns - (int64_t)thread->waiting_since_ns < 1 << WAIT_AGE_SHIFT ||
            learned++ >= MAX_LEARNED_AT_ONCE)
            continue;
        AUTO_ARENA struct arena arena = {0};
        struct capture *capture = arena_allocate(&arena, sizeof(*capture));
        if (!waiter_capture(inspector, thread, capture))
            continue;
        struct stack stack = inspector_unwind(inspector, capture, &arena);
        wait_class_learn(classes, inspector, key, capture, &stack);
        wait_class_settle(classes, inspector, thread);
    }
}

void waiters_follow_moves(struct inspector *inspector, struct wait_classes *classes,
                          const snapshot_list *threads, bool (*of_form)(enum lock_form))
{
    struct target *target = inspector->target;
    list_for_each (thread, threads) {
        struct lock_key *key = &thread->waits_on, current = {0};
        const struct wait_class *class = key->type == LOCK_PARK_BLOCKER || key->type == LOCK_CONDITION
                                             ? wait_class_of(classes, inspector, key)
                                             : NULL;
        if (class && of_form(class->form))
            target->threads->sleeper_state(target, thread, &current);
        if (current.type == LOCK_PARK_BLOCKER)
            key->address = current.address;
    }
}

bool waiter_has_company(const struct thread_snapshot *waiter, const snapshot_list *threads)
{
    list_for_each (thread, threads)
        if (thread->identity.tid != waiter->identity.tid && thread->waits_on.type &&
            thread->waits_on.address == waiter->waits_on.address)
            return true;
    return false;
}

// Finds the thread that holds a lock. The thread that wakes a waiter would not do: it is already letting go,
// and often was not the owner when the wait began.
#include "locks/holder.h"

#include <linux/futex.h>

#include "locks/conditions.h"
#include "locks/log_writer.h"

#define TRIES 3

static struct ownership native_ownership(const struct inspector *inspector, enum lock_form form,
                                         const struct thread_snapshot *waiter, const snapshot_list *threads)
{
    const struct target *target = inspector->target;
    // Only a plain mutex is known to wait for ever, and to be unlocked by none but its owner.
    struct ownership ownership = {
        .may_give_up = form != FORM_PTHREAD_MUTEX || !target->libc->times_by_bitset ||
                       (waiter->registers.syscall_arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT};
    struct owner_word word =
        target->libc->owner_word(&target->process.memory, lock_form_in_libc(form), waiter->waits_on.address);
    if (!word.address)
        return ownership;
    uint64_t value = memory_u64(&target->process.memory, word.address) & word.mask;
    ownership.proof = (struct sample_filter){word.address, word.mask, value};
    list_for_each (thread, threads)
        if (value &&
            value == (word.is_descriptor ? thread->registers.thread_pointer - target->descriptor_bytes_below
                                         : thread->own_tid))
            ownership.owner = thread;
    return ownership;
}

struct ownership holder_ownership(struct inspector *inspector, const struct wait_class *class,
                                  const struct thread_snapshot *waiter, const snapshot_list *threads,
                                  struct arena *arena)
{
    struct target *target = inspector->target;
    if (!class || lock_form_is_managed(class->form))
        return target->locks
                   ? target->locks->find_owner(target, waiter, threads->items, threads->count, arena)
                   : (struct ownership){0};
    return class->form == FORM_SEMAPHORE || class->form == FORM_EVENT_MUTEX
               ? (struct ownership){0}
               : native_ownership(inspector, class->form, waiter, threads);
}

struct thread *holder_describe_virtual(struct inspector *inspector, const struct ownership *ownership,
                                       struct arena *arena)
{
    if (!ownership->virtual_owner)
        return NULL;
    struct stack stack;
    struct thread *thread = inspector_describe_virtual(inspector, ownership->virtual_owner, 0, &stack, arena);
    const struct sample_filter *proof = &ownership->proof;
    bool still_holds =
        (memory_u64(&inspector->target->process.memory, proof->address) & proof->mask) == proof->value;
    return still_holds && stack.frames.count ? thread : NULL;
}

static bool capture_owner(struct inspector *inspector, const struct wait_class *class,
                          const struct thread_snapshot *waiter, const snapshot_list *threads,
                          struct holding *holding, struct capture *capture, struct arena *arena)
{
    for (int tries = 0; tries < TRIES && !holding->thread; tries++) {
        struct ownership ownership = holder_ownership(inspector, class, waiter, threads, arena);
        holding->thread = ownership.ended_owner ? ownership.ended_owner
                                                : holder_describe_virtual(inspector, &ownership, arena);
        holding->is_by_readers = ownership.is_shared;
        holding->lock = class->form == FORM_CLASS_INIT ? ownership.lock : NULL;
        if (ownership.owner &&
            inspector_capture(inspector, ownership.owner->identity.tid, &ownership.proof, capture))
            return true;
    }
    return false;
}

struct holding holder_find(struct inspector *inspector, const struct wait_class *class,
                           const struct thread_snapshot *waiter, const snapshot_list *threads,
                           struct arena *arena)
{
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    struct holding holding = {0};
    bool found = false;
    if (class->form == FORM_SEMAPHORE)
        found = class->logger && log_writer_capture_inside(inspector, class->name, threads, capture);
    else if (class->form == FORM_QUEUE)
        found = log_writer_capture_consumer(inspector, class->logger, threads, capture);
    else if (class->form != FORM_POOL)
        found = capture_owner(inspector, class, waiter, threads, &holding, capture, arena);
    if (!found)
        return holding;
    holding.stack = inspector_unwind(inspector, capture, arena);
    const struct logger *logger = condition_full_logger(inspector->target->lock_frames, &holding.stack);
    if (logger && class->form != FORM_QUEUE) {
        holding = (struct holding){.is_behind_queue = true, .logger = logger};
        if (!log_writer_capture_consumer(inspector, logger, threads, capture))
            return holding;
        holding.stack = inspector_unwind(inspector, capture, arena);
    }
    holding.thread = inspector_describe(inspector, capture, &holding.stack, arena);
    if (class->form == FORM_QUEUE && !class->logger)
        holding.logger = &log_writer_unknown_queue;
    return holding;
}

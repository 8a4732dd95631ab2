// Finds the thread that holds a lock. The thread that wakes a waiter would not do: it is already letting go,
// and often was not the owner when the wait began.
#include "locks/holder.h"

#include <sys/syscall.h>

#define TRIES 3
#define MAX_LOGGER_CANDIDATES 16

// In glibc's pthread_mutex_t, pthread_rwlock_t and stdio's lock.
#define MUTEX_OWNER_OFFSET 8
#define RWLOCK_WRITER_OFFSET 24
#define STDIO_OWNER_OFFSET 8

static bool find_native_owner(const struct inspector *inspector, enum lock_form form, uint64_t futex,
                              const snapshot_list *threads, struct ownership *ownership)
{
    bool by_pointer = form == FORM_C_LIBRARY_LOCK;
    uint64_t offset = by_pointer            ? STDIO_OWNER_OFFSET
                      : form == FORM_RWLOCK ? RWLOCK_WRITER_OFFSET
                                            : MUTEX_OWNER_OFFSET;
    struct sample_filter *proof = &ownership->proof;
    *proof = (struct sample_filter){lock_form_address(form, futex, 0) + offset,
                                    by_pointer ? UINT64_MAX : UINT32_MAX, 0};
    proof->value = memory_u64(&inspector->target->process.memory, proof->address) & proof->mask;
    list_for_each (thread, threads) {
        ownership->owner = thread;
        if (proof->value && proof->value == (by_pointer ? thread->registers.thread_pointer : thread->own_tid))
            return true;
    }
    return false;
}

// The frame that takes the lock must be further out than any call to wait for it or to give it back.
static bool is_inside(struct inspector *inspector, const struct capture *capture, const char *function)
{
    AUTO_ARENA struct arena arena = {0};
    struct stack stack = inspector_unwind(inspector, capture, &arena);
    list_for_each (frame, &stack.frames) {
        if (text_equals(frame->name, function))
            return frame > stack.frames.items;
        if (strstr(frame->name, "sem_") || strstr(frame->name, "Semaphore::"))
            break;
    }
    return false;
}

// A semaphore has no owner. A log's is held by the thread that is in the function that takes it, and not
// waiting.
static bool capture_logging_thread(struct inspector *inspector, const struct wait_class *class,
                                   const snapshot_list *threads, struct capture *capture)
{
    int candidates = 0;
    for (int pass = 0; pass < 2; pass++) {
        list_for_each (thread, threads) {
            bool writes = !thread->on_cpu && (thread->registers.syscall == SYS_write ||
                                              thread->kernel_state & TASK_STATE_UNINTERRUPTIBLE);
            bool runs = !writes && thread->kernel_state == TASK_STATE_RUNNABLE;
            if ((pass ? runs : writes) && candidates++ < MAX_LOGGER_CANDIDATES &&
                inspector_capture(inspector, thread->identity.tid, NULL, capture) &&
                is_inside(inspector, capture, class->name))
                return true;
        }
    }
    return false;
}

static bool capture_holder(struct inspector *inspector, const struct wait_class *class,
                           const struct thread_snapshot *waiter, const snapshot_list *threads,
                           struct capture *capture)
{
    struct target *target = inspector->target;
    if (class->form == FORM_SEMAPHORE || class->form == FORM_EVENT_MUTEX)
        return class->form == FORM_SEMAPHORE && class->logger &&
               capture_logging_thread(inspector, class, threads, capture);
    for (int tries = 0; tries < TRIES; tries++) {
        struct ownership ownership;
        bool found =
            waiter->waits_on.type == LOCK_NATIVE
                ? find_native_owner(inspector, class->form, waiter->waits_on.address, threads, &ownership)
                : target->locks->find_owner(target, waiter, threads->items, threads->count, &ownership);
        if (found && inspector_capture(inspector, ownership.owner->identity.tid, &ownership.proof, capture))
            return true;
    }
    return false;
}

struct thread *holder_describe(struct inspector *inspector, const struct wait_class *class,
                               const struct thread_snapshot *waiter, const snapshot_list *threads,
                               struct stack *stack, struct arena *arena)
{
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    if (!capture_holder(inspector, class, waiter, threads, capture))
        return NULL;
    struct stack unwound = inspector_unwind(inspector, capture, arena);
    if (stack)
        *stack = unwound;
    return inspector_describe(inspector, capture, &unwound, arena);
}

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

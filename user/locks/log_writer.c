// Finds the thread that is writing a log.
#include "locks/log_writer.h"

#include <sys/syscall.h>

#define MAX_CANDIDATES 16
#define MAX_CONSUMER_CANDIDATES 48
// Of the application's own, in a thread that does nothing but print what it takes from a queue.
#define MAX_CONSUMER_FRAMES 3

const struct logger log_writer_unknown_queue = {"an asynchronous logger", NULL};

static bool is_writing(const struct thread_snapshot *thread)
{
    return !thread->on_cpu &&
           (thread->registers.syscall == SYS_write || thread->kernel_state & TASK_STATE_UNINTERRUPTIBLE);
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
bool log_writer_capture_inside(struct inspector *inspector, const char *function,
                               const snapshot_list *threads, struct capture *capture)
{
    int candidates = 0;
    for (int pass = 0; pass < 2; pass++) {
        list_for_each (thread, threads) {
            bool writes = is_writing(thread);
            bool runs = !writes && thread->kernel_state == TASK_STATE_RUNNABLE;
            if ((pass ? runs : writes) && candidates++ < MAX_CANDIDATES &&
                inspector_capture(inspector, thread->identity.tid, NULL, capture) &&
                is_inside(inspector, capture, function))
                return true;
        }
    }
    return false;
}

// Its main loop is the logger's, and it is not waiting for more to write.
static bool is_loggers_own(const struct lock_frames *frames, const struct stack *stack,
                           const struct logger *logger)
{
    const struct frame *outermost = NULL;
    list_for_each (frame, &stack->frames) {
        if (name_matches(frame->name, frames->dequeuing))
            return false;
        if (frame->logger || (frame_is_method(frame) && !name_matches(frame->name, frames->primitives) &&
                              !name_matches(frame->name, frames->thread_starts)))
            outermost = frame;
    }
    return stack->complete && outermost && outermost->logger &&
           text_equals(outermost->logger->log, logger->log);
}

// It logs straight from its main loop, as no thread that serves requests does.
static bool only_logs(struct target *target, const struct stack *stack)
{
    int own_frames = 0;
    bool loops = false;
    list_for_each (frame, &stack->frames) {
        if (name_matches(frame->name, target->lock_frames->enqueuing))
            return false;
        if (frame->logger) {
            own_frames = 0;
            loops = false;
        } else if (frame_is_method(frame) && !name_matches(frame->name, target->lock_frames->thread_starts)) {
            own_frames++;
            loops |= target_frame_is_in_loop(target, frame);
        }
    }
    return stack->complete && logger_in(stack) && loops && own_frames <= MAX_CONSUMER_FRAMES;
}

// Only the order of the search depends on the name.
static int likelihood(const struct thread_snapshot *thread)
{
    static const char *const names[] = {"*Async*", "*Dispatch*", "*[Ll]og*", NULL};
    char name[sizeof(thread->identity.comm) + 1] = "";
    memcpy(name, thread->identity.comm, sizeof(thread->identity.comm));
    return is_writing(thread) ? 2 : name_matches(name, names);
}

bool log_writer_capture_consumer(struct inspector *inspector, const struct logger *logger,
                                 const snapshot_list *threads, struct capture *capture)
{
    int candidates = 0;
    // Without a logger to go by, only a write that is blocked links a thread to the queue.
    for (int pass = 2; pass >= (logger ? 0 : 2); pass--) {
        list_for_each (thread, threads) {
            if (likelihood(thread) != pass || thread->waits_on.type == LOCK_CONDITION ||
                candidates++ >= MAX_CONSUMER_CANDIDATES ||
                !inspector_capture(inspector, thread->identity.tid, NULL, capture))
                continue;
            AUTO_ARENA struct arena arena = {0};
            struct stack stack = inspector_unwind(inspector, capture, &arena);
            if (logger ? is_loggers_own(inspector->target->lock_frames, &stack, logger)
                       : capture->registers.syscall == SYS_write && only_logs(inspector->target, &stack))
                return true;
        }
    }
    return false;
}

// Decides from its stack whether a thread that waits on a condition has work to do, and what it lacks.
#include "locks/conditions.h"

// How far out from the wait a pool's own methods are looked for.
#define POOL_REACH 4
// No main loop is this far down a stack.
#define DEEP_FRAMES 48
#define LONG_LONE_WAIT_NS NS_PER_S

// The innermost frame between these that matches, or NULL.
static const struct frame *find(const struct stack *stack, size_t from, size_t to,
                                const char *const *patterns)
{
    for (size_t i = from; i < MIN(to, stack->frames.count); i++)
        if (name_matches(stack->frames.items[i].name, patterns))
            return &stack->frames.items[i];
    return NULL;
}

static size_t asker_of(const struct lock_frames *frames, const struct stack *stack)
{
    size_t depth = 0;
    for (; depth + 1 < stack->frames.count; depth++) {
        const struct frame *frame = &stack->frames.items[depth];
        bool is_queue = !frame->logger && (name_matches(frame->name, frames->dequeuing) ||
                                           name_matches(frame->name, frames->enqueuing));
        if (frame_is_method(frame) && !is_queue && !name_matches(frame->name, frames->waiting))
            break;
    }
    return depth;
}

static const char *class_of(const struct frame *frame, struct arena *arena)
{
    const char *dot = strrchr(frame->name, '.');
    return dot ? arena_printf(arena, "%.*s", (int)(dot - frame->name), frame->name) : frame->name;
}

// Of a pool's several layers, the one that says so names it best.
static const struct frame *borrower(const struct lock_frames *frames, const struct stack *stack, size_t asker)
{
    const struct frame *first = find(stack, asker, asker + POOL_REACH, frames->borrowing);
    for (const struct frame *frame = first; frame;
         frame = find(stack, frame + 1 - stack->frames.items, asker + POOL_REACH, frames->borrowing))
        if (strstr(frame->name, "Pool"))
            return frame;
    return first;
}

struct task {
    bool is_request; // so its caller is waiting, whatever it does
    bool is_task;    // of an executor
    bool is_in_loop; // between the wait and where that work began
    bool is_main;
};

static struct task task_of(struct target *target, const struct stack *stack, size_t asker)
{
    const struct lock_frames *frames = target->lock_frames;
    const struct frame *request = find(stack, asker, SIZE_MAX, frames->serving),
                       *runner = find(stack, asker, SIZE_MAX, frames->task_runners),
                       *end = stack->frames.items + stack->frames.count;
    struct task task = {
        .is_request = request || stack->frames.count >= DEEP_FRAMES,
        .is_task = runner && !find(stack, asker, SIZE_MAX, frames->scheduled),
        .is_in_loop = !request && !runner && !stack->complete,
        .is_main = name_matches(end[-1].name, frames->main),
    };
    end = request ? request : runner ? runner : end;
    for (const struct frame *frame = stack->frames.items + asker; frame < end && !task.is_in_loop; frame++)
        task.is_in_loop = frame_is_method(frame) && !name_matches(frame->name, frames->thread_starts) &&
                          target_frame_is_in_loop(target, frame);
    return task;
}

// Whoever takes a permit gives it back. A loop that takes them and never does is being told that there is
// work.
static bool awaits_signals(struct target *target, const struct frame *asker)
{
    AUTO_ARENA struct arena arena = {0};
    if (!target->stacks->callees || !target_frame_is_in_loop(target, asker))
        return false;
    text_list callees = target->stacks->callees(target, asker, &arena);
    return any_name_matches(&callees, SIZE_MAX, target->lock_frames->acquire_calls) &&
           !any_name_matches(&callees, SIZE_MAX, target->lock_frames->release_calls);
}

// A consumer waits in the same call as a thread that uses a queue as a pool. But a consumer loops, even if an
// executor runs it, and a task that will end does not.
static void judge_unnamed_pool(struct target *target, const struct stack *stack, struct wait_site *site,
                               struct arena *arena)
{
    const struct lock_frames *frames = target->lock_frames;
    // A queue can be made of permits.
    const struct frame *taker = find(stack, 0, site->depth, frames->dequeuing),
                       *permit = taker ? NULL : find(stack, 0, site->depth, frames->acquiring);
    if (!permit && !taker)
        return;
    struct task task = task_of(target, stack, site->depth);
    if (!task.is_request && (permit ? awaits_signals(target, &stack->frames.items[site->depth])
                                    : !task.is_task || task.is_in_loop))
        return;
    site->form = FORM_POOL;
    site->name = class_of(permit ? permit : taker, arena);
    site->lone_wait = task.is_in_loop || task.is_main || find(stack, 0, site->depth, frames->timed)
                          ? LONE_WAIT_IS_IDLE
                          : LONE_WAIT_COUNTS_IF_LONG;
}

struct wait_site condition_site(struct target *target, const struct stack *stack, struct arena *arena)
{
    const struct lock_frames *frames = target->lock_frames;
    struct wait_site site = {.form = FORM_IDLE, .depth = asker_of(frames, stack)};
    if (!site.depth || find(stack, site.depth, site.depth + 1, frames->between_tasks) ||
        find(stack, 0, site.depth, frames->sleeping))
        return site;
    const struct frame *lock = find(stack, 0, site.depth, frames->locking),
                       *pool = borrower(frames, stack, site.depth),
                       *queue = find(stack, 0, site.depth + 1, frames->enqueuing);
    if (lock) {
        site.form = FORM_LIBRARY_LOCK;
        site.name = class_of(lock, arena);
        site.logger = logger_of(stack->frames.items + site.depth, stack->frames.count - site.depth);
    } else if (queue || pool) {
        site.form = queue ? FORM_QUEUE : FORM_POOL;
        site.name = class_of(queue ? queue : pool, arena);
        site.logger = condition_full_logger(frames, stack);
    } else {
        judge_unnamed_pool(target, stack, &site, arena);
    }
    return site;
}

const struct logger *condition_full_logger(const struct lock_frames *frames, const struct stack *stack)
{
    size_t asker = asker_of(frames, stack);
    return asker && find(stack, 0, asker + 1, frames->enqueuing)
               ? logger_of(stack->frames.items + asker, stack->frames.count - asker)
               : NULL;
}

bool condition_is_runtimes(const struct lock_frames *frames, const struct stack *stack)
{
    return stack->frames.count && !name_matches(stack->frames.items->name, frames->sleeping) &&
           !name_matches(stack->frames.items->name, frames->parking);
}

bool lone_wait_counts(enum lone_wait rule, int64_t waited_ns)
{
    return rule == LONE_WAIT_COUNTS || (rule == LONE_WAIT_COUNTS_IF_LONG && waited_ns >= LONG_LONE_WAIT_NS);
}

// The latest long blocks of the threads that matter.
#include "why/blocks.h"

#include "stacks/system_calls.h"

// A stack that no block has claimed by then was of one too short to be reported, or is of one that is very
// long.
#define STACK_IS_OLD_NS (60 * NS_PER_S)

static size_t count_of(const struct block_history *history)
{
    return MIN(history->added, MAX_BLOCKS);
}

void blocks_add(struct block_history *history, const struct blocked_event *block)
{
    if (!history->blocks)
        history->blocks = allocate_zeroed(MAX_BLOCKS * sizeof(*block));
    // A long one is followed by the many waits that it caused, which must not push it out.
    struct blocked_event *place = &history->blocks[history->added++ % MAX_BLOCKS];
    if (place->activity == ACTIVITY_IO && block->activity != ACTIVITY_IO &&
        place->header.time_ns + 2 * place->length_ns > block->header.time_ns + block->length_ns)
        place = &history->blocks[history->added++ % MAX_BLOCKS];
    *place = *block;
    for (int i = 0; i < MAX_BLOCK_STACKS; i++) {
        struct kept_stack *kept = history->stacks[i];
        if (kept && kept->capture.thread.tid == block->thread.tid &&
            kept->began_ns == (int64_t)block->header.time_ns)
            kept->length_ns = (int64_t)block->length_ns;
    }
}

// The higher, the less it is missed. A thread that has blocked again was not blocked for long the last time.
static int64_t staleness(const struct kept_stack *kept, const struct blocked_stack_event *event)
{
    if (!kept || (!kept->length_ns && kept->capture.thread.tid == event->capture.thread.tid))
        return INT64_MAX;
    int64_t age_ns = (int64_t)event->header.time_ns - kept->began_ns;
    return kept->length_ns ? age_ns - 2 * kept->length_ns : age_ns - STACK_IS_OLD_NS;
}

void blocks_add_stack(struct block_history *history, const struct process *process,
                      const struct blocked_stack_event *event)
{
    int place = 0;
    for (int i = 0; i < MAX_BLOCK_STACKS; i++)
        if (staleness(history->stacks[i], event) > staleness(history->stacks[place], event))
            place = i;
    if (!history->stacks[place])
        history->stacks[place] = must(malloc(sizeof(struct kept_stack)));
    history->stacks[place]->began_ns = (int64_t)event->header.time_ns;
    history->stacks[place]->length_ns = 0;
    history->stacks[place]->capture = event->capture;
    AUTO_ARENA struct arena arena = {0};
    struct thread thread = {0};
    system_call_describe(process, &event->capture.registers, &thread, &arena);
    snprintf(history->stacks[place]->path, PATH_MAX, "%s", thread.path ? thread.path : "");
}

void blocks_free(struct block_history *history)
{
    free(history->blocks);
    for (int i = 0; i < MAX_BLOCK_STACKS; i++)
        free(history->stacks[i]);
}

static int64_t time_within(const struct blocked_event *block, const struct block_filter *filter)
{
    if (block->activity != filter->activity || (filter->in_kernel && block->waited_on.type) ||
        !(filter->roles >> block->role & 1) || (filter->tid && block->thread.tid != filter->tid))
        return 0;
    int64_t from_ns = (int64_t)block->header.time_ns, to_ns = from_ns + (int64_t)block->length_ns;
    return MAX(MIN(to_ns, filter->span.to_ns) - MAX(from_ns, filter->span.from_ns), 0);
}

struct block_total blocks_total(const struct block_history *history, struct block_filter filter)
{
    struct block_total total = {0};
    for (const struct blocked_event *block = history->blocks;
         block && block < history->blocks + count_of(history); block++) {
        int64_t ns = time_within(block, &filter);
        total.ns += ns;
        if (ns > (total.longest ? time_within(total.longest, &filter) : 0))
            total.longest = block;
    }
    return total;
}

struct lock_blocks blocks_for_locks(const struct block_history *history, struct wait_classes *classes,
                                    struct inspector *inspector, struct block_filter filter)
{
    struct lock_blocks locks = {0};
    int64_t longest_ns = 0;
    for (const struct blocked_event *block = history->blocks;
         block && block < history->blocks + count_of(history); block++) {
        filter.activity = block->activity == ACTIVITY_LOCK ? ACTIVITY_LOCK : ACTIVITY_IDLE;
        int64_t ns = time_within(block, &filter);
        const struct wait_class *class =
            ns && block->waited_on.type ? wait_class_of(classes, inspector, &block->waited_on) : NULL;
        if (!class || class->form == FORM_IDLE)
            continue;
        locks.ns += ns;
        locks.late_classified_ns += block->activity == ACTIVITY_IDLE ? ns : 0;
        locks.for_a_log |= class->logger != NULL;
        locks.name = ns > longest_ns ? class->name : locks.name;
        longest_ns = MAX(longest_ns, ns);
    }
    return locks;
}

void blocks_describe(const struct block_history *history, struct inspector *inspector,
                     const struct blocked_event *block, struct findings *findings, struct arena *arena)
{
    for (int i = 0; i < MAX_BLOCK_STACKS; i++) {
        const struct kept_stack *kept = history->stacks[i];
        if (!kept || kept->capture.thread.tid != block->thread.tid ||
            kept->began_ns != (int64_t)block->header.time_ns)
            continue;
        struct stack stack = inspector_unwind(inspector, &kept->capture, arena);
        findings->thread = inspector_describe(inspector, &kept->capture, &stack, arena);
        if (*kept->path)
            findings->thread->path = arena_text(arena, kept->path);
        findings->logger = logger_in(&stack);
        return;
    }
    findings->thread = subject_thread(inspector->subject, &block->thread, arena);
    struct thread_registers registers = {.syscall = block->syscall,
                                         .syscall_arguments = {block->syscall_argument}};
    system_call_describe(&inspector->subject->process, &registers, findings->thread, arena);
    findings->file = inspector_faulted_file(inspector, block->inode, arena);
}

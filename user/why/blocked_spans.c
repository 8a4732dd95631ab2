// The latest long spans for which the threads that matter were blocked.
#include "why/blocked_spans.h"

#include "stacks/system_calls.h"

// A stack that no block has claimed by then was of one too short to be reported, or is of one that is very
// long.
#define STACK_IS_OLD_NS (60 * NS_PER_S)

static size_t count_of(const struct blocked_spans *history)
{
    return MIN(history->added, MAX_SPANS);
}

void blocked_spans_add(struct blocked_spans *history, const struct blocked_event *blocked)
{
    if (!history->spans)
        history->spans = allocate_zeroed(MAX_SPANS * sizeof(*blocked));
    // A long one is followed by the many waits that it caused, which must not push it out.
    struct blocked_event *place = &history->spans[history->added++ % MAX_SPANS];
    if (place->activity == ACTIVITY_IO && blocked->activity != ACTIVITY_IO &&
        place->header.time_ns + 2 * place->length_ns > blocked->header.time_ns + blocked->length_ns)
        place = &history->spans[history->added++ % MAX_SPANS];
    *place = *blocked;
    for (int i = 0; i < MAX_SPAN_STACKS; i++) {
        struct kept_stack *kept = history->stacks[i];
        if (kept && kept->capture.thread.tid == blocked->thread.tid &&
            kept->began_ns == (int64_t)blocked->header.time_ns)
            kept->length_ns = (int64_t)blocked->length_ns;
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

void blocked_spans_add_stack(struct blocked_spans *history, const struct process *process,
                             const struct blocked_stack_event *event)
{
    int place = 0;
    for (int i = 0; i < MAX_SPAN_STACKS; i++)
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

void blocked_spans_free(struct blocked_spans *history)
{
    free(history->spans);
    for (int i = 0; i < MAX_SPAN_STACKS; i++)
        free(history->stacks[i]);
}

static int64_t time_within(const struct blocked_event *blocked, const struct span_filter *filter)
{
    if (blocked->activity != filter->activity || (filter->in_kernel && blocked->waited_on.type) ||
        !(filter->roles >> blocked->role & 1) || (filter->tid && blocked->thread.tid != filter->tid))
        return 0;
    int64_t from_ns = (int64_t)blocked->header.time_ns, to_ns = from_ns + (int64_t)blocked->length_ns;
    return MAX(MIN(to_ns, filter->span.to_ns) - MAX(from_ns, filter->span.from_ns), 0);
}

struct span_total blocked_spans_total(const struct blocked_spans *history, struct span_filter filter)
{
    struct span_total total = {0};
    for (const struct blocked_event *blocked = history->spans;
         blocked && blocked < history->spans + count_of(history); blocked++) {
        int64_t ns = time_within(blocked, &filter);
        total.ns += ns;
        if (ns > (total.longest ? time_within(total.longest, &filter) : 0))
            total.longest = blocked;
    }
    return total;
}

struct lock_spans blocked_spans_for_locks(const struct blocked_spans *history, struct wait_classes *classes,
                                          struct inspector *inspector, struct span_filter filter)
{
    struct lock_spans locks = {0};
    int64_t longest_ns = 0;
    for (const struct blocked_event *blocked = history->spans;
         blocked && blocked < history->spans + count_of(history); blocked++) {
        filter.activity = blocked->activity == ACTIVITY_LOCK ? ACTIVITY_LOCK : ACTIVITY_IDLE;
        int64_t ns = time_within(blocked, &filter);
        const struct wait_class *class =
            ns && blocked->waited_on.type ? wait_class_of(classes, inspector, &blocked->waited_on) : NULL;
        if (!class || class->form == FORM_IDLE)
            continue;
        locks.ns += ns;
        locks.late_classified_ns += blocked->activity == ACTIVITY_IDLE ? ns : 0;
        locks.for_a_log |= class->logger != NULL;
        locks.name = ns > longest_ns ? class->name : locks.name;
        longest_ns = MAX(longest_ns, ns);
    }
    return locks;
}

void blocked_spans_describe(const struct blocked_spans *history, struct inspector *inspector,
                            const struct blocked_event *blocked, struct explanation *explanation,
                            struct arena *arena)
{
    for (int i = 0; i < MAX_SPAN_STACKS; i++) {
        const struct kept_stack *kept = history->stacks[i];
        if (!kept || kept->capture.thread.tid != blocked->thread.tid ||
            kept->began_ns != (int64_t)blocked->header.time_ns)
            continue;
        struct stack stack = inspector_unwind(inspector, &kept->capture, arena);
        explanation->thread = inspector_describe(inspector, &kept->capture, &stack, arena);
        if (*kept->path)
            explanation->thread->path = arena_text(arena, kept->path);
        explanation->logger = logger_in(&stack);
        return;
    }
    explanation->thread = target_thread(inspector->target, &blocked->thread, arena);
    struct thread_registers registers = {.syscall = blocked->syscall,
                                         .syscall_arguments = {blocked->syscall_argument}};
    system_call_describe(&inspector->target->process, &registers, explanation->thread, arena);
    explanation->file = inspector_faulted_file(inspector, blocked->inode, arena);
}

// What the frames of a stack say.
#include "runtime/frames.h"

#include <fnmatch.h>

#include "arch.h"

bool frame_step(const struct unwind_rule *rule, const struct memory *stack_copy,
                struct frame_registers *registers, uint64_t *mark_address)
{
    uint64_t caller_sp = (rule->from_fp ? registers->fp : registers->sp) + rule->offset;
    bool is_on_stack = rule->return_address.place == REGISTER_ON_STACK;
    if (is_on_stack
            ? caller_sp <= registers->sp
            : rule->return_address.place != REGISTER_UNCHANGED || caller_sp < registers->sp || !registers->lr)
        return false;
    if (rule->fp.place != REGISTER_UNCHANGED)
        registers->fp =
            rule->fp.place == REGISTER_ON_STACK ? memory_u64(stack_copy, caller_sp + rule->fp.offset) : 0;
    *mark_address = is_on_stack ? caller_sp + rule->return_address.offset : 0;
    registers->pc = (is_on_stack ? memory_u64(stack_copy, *mark_address) : registers->lr) & ARCH_ADDRESS_MASK;
    registers->sp = caller_sp;
    registers->lr = 0;
    return registers->pc;
}

bool stack_has_method(const struct stack *stack)
{
    list_for_each (frame, &stack->frames)
        if (frame_is_method(frame))
            return true;
    return false;
}

const char *stack_innermost_method(const struct stack *stack)
{
    list_for_each (frame, &stack->frames)
        if (frame_is_method(frame))
            return frame->name;
    return stack->frames.count ? stack->frames.items[0].name : NULL;
}

// A stream's lock is a logger's when the logger is what writes to it.
const struct logger *logger_of(const struct frame *frames, size_t count)
{
    const struct logger *found = NULL;
    for (const struct frame *frame = frames; frame < frames + count; frame++) {
        found = frame->logger ? frame->logger : found;
        if (!frame->passes_text_on)
            break;
    }
    return found;
}

const struct logger *logger_in(const struct stack *stack)
{
    list_for_each (frame, &stack->frames)
        if (frame->logger)
            return logger_of(frame, stack->frames.items + stack->frames.count - frame);
    return NULL;
}

bool name_matches(const char *name, const char *const *patterns)
{
    for (; name && patterns && *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

bool any_name_matches(const text_list *names, size_t count, const char *const *patterns)
{
    for (size_t i = 0; i < MIN(count, names->count); i++)
        if (name_matches(names->items[i], patterns))
            return true;
    return false;
}

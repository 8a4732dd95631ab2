// What the frames of a stack say.
#include "runtime/frames.h"

#include <fnmatch.h>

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

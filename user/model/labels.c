// What to call things in a table or a sentence.
#include "model/labels.h"

#include <inttypes.h>

const char *pause_title(const struct pause *pause)
{
    // A step of a cycle goes by its operation, unless that says no more than that it is for a collection.
    bool op_names_step = text_equals(pause->kind, KIND_CYCLE) && !text_starts_with(pause->op, "GC");
    return pause->gc.cause && !op_names_step ? pause->gc.cause : pause->op;
}

const char *thread_label(const struct thread *thread, struct arena *arena)
{
    if (thread && thread->name)
        return arena_printf(arena, "\"%s\"", thread->name);
    return thread && thread->tid.known ? arena_printf(arena, "thread %" PRId64, thread->tid.value)
                                       : "a thread";
}

const char *thread_blocked_label(const struct thread *thread, struct arena *arena)
{
    return thread->blocked_in && thread->path
               ? arena_printf(arena, "%s(%s)", thread->blocked_in, thread->path)
               : thread->blocked_in;
}

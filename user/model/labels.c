// What to call things in a table or a sentence.
#include "model/labels.h"

#include <inttypes.h>
#include <signal.h>

#include "model/scripts.h"
#include "util/units.h"

const char *pause_title(const struct pause *pause)
{
    // A step of a cycle goes by its operation, unless that says no more than that it is for a collection.
    bool op_names_step = text_equals(pause->kind, KIND_CYCLE) && !text_starts_with(pause->op, "GC");
    return pause->gc.cause && !op_names_step ? pause->gc.cause : pause->op;
}

const char *service_label(const char *name, const char *workload, struct arena *arena)
{
    name = name ? name : "-";
    return workload ? arena_printf(arena, "%s (%s)", workload, name) : name;
}

const char *thread_label(const struct thread *thread, struct arena *arena)
{
    if (thread && thread->name)
        return arena_printf(arena, "\"%s\"", thread->name);
    if (thread && thread->is_virtual.value)
        return "a virtual thread";
    return thread && thread->tid.known ? arena_printf(arena, "thread %" PRId64, thread->tid.value)
                                       : "a thread";
}

const char *thread_blocked_label(const struct thread *thread, struct arena *arena)
{
    return thread->blocked_in && thread->path
               ? arena_printf(arena, "%s(%s)", thread->blocked_in, thread->path)
               : thread->blocked_in;
}

const char *thread_frame_label(const struct thread *thread, size_t index, struct arena *arena)
{
    return index < thread->lines.count && thread->lines.items[index].known
               ? arena_printf(arena, "%s:%" PRId64, thread->stack.items[index],
                              thread->lines.items[index].value)
               : thread->stack.items[index];
}

const char *detach_death_label(const struct detach *detach, struct arena *arena)
{
    int64_t signal = detach->signal.value;
    if (detach->oom_killed.value)
        return "was killed by the kernel for lack of memory";
    if (!detach->signal.known)
        return detach->exit_status.known
                   ? arena_printf(arena, "exited with status %" PRId64, detach->exit_status.value)
                   : NULL;
    const char *name = signal < NSIG ? sigabbrev_np((int)signal) : NULL;
    return name ? arena_printf(arena, "died of SIG%s", name)
                : arena_printf(arena, "died of signal %" PRId64, signal);
}

const char *why_neighbours_label(const struct why *why, struct arena *arena)
{
    const char *text = NULL;
    for (size_t i = 0; why && i < MIN(why->neighbours.count, 3); i++) {
        const struct neighbour *other = &why->neighbours.items[i];
        const char *pid = other->pid.known ? arena_printf(arena, "pid %" PRId64 ", ", other->pid.value) : "";
        text = arena_printf(arena, "%s%s%s (%s%s)", text ? text : "", text ? ", " : "",
                            other->name ? other->name : "a process", pid, units_duration(other->cpu_ns).text);
    }
    return text;
}

const char *allocation_label(const struct allocation *allocation, struct arena *arena)
{
    if (!allocation || !allocation->size_bytes.known)
        return allocation ? allocation->class : NULL;
    return arena_printf(arena, "%s of %s", allocation->class ? allocation->class : "an object",
                        units_size(allocation->size_bytes).text);
}

bool frame_names_method(const char *frame)
{
    const char *last_dot = strrchr(frame, '.');
    return last_dot && !strchr("0123456789", last_dot[1]) && !strpbrk(frame, ": ") && !strstr(frame, "+0x") &&
           !strstr(frame, "$$Lambda") && !text_ends_with(frame, ".cold");
}

// A constructor's own name can start with a dot.
const char *frame_short_name(const char *frame)
{
    const char *class_end = strrchr(frame, '.');
    if (!class_end || frame_script(frame))
        return frame;
    class_end -= class_end > frame && class_end[-1] == '.';
    const char *package_end = memrchr(frame, '.', class_end - frame);
    return package_end ? package_end + 1 : frame;
}

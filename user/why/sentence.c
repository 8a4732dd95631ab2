// The one sentence for a person that goes with a verdict.
#include "why/sentence.h"

#include <inttypes.h>

#include "model/labels.h"
#include "util/units.h"

enum verdict verdict_of_activity(enum activity activity)
{
    static const enum verdict verdicts[ACTIVITY_COUNT] = {
        [ACTIVITY_IDLE] = VERDICT_UNKNOWN,         [ACTIVITY_RUNNING] = VERDICT_GC_WORK,
        [ACTIVITY_QUEUED] = VERDICT_CPU_CONTENDED, [ACTIVITY_THROTTLED] = VERDICT_CPU_THROTTLED,
        [ACTIVITY_IO] = VERDICT_BLOCKED_IO,        [ACTIVITY_FAULT] = VERDICT_PAGE_FAULTS,
        [ACTIVITY_LOCK] = VERDICT_LOCK_WAIT,       [ACTIVITY_SUSPENDED] = VERDICT_SUSPENDED,
    };
    return verdicts[activity];
}

static const char *or_nothing(const char *prefix, const char *text, struct arena *arena)
{
    return text ? arena_printf(arena, "%s%s", prefix, text) : "";
}

static const char *who_was(const struct explanation *explanation, struct arena *arena)
{
    if (!explanation->thread)
        return "The runtime's threads were";
    const char *label = thread_label(explanation->thread, arena);
    return explanation->thread_was_late
               ? arena_printf(arena, "%s could not stop%s: it was", label,
                              or_nothing(" in ", explanation->lateness.method, arena))
               : arena_printf(arena, "%s was", label);
}

static const char *describe_faults(const struct explanation *explanation, struct arena *arena)
{
    const char *count = explanation->major_faults
                            ? arena_printf(arena, "%" PRId64 " major page fault%s", explanation->major_faults,
                                           units_plural(explanation->major_faults))
                            : "page faults";
    return arena_printf(arena, "%s%s", count, or_nothing(" on ", explanation->file.path, arena));
}

static const char *describe_quota(const struct cpu_quota *quota, struct arena *arena)
{
    if (!quota->period_ns)
        return "";
    return arena_printf(arena, " of %s per %s", units_duration(known((int64_t)quota->quota_ns)).text,
                        units_duration(known((int64_t)quota->period_ns)).text);
}

static const char *describe_lock_wait(const struct explanation *explanation, const char *time,
                                      struct arena *arena)
{
    static const struct wording {
        const char *kind, *what, *role;
    } wordings[] = {{LOCK_KIND_POOL, "A pool", ""},
                    {LOCK_KIND_QUEUE, "Room", "empties it"},
                    {LOCK_KIND_CLASS_INIT, "The initializer", "runs it"},
                    {NULL, "A lock", "holds it"}};
    const struct wording *wording = wordings;
    while (wording->kind && !text_equals(wording->kind, explanation->lock_kind))
        wording++;
    const char *name = explanation->lock && *explanation->lock != '[' ? explanation->lock : NULL;
    return arena_printf(
        arena, "%s%s was waited for%s%s", wording->what,
        or_nothing(" in ", wording->kind ? name : explanation->lock, arena), time,
        explanation->thread
            ? arena_printf(arena, ", and %s %s", thread_label(explanation->thread, arena), wording->role)
            : "");
}

// NULL if nothing is known to help.
static const char *cure_for(const struct explanation *explanation)
{
    switch (explanation->verdict) {
    case VERDICT_SLOW_TO_SAFEPOINT:
        return explanation->lateness.cure;
    case VERDICT_CPU_THROTTLED:
        return "raise the CPU limit, or use fewer GC threads";
    case VERDICT_CPU_CONTENDED:
        return "give the process more CPU, or fewer threads";
    case VERDICT_BLOCKED_IO:
        return explanation->logger ? explanation->logger->cure : NULL;
    case VERDICT_PAGE_FAULTS:
        return explanation->file.cure ? explanation->file.cure
                                      : "keep the process out of swap, and mapped files on fast storage";
    case VERDICT_LOCK_WAIT:
        return explanation->is_memory_map_lock
                   ? "look for what reads the process's smaps, or maps much memory at once"
                   : NULL;
    default:
        return NULL;
    }
}

// Without its cure or full stop.
static const char *compose(const struct explanation *explanation, struct arena *arena)
{
    const char *time =
        or_nothing(" for ", explanation->ns.known ? units_duration(explanation->ns).text : NULL, arena);
    const char *who = who_was(explanation, arena),
               *blocked = explanation->thread ? thread_blocked_label(explanation->thread, arena) : NULL;
    switch (explanation->verdict) {
    case VERDICT_GC_WORK:
        return arena_printf(arena, "The collector was working%s", time);
    case VERDICT_VM_WORK:
        return arena_printf(arena, "%s was running%s; it is not a collection",
                            explanation->operation ? explanation->operation : "A VM operation", time);
    case VERDICT_SLOW_TO_SAFEPOINT:
        return arena_printf(arena, "%s ran on%s%s without stopping%s",
                            thread_label(explanation->thread, arena),
                            or_nothing(" in ", explanation->lateness.method, arena), time,
                            or_nothing(": ", explanation->lateness.doing, arena));
    case VERDICT_CPU_THROTTLED:
        return arena_printf(arena, "%s throttled%s by the cgroup's CPU quota%s", who, time,
                            describe_quota(&explanation->quota, arena));
    case VERDICT_CPU_CONTENDED:
        return arena_printf(arena, "%s waiting%s for a CPU that others were using", who, time);
    case VERDICT_BLOCKED_IO:
        return arena_printf(
            arena, "%s blocked in %s%s%s", who, blocked ? blocked : "I/O", time,
            or_nothing(", writing ", explanation->logger ? explanation->logger->log : NULL, arena));
    case VERDICT_PAGE_FAULTS:
        return arena_printf(arena, "%s waiting%s in %s", who, time, describe_faults(explanation, arena));
    case VERDICT_LOCK_WAIT:
        if (explanation->is_memory_map_lock)
            return arena_printf(arena, "%s waiting%s%s for the kernel's lock on the memory map (mmap_lock)",
                                who, time, or_nothing(" in ", blocked, arena));
        return describe_lock_wait(explanation, time, arena);
    case VERDICT_SUSPENDED:
        return arena_printf(arena, "The process was suspended%s, by a signal, a debugger or a frozen cgroup",
                            time);
    default:
        return arena_printf(arena, "Nothing that was measured accounts for %s",
                            explanation->ns.known ? units_duration(explanation->ns).text : "it");
    }
}

struct why *sentence_explain(const struct explanation *explanation, struct arena *arena)
{
    struct why *why = arena_allocate(arena, sizeof(*why));
    const char *cure = arena_text(arena, cure_for(explanation));
    *why = (struct why){
        .verdict = verdict_name(explanation->verdict),
        .text = arena_printf(arena, "%s%s.", compose(explanation, arena), or_nothing("; ", cure, arena)),
        .cure = cure,
        .thread = explanation->thread};
    return why;
}

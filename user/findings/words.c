// Phrases that the texts of several findings share.
#include "findings/words.h"

#include <inttypes.h>

#include "model/labels.h"
#include "util/units.h"

const char *words_duration(int64_t ns, struct arena *arena)
{
    int64_t minutes = ns / (60 * NS_PER_S);
    if (minutes < 5)
        return arena_text(arena, units_duration(known(ns)).text);
    return minutes < 180 ? arena_printf(arena, "%" PRId64 " minutes", minutes)
                         : arena_printf(arena, "%" PRId64 " hours", (minutes + 30) / 60);
}

const char *words_size(int64_t bytes, struct arena *arena)
{
    return arena_text(arena, units_size(known(bytes)).text);
}

const char *words_count(double count, const char *noun, struct arena *arena)
{
    return arena_printf(arena, "%" PRId64 " %s%s", whole_number(count), noun,
                        units_plural(whole_number(count)));
}

const char *words_if(const char *prefix, const char *text, struct arena *arena)
{
    return text ? arena_printf(arena, "%s%s", prefix, text) : "";
}

const char *words_class(const char *name)
{
    const char *last_dot = strrchr(name, '.');
    return last_dot && last_dot[1] >= 'A' && last_dot[1] <= 'Z' ? last_dot + 1 : name;
}

const char *words_lock(const char *name, struct arena *arena)
{
    const char *class = words_class(name), *inner = strchr(class, '$');
    return inner && text_ends_with(inner, "Sync") ? arena_printf(arena, "%.*s", (int)(inner - class), class)
                                                  : class;
}

const char *words_place(const struct thread *thread, struct arena *arena)
{
    int index = thread ? vocabulary_own_frame(thread) : -1;
    if (index < 0)
        return "";
    return arena_printf(arena, " in %s", frame_short_name(thread_frame_label(thread, index, arena)));
}

const char *words_thread(const struct thread *thread, struct arena *arena)
{
    return arena_printf(arena, "%s%s", thread_label(thread, arena), words_place(thread, arena));
}

const char *words_tally(const struct problem *problem, const char *noun, struct arena *arena)
{
    int64_t count = whole_number(problem->total.count) + (problem->going.ns > 0);
    const char *cost = words_duration(problem->cost_ns, arena);
    if (count <= 1)
        return arena_printf(arena, "One %s of %s%s", noun, cost, problem->going.ns ? " so far" : "");
    return arena_printf(arena, "%s in %s, %s in all%s", words_count((double)count, noun, arena),
                        words_duration(problem_elapsed_ns(problem), arena), cost,
                        words_if(", the longest ",
                                 problem->total.max_ns > 0
                                     ? words_duration(whole_number(problem->total.max_ns), arena)
                                     : NULL,
                                 arena));
}

const char *words_heap(const struct context *context, const struct problem *problem, struct arena *arena)
{
    optional after = problem->exhibit.heap_after_bytes, limit = context->heap.limit_bytes;
    if (!after.known)
        return "";
    return arena_printf(arena, " The heap then held %s%s.", words_size(after.value, arena),
                        words_if(" of ", limit.known ? words_size(limit.value, arena) : NULL, arena));
}

// Locks and threads as text.
#include "format/text_locks.h"

#include <inttypes.h>

#include "format/text_parts.h"
#include "model/histogram.h"
#include "model/labels.h"
#include "model/lock_ranking.h"

#define NEWSWORTHY_NS (100 * NS_PER_MS)
// Only so many get stacks, and only if they matter beside the worst.
#define LOCKS_IN_FULL 3
#define LEAST_SHARE_IN_FULL 100

static const char *describe_lock(const struct lock *lock, struct arena *arena)
{
    const char *name = lock->lock ? lock->lock : "a lock";
    if (text_equals(lock->kind, LOCK_KIND_CLASS_INIT))
        name = lock_names_class(lock) ? arena_printf(arena, "the initializer of %s", name)
                                      : "a class's initialization lock";
    else if (lock->log && lock_kind_is_pool(lock->kind))
        name = arena_printf(arena, "the queue of %s", lock->log);
    else if (lock->log)
        name = arena_printf(arena, "the logging lock of %s (%s)", lock->log, name);
    else if (lock->kind)
        name = arena_printf(arena, "%s (%s)", name, lock->kind);
    if (lock->instances.value > 1)
        name = arena_printf(arena, "%" PRId64 " locks: %s", lock->instances.value, name);
    return lock->taken_in && !lock->log ? arena_printf(arena, "%s in %s", name, lock->taken_in) : name;
}

static const char *describe_waits(const struct lock *lock, struct arena *arena)
{
    if (!lock->waits.known)
        return arena_printf(arena, "%sthreads waited about %s", lock->virtual_threads.value ? "virtual " : "",
                            units_duration(lock->total_ns).text);
    return arena_printf(arena, "%s%s thread%s waited %s in %" PRId64 " wait%s, longest %s",
                        lock->waiters_is_lower_bound.value ? "at least " : "",
                        units_count(lock->waiters).text, units_plural(lock->waiters.value),
                        units_duration(lock->total_ns).text, lock->waits.value,
                        units_plural(lock->waits.value), units_duration(lock->max_ns).text);
}

void text_print_lock_line(FILE *out, const struct record *record)
{
    if (record->lock.total_ns.value < NEWSWORTHY_NS)
        return;
    AUTO_ARENA struct arena arena = {0};
    int column = text_begin_line(out, record);
    text_print_wrapped(out,
                       arena_printf(&arena, "lock: %s, for %s", describe_waits(&record->lock, &arena),
                                    describe_lock(&record->lock, &arena)),
                       column, TEXT_DETAIL_INDENT);
}

static bool is_own_method(const char *frame)
{
    return frame_names_method(frame) && !text_starts_with(frame, "java.") &&
           !text_starts_with(frame, "jdk.") && !text_starts_with(frame, "sun.");
}

// With little room, native frames say least, and the standard library's must not crowd out their caller.
static size_t first_telling_frame(const text_list *stack, size_t room)
{
    size_t first = 0;
    while (first < stack->count && !frame_names_method(stack->items[first]))
        first++;
    size_t own = first;
    while (own < stack->count && !is_own_method(stack->items[own]))
        own++;
    if (own < stack->count && own > first && own + 1 >= first + room)
        return own - 1;
    return first < stack->count ? first : 0;
}

void text_print_thread(FILE *out, const char *role, const struct thread *thread, int indent,
                       size_t max_frames)
{
    AUTO_ARENA struct arena arena = {0};
    const char *blocked = thread_blocked_label(thread, &arena);
    text_print_sentence(out,
                        arena_printf(&arena, "%s%s%s%s", role, thread_label(thread, &arena),
                                     blocked ? ", blocked in " : "", blocked ? blocked : ""),
                        indent);
    size_t first = max_frames < TEXT_MAX_FRAMES ? first_telling_frame(&thread->stack, max_frames) : 0;
    if (first && frame_names_method(thread->stack.items[first - 1]))
        fprintf(out, "%*s...\n", indent + 2, "");
    size_t shown = MIN(thread->stack.count, first + max_frames);
    for (size_t i = first; i < shown; i++) {
        fprintf(out, "%*s", indent + 2, "");
        // The end of a name says most.
        const char *name = thread_frame_label(thread, i, &arena);
        int excess = unicode_width(name) - (text_width() - indent - 2);
        unicode_print(out, excess > 0 && (size_t)excess + 2 < strlen(name)
                               ? arena_printf(&arena, "..%s", name + excess + 2)
                               : name);
        fputc('\n', out);
    }
    if (shown < thread->stack.count)
        fprintf(out, "%*s(%zu more in --json)\n", indent + 2, "", thread->stack.count - shown);
    else if (thread->stack_truncated.value)
        fprintf(out, "%*s(the rest could not be read)\n", indent + 2, "");
}

static void print_in_full(FILE *out, const struct lock *lock)
{
    AUTO_ARENA struct arena arena = {0};
    if (lock->cure)
        text_print_sentence(out, arena_printf(&arena, "try: %s", lock->cure), 7);
    text_print_histogram(out, &lock->histogram, 7, HISTOGRAM_POWERS);
    if (lock->holder)
        text_print_thread(out, "held by ", lock->holder, 7, TEXT_MAX_FRAMES);
    else
        text_print_sentence(out, lock->held_by_readers.value ? "held by readers" : "its holder is not known",
                            7);
    if (lock->waiter)
        text_print_thread(out, "waited for by ", lock->waiter, 7, TEXT_MAX_FRAMES);
}

void text_print_ranked_lock(FILE *out, const struct lock *lock, size_t rank, optional worst_ns,
                            const char *where)
{
    AUTO_ARENA struct arena arena = {0};
    text_print_wrapped(out, describe_lock(lock, &arena), fprintf(out, "  %3zu. ", rank + 1), 9);
    if (where)
        text_print_sentence(out, arena_printf(&arena, "in %s", where), 7);
    text_print_sentence(out, describe_waits(lock, &arena), 7);
    if (rank < LOCKS_IN_FULL &&
        lock->total_ns.value >= MAX(worst_ns.value / LEAST_SHARE_IN_FULL, NS_PER_MS * 10))
        print_in_full(out, lock);
}

void text_print_worst_lock(FILE *out, const lock_list *locks)
{
    AUTO_ARENA struct arena arena = {0};
    if (locks->count && locks->items->total_ns.value >= NEWSWORTHY_NS)
        text_print_sentence(out,
                            arena_printf(&arena, "Most waited for: %s; %s",
                                         describe_lock(locks->items, &arena),
                                         describe_waits(locks->items, &arena)),
                            2);
}

void text_print_locks(FILE *out, const lock_list *locks)
{
    if (locks->count)
        fputs("\n  Contended locks, worst first:\n", out);
    for (size_t i = 0; i < locks->count; i++)
        text_print_ranked_lock(out, &locks->items[i], i, locks->items[0].total_ns, NULL);
}

// A `stall` record as text.
#include "format/text_stalls.h"

#include <inttypes.h>

#include "format/text_locks.h"
#include "format/text_parts.h"
#include "model/labels.h"
#include "model/scripts.h"

#define INDENT 4
#define MAX_THREADS_SHOWN 4

static const char *what_is_going(const struct stall *stall, struct arena *arena)
{
    const char *waiter = thread_label(stall->waiter, arena);
    if (text_equals(stall->what, "lock"))
        return arena_printf(arena, "%s waits for %s%s%s", waiter,
                            text_equals(stall->kind, LOCK_KIND_POOL)         ? "a pool"
                            : text_equals(stall->kind, LOCK_KIND_QUEUE)      ? "room in a queue"
                            : text_equals(stall->kind, LOCK_KIND_CLASS_INIT) ? "an initializer"
                                                                             : "a lock",
                            stall->lock ? ", " : "", stall->lock ? stall->lock : "");
    if (text_equals(stall->what, "alloc_stall"))
        return arena_printf(arena, "%s waits for memory", waiter);
    if (text_equals(stall->what, WHAT_CARRIERS))
        return "virtual threads wait for a carrier";
    if (text_equals(stall->what, WHAT_THREAD_POOL))
        return arena_printf(arena, "%" PRId64 " work item%s queued for the thread pool", stall->waiters.value,
                            units_plural(stall->waiters.value));
    if (text_equals(stall->what, WHAT_EVENT_LOOP))
        return text_equals(stall->op, OP_START_UP)
                   ? "start-up, before the event loop serves anything"
                   : arena_printf(arena, "the event loop has not turned%s%s", stall->op ? ", in " : "",
                                  stall->op ? stall->op : "");
    if (text_equals(stall->what, "log_write"))
        return "a write to the log";
    return arena_printf(arena, "a %s%s%s", stall->what, stall->op ? ", " : "", stall->op ? stall->op : "");
}

void text_print_stall(FILE *out, const struct record *record)
{
    const struct stall *stall = &record->stall;
    AUTO_ARENA struct arena arena = {0};
    const char *headline = arena_printf(&arena, "STALL %s%s and still going: %s",
                                        stall->elapsed_is_lower_bound.value ? "at least " : "",
                                        units_duration(stall->elapsed_ns).text, what_is_going(stall, &arena));
    text_print_wrapped(out, headline, text_begin_line(out, record), INDENT);
    if (stall->why && stall->why->text)
        text_print_sentence(out, stall->why->text, INDENT);
    if (stall->phase)
        text_print_sentence(out, arena_printf(&arena, "The phase is \"%s\".", stall->phase), INDENT);
    if (text_equals(stall->what, "lock")) {
        if (stall->holder)
            text_print_thread(out, "held by ", stall->holder, INDENT, TEXT_MAX_FRAMES);
        if (stall->waiter)
            text_print_thread(out, "waited for by ", stall->waiter, INDENT, TEXT_MAX_FRAMES);
        return;
    }
    if (stall->gc_cpu_cores.known)
        fprintf(out, "%*sGC threads are using %.1f cores.\n", INDENT, "", stall->gc_cpu_cores.value);
    for (size_t i = 0; i < MIN(stall->threads.count, MAX_THREADS_SHOWN); i++) {
        const struct thread *thread = &stall->threads.items[i];
        text_print_thread(out,
                          thread->count.value > 1
                              ? arena_printf(&arena, "%" PRId64 " threads like ", thread->count.value)
                              : "",
                          thread, INDENT, TEXT_MAX_FRAMES);
    }
    if (stall->threads.count > MAX_THREADS_SHOWN)
        fprintf(out, "%*s(%zu more stacks in --json)\n", INDENT, "",
                stall->threads.count - MAX_THREADS_SHOWN);
    if (stall->threads_omitted.known)
        fprintf(out, "%*s(%" PRId64 " more thread%s left out)\n", INDENT, "", stall->threads_omitted.value,
                units_plural(stall->threads_omitted.value));
}

// The rule about an event loop that the program's own code holds up.
#include <uthash.h>

#include "findings/rules.h"
#include "findings/words.h"
#include "model/labels.h"
#include "model/scripts.h"

// Time that went to the collector, or to waiting for a CPU, has findings of its own.
bool weigh_event_loop(UNUSED const struct rule *rule, const struct context *context,
                      const struct event *event, struct charge *charge)
{
    if (event->sort != SORT_EVENT_LOOP || text_equals(event->op, OP_START_UP))
        return false;
    const thread_list *threads = &event->record->stall.threads;
    int own = threads->count ? vocabulary_own_frame(threads->items) : -1;
    if (own >= 0)
        HASH_VALUE(threads->items->stack.items[own], strlen(threads->items->stack.items[own]), charge->key);
    charge->culprits = (thread_list){threads->items, MIN(threads->count, 1)};
    charge->ns = charge->max_ns = event->parts.ns[VERDICT_UNKNOWN];
    return charge->is_decisive = charge->ns >= context->slow_ns;
}

void describe_event_loop(UNUSED const struct context *context, const struct problem *problem,
                         struct finding *finding, struct arena *arena)
{
    const struct thread *thread = finding->threads.count ? finding->threads.items : NULL;
    const char *call = problem->exhibit.op, *cost = words_duration(problem->cost_ns, arena);
    double count = problem->total.count + (problem->going.ns > 0);
    const char *blocks = count < 1.5 ? arena_printf(arena, "for at least %s", cost)
                                     : arena_printf(arena, "%s in %s, for at least %s in all",
                                                    words_count(count, "time", arena),
                                                    words_duration(problem_elapsed_ns(problem), arena), cost);
    const char *blocker = call || !thread ? call : thread_blocked_label(thread, arena),
               *place = words_place(thread, arena);
    // One function can block in several calls.
    const char *lead = count > 1.5 && (blocker || *place) ? ", the latest" : blocker ? "," : "";
    finding->text = arena_printf(arena, "The event loop was blocked %s%s%s%s.", blocks, lead,
                                 words_if(" by ", blocker, arena), place);
    if (text_ends_with(call, "Sync"))
        finding->cure = arena_printf(arena, "use the asynchronous form of %s", call);
    else if (text_equals(call, OP_REGULAR_EXPRESSION))
        finding->cure = "rewrite the expression so that it cannot backtrack, or limit its input";
}

// The rule about deadlocks. The tracer confirms a cycle; in an older recording, stalls may still show one.
#include <inttypes.h>

#include "findings/rules.h"
#include "findings/words.h"
#include "model/labels.h"
#include "model/threads.h"

// Stalls that were last seen going this close together are taken to be of one moment.
#define SAME_LOOK_US (US_PER_S / 2)

static const struct edge *edge_from(const struct context *context, int64_t tid)
{
    for (size_t i = 0; i < MIN(context->edge_count, MAX_EDGES); i++)
        if (context->edges[i].waiter->tid.value == tid)
            return &context->edges[i];
    return NULL;
}

void deadlock_note(struct context *context, const struct event *event)
{
    const struct lock *lock = &event->lock;
    if (!context->is_old_recording || event->sort != SORT_LOCK_WAIT || !event->is_going || !lock->waiter ||
        !lock->holder || !lock->waiter->tid.known || !lock->holder->tid.known)
        return;
    struct edge *edge = (struct edge *)edge_from(context, lock->waiter->tid.value);
    edge = edge ? edge : &context->edges[context->edge_count++ % MAX_EDGES];
    arena_free(&edge->arena);
    *edge = (struct edge){
        .from_us = event->from_us, .to_us = event->to_us, .holder_tid = lock->holder->tid.value};
    edge->waiter = thread_copy(lock->waiter, &edge->arena);
    edge->waiter->waits_for = arena_text(&edge->arena, lock->lock);
}

static thread_list cycle_among_stalls(const struct context *context, const struct event *event,
                                      struct arena *arena)
{
    thread_list cycle = {0};
    const struct edge *first = event->waiter ? edge_from(context, event->waiter->tid.value) : NULL;
    for (const struct edge *edge = first; edge && cycle.count < MAX_CULPRITS;) {
        if (llabs(edge->to_us - event->to_us) > SAME_LOOK_US || edge->from_us > event->to_us - SAME_LOOK_US ||
            vocabulary_may_give_up(edge->waiter))
            break;
        *list_append(arena, &cycle) = *edge->waiter;
        if ((edge = edge_from(context, edge->holder_tid)) == first)
            return cycle.count > 1 ? cycle : (thread_list){0};
    }
    return (thread_list){0};
}

bool weigh_deadlock(UNUSED const struct rule *rule, const struct context *context, const struct event *event,
                    struct charge *charge)
{
    if (event->sort != SORT_LOCK_WAIT || !event->is_going)
        return false;
    const struct stall *stall = &event->record->stall;
    charge->culprits =
        stall->deadlock.count ? stall->deadlock : cycle_among_stalls(context, event, charge->arena);
    charge->ns = whole_number((double)event->ns * (double)charge->culprits.count);
    // The same for each thread of the cycle.
    list_for_each (thread, &charge->culprits)
        charge->key += (uint32_t)thread->tid.value * (uint32_t)thread->tid.value;
    return charge->is_decisive = charge->culprits.count;
}

static const char *wanted_by(const struct thread *thread, struct arena *arena)
{
    if (thread->waits_for_initializer.value)
        return arena_printf(arena, "the initializer of %s",
                            thread->waits_for ? words_class(thread->waits_for) : "a class");
    return thread->waits_for ? arena_printf(arena, "the lock %s", words_lock(thread->waits_for, arena))
                             : "a lock";
}

// The workers of a pool can all have one name.
static const char *label_in(const thread_list *cycle, const struct thread *thread, struct arena *arena)
{
    list_for_each (other, cycle)
        if (other != thread && thread->name && thread->tid.known && text_equals(other->name, thread->name))
            return arena_printf(arena, "%s (%" PRId64 ")", thread_label(thread, arena), thread->tid.value);
    return thread_label(thread, arena);
}

void describe_deadlock(UNUSED const struct context *context, const struct problem *problem,
                       struct finding *finding, struct arena *arena)
{
    const struct exhibit *stall = &problem->exhibit;
    const thread_list *cycle = &finding->threads;
    const char *elapsed = words_duration(problem_elapsed_ns(problem), arena);
    finding->lock = stall->lock.lock;
    if (stall->owner_ended) {
        const struct thread *owner = stall->lock.holder;
        finding->text = arena_printf(
            arena, "%s has waited %s for %s, whose owner%s has ended.", words_thread(cycle->items, arena),
            elapsed, wanted_by(cycle->items, arena),
            words_if(" ", owner && (owner->name || owner->tid.known) ? thread_label(owner, arena) : NULL,
                     arena));
        finding->cure = "it will not end, so restart; then release the lock in a finally block";
        return;
    }
    if (cycle->count == 1) {
        finding->text =
            arena_printf(arena, "%s has waited %s to write under %s, whose read lock it holds itself.",
                         words_thread(cycle->items, arena), elapsed, wanted_by(cycle->items, arena));
        finding->cure =
            "it will not end, so restart; then release the read lock before taking the write lock";
        return;
    }
    const char *text =
        arena_printf(arena, "%s stuck for %s.", words_count((double)cycle->count, "thread", arena), elapsed);
    finding->cure = "it will not end, so restart; then make all threads take these locks in one order";
    for (size_t i = 0; i < cycle->count; i++) {
        const struct thread *thread = &cycle->items[i];
        text = arena_printf(arena, "%s %s%s waits for %s, which %s %s.", text, label_in(cycle, thread, arena),
                            words_place(thread, arena), wanted_by(thread, arena),
                            label_in(cycle, &cycle->items[(i + 1) % cycle->count], arena),
                            thread->waits_for_initializer.value ? "is running" : "holds");
        if (thread->waits_for_initializer.value)
            finding->cure =
                "it will not end, so restart; then initialize these classes from one thread at start-up";
    }
    finding->text = text;
}

bool explains_queue_behind(const struct problem *cause, const struct problem *symptom)
{
    const struct lock *lock = &symptom->exhibit.lock;
    if (symptom->exhibit.sort == SORT_THREAD_POOL)
        return symptom->culprit_count && !vocabulary_sleeps(symptom->culprits->thread) &&
               text_equals(symptom->culprits->thread->blocked_in, "futex");
    if (problem_blames(cause, lock->waiter) || problem_blames(cause, lock->holder))
        return true;
    // Where the holder is unknown, or itself waits, the lock's class is all that there is to go by.
    const char *wanted = lock->holder ? lock->holder->waits_for : lock->lock;
    for (size_t i = 0; wanted && i < cause->culprit_count; i++)
        if (text_equals(cause->culprits[i].thread->waits_for, wanted))
            return true;
    return false;
}

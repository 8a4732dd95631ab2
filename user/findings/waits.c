// The rules about waits for locks, loggers, pools and initializers, and for carriers and the thread pool.
//
// With more threads than CPUs, any holder of a lock now and then loses its CPU, and a crowd gathers behind
// it. That is no fault of the lock, so a crowded process needs stronger evidence.
#include "findings/rules.h"
#include "findings/words.h"
#include "model/labels.h"

#define CROWD 16
#define CROWDED_US (5 * US_PER_S)
// How many times --slow one wait must be, in a crowd and in loading a class.
#define PATIENCE_IN_CROWD 10
#define PATIENCE_IN_LOADING 5
// A thread that waits this often each second has a hot lock, not bad luck.
#define OFTEN 4
// Long enough for the other threads of a deadlock, a holder's own wait or the carriers to have been reported.
#define CAUSE_DELAY_US (3 * US_PER_S / 2)

static enum finding_kind kind_of(const struct lock *lock)
{
    if (lock->logging.value)
        return FINDING_LOGGING_CONTENTION;
    if (lock_kind_is_pool(lock->kind))
        return FINDING_POOL_EXHAUSTED;
    return text_equals(lock->kind, LOCK_KIND_CLASS_INIT) ? FINDING_CLASS_INIT : FINDING_LOCK_CONTENTION;
}

// Then more CPU would not help. A holder in a futex may only be stopped for a pause.
static bool is_asleep(const struct thread *holder)
{
    return holder && holder->blocked_in &&
           (!text_equals(holder->blocked_in, "futex") || vocabulary_sleeps(holder));
}

static double seconds_spanned(const struct event *event)
{
    return seconds_of(ns_between(event->from_us, event->to_us));
}

static bool is_hot(const struct event *event)
{
    return (double)event->count >= OFTEN * (double)event->lock.waiters.value * MAX(seconds_spanned(event), 1);
}

static bool may_lack_cpu(const struct event *event)
{
    const struct lock *lock = &event->lock;
    if (lock_kind_is_pool(lock->kind) || lock->virtual_threads.value || lock->held_by_readers.value ||
        is_asleep(lock->holder))
        return false;
    return !event->is_going || !lock->holder || event->verdict == VERDICT_CPU_CONTENDED;
}

void waits_note(struct context *context, const struct event *event)
{
    if (event->record->type != RECORD_LOCK && event->sort != SORT_LOCK_WAIT)
        return;
    if (event->lock.waiters.value >= CROWD && event->ns >= 50 * NS_PER_MS && may_lack_cpu(event))
        context->crowded_until_us = context->now_us + CROWDED_US;
}

static int patience(const struct context *context, const struct event *event)
{
    if (!may_lack_cpu(event))
        return 1;
    if (context->now_us < context->crowded_until_us)
        return PATIENCE_IN_CROWD;
    bool is_loading = kind_of(&event->lock) == FINDING_CLASS_INIT || vocabulary_loads_class(event->waiter);
    return is_loading ? PATIENCE_IN_LOADING : 1;
}

// Thread-seconds of waiting. Where CPUs may be to blame, only the wait of the average waiter counts.
static double points_of(const struct context *context, const struct event *event, double waited)
{
    double each = waited / (double)MAX(event->lock.waiters.value, 1), spanned = seconds_spanned(event);
    if (may_lack_cpu(event) && (each < 0.2 * spanned || (patience(context, event) > 1 && !is_hot(event))))
        return each;
    // However many wait, it must go on for a while.
    return MIN(waited, (kind_of(&event->lock) == FINDING_POOL_EXHAUSTED ? 1 : 2) * spanned);
}

bool weigh_wait(const struct rule *rule, const struct context *context, const struct event *event,
                struct charge *charge)
{
    const struct lock *lock = &event->lock;
    if (event->sort != SORT_LOCK_WAIT || kind_of(lock) != rule->kind ||
        (event->is_going && event->record->stall.deadlock.count))
        return false;
    // While the process was stopped, the lock was not why its threads stood still.
    struct sum stopped = recent_sum(&context->stopped, event->from_us, event->to_us);
    double running = 1 - MIN(stopped.ns / NS_PER_S / MAX(seconds_spanned(event), 1), 1);
    double longest_ns = MIN((double)event->max_ns * running, (double)event->max_ns - stopped.max_ns);
    bool is_in_pause = context->pause_is_going && event->is_going;
    // A stall has waited for its own reasons, unless pauses took most of its time.
    if (event->is_going && running > 0.5)
        longest_ns = (double)event->max_ns;
    charge->is_decisive = !is_in_pause && longest_ns >= (double)context->slow_ns * patience(context, event);
    charge->points = points_of(context, event, seconds_of(event->ns) * running);
    charge->culprit = lock->holder;
    bool may_be_behind =
        (lock->holder && lock->holder->waits_for) || (context->is_old_recording && !lock->logging.value);
    bool may_pin = rule->kind == FINDING_CLASS_INIT && lock->waiter && lock->waiter->is_virtual.value;
    if (event->is_going && (may_be_behind || may_pin))
        charge->delay_us = CAUSE_DELAY_US;
    return true;
}

static const char *name_lock(const struct lock *lock, struct arena *arena)
{
    const char *class = lock->lock ? words_lock(lock->lock, arena) : NULL;
    if (lock->logging.value)
        return arena_printf(arena, "the %s of %s", lock_kind_is_pool(lock->kind) ? "full queue" : "lock",
                            lock->log ? lock->log : "a logger");
    if (text_equals(lock->kind, LOCK_KIND_CLASS_INIT))
        return arena_printf(arena, "the static initializer of %s",
                            lock_names_class(lock) ? lock->lock : "a class");
    if (lock_kind_is_pool(lock->kind))
        return arena_printf(arena, "%s%s%s",
                            text_equals(lock->kind, LOCK_KIND_POOL) ? "a pool" : "room in a queue",
                            words_if(" (", class, arena), class ? ")" : "");
    return class ? arena_printf(arena, "the lock %s", class) : "a lock";
}

static const char *name_holder(const struct lock *lock, struct arena *arena)
{
    if (!lock->holder)
        return lock->held_by_readers.value ? " Readers hold it." : "";
    const char *role = text_equals(lock->kind, LOCK_KIND_CLASS_INIT) ? "It is run by"
                       : text_equals(lock->kind, LOCK_KIND_QUEUE)    ? "It is emptied by"
                       : lock->held_by_readers.value                 ? "Readers hold it, such as"
                                                                     : "It is held by";
    const char *blocked = thread_blocked_label(lock->holder, arena);
    if (text_equals(blocked, "futex"))
        blocked = vocabulary_sleeps(lock->holder);
    return arena_printf(arena, " %s %s%s.", role, words_thread(lock->holder, arena),
                        words_if(", blocked in ", blocked, arena));
}

void describe_waits(UNUSED const struct context *context, const struct problem *problem,
                    struct finding *finding, struct arena *arena)
{
    const struct lock *lock = &problem->exhibit.lock;
    const char *noun = lock->virtual_threads.value ? "virtual thread" : "thread";
    const char *who = lock->waiters.value           ? words_count((double)lock->waiters.value, noun, arena)
                      : lock->virtual_threads.value ? "Virtual threads"
                                                    : "Threads";
    const char *longest = words_duration(whole_number(problem->total.max_ns), arena);
    const char *figures =
        problem->total.count < 0.5 && problem->going.ns
            ? arena_printf(arena, "for up to %s so far", longest)
            : arena_printf(arena, "%s in all over %s%s", words_duration(problem->cost_ns, arena),
                           words_duration(problem_elapsed_ns(problem), arena),
                           words_if(", the longest ", problem->total.max_ns > 0 ? longest : NULL, arena));
    finding->text = arena_printf(arena, "%s waited for %s%s, %s.%s", who, name_lock(lock, arena),
                                 words_place(lock->waiter, arena), figures, name_holder(lock, arena));
    finding->lock = lock->lock;
    finding->cure = lock->cure;
    // Each holder in turn is only one of the crowd.
    finding->threads = (thread_list){lock->holder, lock->holder != NULL};
    if (!lock->cure && problem->rule->kind == FINDING_POOL_EXHAUSTED)
        finding->cure =
            text_equals(lock->kind, LOCK_KIND_POOL)
                ? "give back what is borrowed sooner, look for what is never given back, or enlarge the pool"
                : "speed up what takes from the queue, or add to it more slowly";
    if (!lock->cure && lock->held_by_readers.value)
        finding->cure = "hold the read lock for less time, since new readers queue behind a waiting writer";
}

// Its stack is the typical waiter's, from the wait out to the method that asked.
static bool waits_for(const struct thread *thread, const struct lock *lock)
{
    for (size_t i = 0; thread && lock->waiter && i < MIN(thread->stack.count, lock->waiter->stack.count);
         i++) {
        if (!text_equals(thread->stack.items[i], lock->waiter->stack.items[i]))
            return false;
        if (text_equals(thread->stack.items[i], lock->taken_in))
            return text_equals(thread->blocked_in, "futex");
    }
    return false;
}

static bool is_in_method(const struct thread *thread, const char *method)
{
    list_for_each (frame, &thread->stack)
        if (text_equals(*frame, method))
            return true;
    return false;
}

bool explains_wait_of_holder(const struct problem *cause, const struct problem *symptom)
{
    const struct lock *lock = &symptom->exhibit.lock;
    if (symptom->exhibit.sort == SORT_THREAD_POOL)
        return symptom->culprit_count &&
               is_in_method(symptom->culprits->thread, cause->exhibit.lock.taken_in);
    // A logger has several locks, and one slow writer jams them all.
    if (symptom->rule->is_about_a_lock)
        return cause != symptom && (waits_for(lock->holder, &cause->exhibit.lock) ||
                                    (lock->logging.value && cause->exhibit.lock.logging.value &&
                                     problem_blames(cause, lock->holder)));
    const struct thread *writer = symptom->culprit_count ? symptom->culprits->thread : NULL,
                        *holder = cause->exhibit.lock.holder;
    return symptom->exhibit.sort == SORT_LOG_WRITE &&
           (!writer || !holder || writer->tid.value == holder->tid.value);
}

bool explains_wait_of_carrier(const struct problem *cause, const struct problem *symptom)
{
    return problem_blames(cause, symptom->exhibit.lock.holder);
}

bool weigh_carriers(UNUSED const struct rule *rule, const struct context *context, const struct event *event,
                    struct charge *charge)
{
    if (event->sort != SORT_CARRIERS)
        return false;
    charge->is_decisive = event->ns >= context->slow_ns;
    charge->culprits = event->record->stall.threads;
    return true;
}

void describe_carriers(UNUSED const struct context *context, const struct problem *problem,
                       struct finding *finding, struct arena *arena)
{
    optional queued = problem->exhibit.lock.waiters;
    finding->text = arena_printf(
        arena, "%s could not run for %s, because the carrier threads are blocked%s.",
        queued.known ? words_count((double)queued.value, "virtual thread", arena) : "Virtual threads",
        words_duration(whole_number(problem->total.max_ns), arena),
        finding->threads.count ? words_if(", one by ", words_thread(finding->threads.items, arena), arena)
                               : "");
    finding->cure = problem->exhibit.lock.cure ? problem->exhibit.lock.cure
                    : problem->exhibit.why     ? problem->exhibit.why->cure
                                               : NULL;
}

// A lock that they wait for is the better finding, and may be about to be one.
bool weigh_thread_pool(UNUSED const struct rule *rule, const struct context *context,
                       const struct event *event, struct charge *charge)
{
    if (event->sort != SORT_THREAD_POOL)
        return false;
    const thread_list *blocked = &event->record->stall.threads;
    charge->is_decisive = event->ns >= context->slow_ns;
    charge->culprits = (thread_list){blocked->items, MIN(blocked->count, 1)};
    if (blocked->count && !vocabulary_blocks_on_task(blocked->items))
        charge->delay_us = CAUSE_DELAY_US;
    return true;
}

void describe_thread_pool(UNUSED const struct context *context, const struct problem *problem,
                          struct finding *finding, struct arena *arena)
{
    const struct thread *blocked = finding->threads.count ? finding->threads.items : NULL;
    const char *call = blocked ? vocabulary_blocking_call(blocked, arena) : NULL;
    finding->text = arena_printf(arena,
                                 "Work has been queued for %s, %s at the last look, because the thread "
                                 "pool's threads are blocked%s%s.",
                                 words_duration(whole_number(problem->total.max_ns), arena),
                                 words_count((double)problem->exhibit.lock.waiters.value, "item", arena),
                                 words_if(" by ", call, arena), words_place(blocked, arena));
}

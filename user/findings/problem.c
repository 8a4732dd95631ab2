// One problem's account.
#include "findings/problem.h"

#include <inttypes.h>
#include <uthash.h>

#include "findings/words.h"
#include "model/copies.h"
#include "model/open_stalls.h"
#include "model/threads.h"

// Longer than the period of `lock` records.
#define QUIET_US (12 * US_PER_S)
// What comes back after a gap is given three such gaps to come again, but no more than this.
#define LONGEST_GAP_US (100 * US_PER_S)
#define CRITICAL_NS (5 * NS_PER_S)
#define CRITICAL_WAITERS 10
// A sum of fractions must not miss its threshold by a rounding.
#define NEARLY 0.999
// What is enough for a problem whose effect has been seen.
#define PRESUMING_POINTS 1
#define PRESUMING_US (5 * US_PER_S)

static bool is_same_thread(const struct thread *a, const struct thread *b)
{
    return a && b && a->tid.known && a->tid.value == b->tid.value;
}

// Only a look at its holder names an initializer's class, and a record may have had none.
static bool has_same_name(const struct lock *known, const struct lock *lock)
{
    return text_equals(known->lock, lock->lock) ||
           (text_equals(known->kind, LOCK_KIND_CLASS_INIT) && text_equals(lock->kind, LOCK_KIND_CLASS_INIT) &&
            !lock_names_class(lock) && text_equals(known->taken_in, lock->taken_in));
}

bool problem_has_lock(const struct problem *problem, const struct event *event)
{
    const struct lock *known = &problem->exhibit.lock, *lock = &event->lock;
    if (!has_same_name(known, lock))
        return false;
    if (known->lock_id && text_equals(known->lock_id, lock->lock_id))
        return true;
    // A stall has no id, and nor has a lock that is one of many alike.
    return text_equals(known->taken_in, lock->taken_in) || is_same_thread(known->holder, lock->holder) ||
           ((!known->lock_id || !lock->lock_id) && (!known->taken_in || !lock->taken_in));
}

bool problem_is_ended_by(const struct problem *problem, const struct event *event)
{
    const struct going *going = &problem->going;
    int64_t length_us = going->to_us - going->from_us;
    if (!going->ns || event->is_going || event->sort != going->sort)
        return false;
    return event->from_us < going->from_us + length_us / 4 && event->to_us > going->to_us - length_us / 4 &&
           (event->sort != SORT_LOCK_WAIT || (event->max_ns / NS_PER_US >= length_us / 2 &&
                                              has_same_name(&problem->exhibit.lock, &event->lock)));
}

static void forget_culprit(struct problem *problem, size_t index)
{
    arena_free(&problem->culprits[index].arena);
    memmove(&problem->culprits[index], &problem->culprits[index + 1],
            (--problem->culprit_count - index) * sizeof(struct culprit));
}

static void add_culprit(struct problem *problem, const struct event *event, const struct thread *thread)
{
    if (problem->culprit_count == MAX_CULPRITS)
        return;
    struct culprit *culprit = &problem->culprits[problem->culprit_count++];
    *culprit = (struct culprit){.seen_us = event->to_us};
    culprit->title = arena_text(&culprit->arena, event_title(event));
    culprit->thread = thread_copy(thread, &culprit->arena);
}

static void forget_culprits_before(struct problem *problem, int64_t time_us)
{
    for (size_t i = problem->culprit_count; i--;)
        if (problem->culprits[i].seen_us < time_us)
            forget_culprit(problem, i);
}

// The workers of a pool that run the same code are one culprit.
static bool is_same_culprit(const struct thread *a, const struct thread *b)
{
    int in_a = vocabulary_own_frame(a), in_b = vocabulary_own_frame(b);
    return in_a < 0 || in_b < 0 ? text_equals(a->name, b->name)
                                : text_equals(a->stack.items[in_a], b->stack.items[in_b]);
}

static void note_culprits(struct problem *problem, const struct event *event, const struct charge *charge)
{
    if (problem->standing == QUIET)
        forget_culprits_before(problem, event->to_us - RECENT_SECONDS * US_PER_S);
    if (charge->culprits.count && (problem->standing == QUIET || problem->rule->kind != FINDING_DEADLOCK)) {
        forget_culprits_before(problem, INT64_MAX);
        list_for_each (thread, &charge->culprits)
            add_culprit(problem, event, thread);
    }
    if (!charge->culprit)
        return;
    for (struct culprit *known = problem->culprits; known < problem->culprits + problem->culprit_count;
         known++) {
        if (is_same_culprit(known->thread, charge->culprit)) {
            known->seen_us = event->to_us;
            // The first look at it may have come too late for a stack.
            if (!known->thread->stack.count && charge->culprit->stack.count)
                known->thread = thread_copy(charge->culprit, &known->arena);
            return;
        }
    }
    add_culprit(problem, event, charge->culprit);
}

static void copy_figures(struct exhibit *exhibit, const struct record *record)
{
    if (record->type == RECORD_PAUSE) {
        exhibit->heap_after_bytes = record->pause.gc.heap_after_bytes;
        if (record->pause.allocation)
            exhibit->allocation =
                (struct allocation){arena_text(&exhibit->arena, record->pause.allocation->class),
                                    record->pause.allocation->size_bytes};
    } else if (record->type == RECORD_CYCLE) {
        exhibit->heap_after_bytes = record->cycle.gc.heap_after_bytes;
        exhibit->cycle = (struct cycle){.total_ns = record->cycle.total_ns,
                                        .heap_goal_bytes = record->cycle.heap_goal_bytes,
                                        .assist_ns = record->cycle.assist_ns,
                                        .cpu_ns = record->cycle.cpu_ns,
                                        .process_cpu_ns = record->cycle.process_cpu_ns};
    } else if (record->type == RECORD_THROTTLE) {
        exhibit->throttle = record->throttle;
    } else if (record->type == RECORD_DETACH) {
        exhibit->detach = record->detach;
        exhibit->detach.reason = NULL;
    } else if (record->type == RECORD_STALL) {
        exhibit->owner_ended = record->stall.owner_ended.value;
    }
}

// What names a culprit is worth more. With no thresholds to add up to, the latest word is the best.
static double worth_of(const struct problem *problem, const struct event *event, const struct charge *charge)
{
    if (charge->basis_from_us || charge->trend.to.time_us || charge->culprits.count)
        return (double)event->to_us * NS_PER_US;
    bool has_object = event->record->type == RECORD_PAUSE && event->record->pause.allocation;
    double worth = problem->rule->kind == FINDING_BUSY_COLLECTOR ? charge->points : (double)charge->ns;
    worth *= event->sort == SORT_MEMORY_WAIT && event->waiter && event->waiter->stack.count ? 100 : 1;
    worth *= charge->culprit && charge->culprit->stack.count ? 100 : 1;
    return worth * (charge->culprit ? 100 : 1) * (has_object ? 100 : 1) * (event->waiter ? 100 : 1);
}

static void note_exhibit(struct problem *problem, const struct context *context, const struct event *event,
                         const struct charge *charge, int64_t stale_before_us)
{
    struct exhibit *exhibit = &problem->exhibit;
    double worth = worth_of(problem, event, charge);
    if (exhibit->time_us && exhibit->time_us >= stale_before_us && worth <= exhibit->worth)
        return;
    arena_free(&exhibit->arena);
    *exhibit = (struct exhibit){.time_us = event->to_us,
                                .worth = worth,
                                .sort = event->sort,
                                .sweep = heap_latest_sweep(&context->heap),
                                .trend = charge->trend};
    struct arena *arena = &exhibit->arena;
    exhibit->kind = arena_text(arena, event->kind);
    exhibit->cause = arena_text(arena, event->cause);
    exhibit->op = arena_text(arena, event->op);
    exhibit->why = why_copy(event->why, arena);
    exhibit->waiter = thread_copy(event->waiter, arena);
    exhibit->lock = lock_copy(&event->lock, arena);
    copy_figures(exhibit, event->record);
}

// Sets `basis` to the evidence that reaches a threshold.
static bool reaches_threshold(const struct problem *problem, const struct charge *charge, int64_t now_us,
                              struct sum *basis)
{
    if (charge->points <= 0 ||
        recent_sum(&problem->recent, now_us - 5 * US_PER_S, now_us).count < charge->least_count)
        return false;
    for (size_t i = 0; i < MAX_THRESHOLDS && problem->rule->thresholds[i].seconds; i++) {
        const struct threshold *threshold = &problem->rule->thresholds[i];
        *basis = recent_sum(&problem->recent, now_us - threshold->seconds * US_PER_S, now_us);
        if (basis->points >= threshold->points * (problem->standing == QUIET ? NEARLY : NEARLY / 2))
            return true;
    }
    return false;
}

static void note_going(struct problem *problem, const struct event *event, const struct charge *charge)
{
    // Nothing else tells how long the earlier one lasted, so it is settled as it stands.
    if (problem->going.ns && problem->going.has_no_end && event->from_us >= problem->going.to_us) {
        sum_add(&problem->total, &(struct sum){.ns = (double)problem->going.ns, .count = 1});
        problem->going.ns = 0;
    }
    if (charge->ns >= problem->going.ns)
        problem->going = (struct going){event->sort, event->from_us, event->to_us, MAX(charge->ns, 1),
                                        stall_is_only_record(&event->record->stall)};
}

static void note_severity(struct problem *problem)
{
    const struct rule *rule = problem->rule;
    double elapsed_ns = (double)problem_elapsed_ns(problem);
    problem->is_critical |=
        rule->kind == FINDING_DEADLOCK || rule->kind == FINDING_HEAP_FULL || rule->kind == FINDING_KILLED ||
        problem->total.max_ns >= CRITICAL_NS ||
        (elapsed_ns >= CRITICAL_NS &&
         (double)problem->cost_ns >= elapsed_ns * (rule->stops_all ? 0.5 : CRITICAL_WAITERS));
}

static void begin_episode(struct problem *problem, const struct sum *basis, int64_t now_us)
{
    problem->total = *basis;
    problem->trailing = (struct sum){0};
    problem->going = (struct going){0};
    problem->cost_ns = problem->shown_count = problem->shown_max_ns = problem->symptoms = 0;
    problem->is_critical = problem->is_ongoing = false;
    if (basis->count > 1.5) {
        double gap_us = ((double)(now_us - basis->from_us) - basis->ns / NS_PER_US) / (basis->count - 1);
        problem->longest_gap_us = MAX(problem->longest_gap_us, MIN(whole_number(gap_us), LONGEST_GAP_US));
    }
    forget_culprits_before(problem, basis->from_us);
}

// Lesser evidence counts only once it turns out to lie within the problem's time.
static void settle(struct problem *problem, const struct event *event, const struct charge *charge)
{
    problem->trailing.from_us = 0;
    sum_add(&problem->total, &problem->trailing);
    problem->trailing = (struct sum){0};
    if (event->is_going)
        note_going(problem, event, charge);
    int64_t gap_us = problem->last_us ? event->from_us - problem->last_us : 0;
    problem->longest_gap_us =
        gap_us > 3 * LONGEST_GAP_US ? 0 : MIN(MAX(problem->longest_gap_us, gap_us), LONGEST_GAP_US);
    problem->last_us = MAX(problem->last_us, event->to_us);
    problem->cost_ns = MAX(problem->cost_ns, whole_number(problem->total.ns + (double)problem->going.ns));
    // A throttled pause leaves its time to the `throttle` record, which is yet to come.
    problem->cost_ns = MAX(problem->cost_ns, charge->max_ns);
    note_severity(problem);
}

bool problem_charge(struct problem *problem, const struct context *context, const struct event *event,
                    const struct charge *charge)
{
    struct sum part = {charge->from_us, 0, (double)charge->max_ns, 0, 0}, basis;
    if (!event->is_going) {
        part = (struct sum){charge->from_us, (double)charge->ns, part.max_ns, (double)charge->count,
                            charge->points};
        recent_add(&problem->recent,
                   &(struct sum){event->from_us, part.ns, part.max_ns, part.count, part.points},
                   event->to_us);
    }
    bool is_much = !event->is_going && reaches_threshold(problem, charge, event->to_us, &basis);
    if (!is_much)
        basis =
            charge->basis_from_us ? recent_sum(&problem->recent, charge->basis_from_us, event->to_us) : part;
    basis = basis.ns < part.ns || basis.from_us > part.from_us ? part : basis;
    is_much |= charge->is_decisive;
    bool is_quiet = problem->standing == QUIET;
    note_culprits(problem, event, charge);
    note_exhibit(problem, context, event, charge,
                 !is_quiet ? 0
                 : is_much ? basis.from_us + 1
                           : event->to_us - RECENT_SECONDS * US_PER_S);
    if (is_quiet && !is_much)
        return false;
    if (is_quiet)
        begin_episode(problem, &basis, event->from_us);
    else
        sum_add(&problem->trailing, &part);
    if (is_much)
        settle(problem, event, charge);
    return is_much;
}

bool problem_presume(struct problem *problem, int64_t now_us)
{
    struct sum basis = recent_sum(&problem->recent, now_us - PRESUMING_US, now_us);
    if (basis.points < PRESUMING_POINTS)
        return false;
    begin_episode(problem, &basis, now_us);
    problem->last_us = MAX(problem->last_us, now_us);
    problem->cost_ns = whole_number(basis.ns);
    note_severity(problem);
    return true;
}

void problem_go_on(struct problem *problem, int64_t now_us)
{
    if (problem->rule->kind != FINDING_DEADLOCK || !problem->going.ns)
        return;
    problem->last_us = MAX(problem->last_us, now_us);
    problem->cost_ns = whole_number((double)problem_elapsed_ns(problem) * (double)problem->culprit_count);
}

int64_t problem_deadline_us(const struct problem *problem)
{
    const struct going *going = &problem->going;
    int64_t quiet_us = problem->rule->quiet_seconds ? problem->rule->quiet_seconds * US_PER_S : QUIET_US;
    int64_t deadline_us = problem->last_us + MAX(quiet_us, 3 * problem->longest_gap_us);
    if (!going->ns)
        return deadline_us;
    if (problem->rule->kind == FINDING_DEADLOCK)
        return INT64_MAX;
    return MAX(deadline_us, 2 * going->to_us - going->from_us + 2 * STALL_DELAY_US);
}

static const char *choose_cure(const struct problem *problem, const struct context *context,
                               struct arena *arena)
{
    const struct rule *rule = problem->rule;
    const struct exhibit *worst = &problem->exhibit;
    // What asked for a pause has no bearing on what held it up, or on a heap that is full anyway.
    bool follows_cause =
        !rule->verdict && rule->kind != FINDING_HEAP_FULL && rule->kind != FINDING_HEAP_GROWING;
    enum origin origin = vocabulary_meaning(worst->kind, worst->cause, worst->op).origin;
    bool follows_op = follows_cause && vocabulary_meaning(worst->kind, NULL, worst->op).origin == origin;
    const char *keys[] = {follows_cause ? worst->cause : NULL, follows_op ? worst->op : NULL};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (context_advice(context, keys[i]))
            return context_advice(context, keys[i]);
    // The general advice is about the heap, and would not help these.
    if (follows_cause &&
        (origin == ORIGIN_CLASS_SPACE || (rule->kind == FINDING_LONG_PAUSE && origin != ORIGIN_ALLOCATION) ||
         (worst->sort == SORT_MEMORY_WAIT && worst->cause)))
        return NULL;
    // It is too late to look into its heap.
    bool is_too_late =
        context->has_exited && (rule->kind == FINDING_HEAP_FULL || rule->kind == FINDING_HEAP_GROWING);
    const char *advice =
        context_advice(context, is_too_late ? ADVICE_LEAK_AFTER_EXIT : finding_name(rule->kind));
    advice = advice ? advice : rule->cure;
    bool is_a_guess = follows_cause && worst->sort == SORT_PAUSE && !worst->kind && !worst->op;
    return advice && is_a_guess ? arena_printf(arena, "if the collector is the cause, %s", advice) : advice;
}

static const char *with_symptoms(const char *text, unsigned symptoms, struct arena *arena)
{
    const char *list = NULL;
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (symptoms & KIND_BIT(kind))
            list = arena_printf(arena, "%s%s%s", list ? list : "", list ? ", " : "",
                                finding_title(finding_name(kind)));
    return list ? arena_printf(arena, "%s Seen with it: %s.", text, list) : text;
}

static const char *identify(const struct problem *problem, const struct context *context, struct arena *arena)
{
    const char *facts = arena_printf(arena, "%s %" PRId64 " %td %" PRIu32 " %" PRIu32 " %" PRId64,
                                     context->attach.host, context->attach.pid.value, problem->rule - rules,
                                     problem->key, problem->rounds, problem->total.from_us);
    uint32_t hash;
    HASH_VALUE(facts, strlen(facts), hash);
    return arena_printf(arena, "%s-%08" PRIx32, finding_name(problem->rule->kind), hash);
}

struct finding problem_finding(const struct problem *problem, const struct context *context,
                               struct arena *arena)
{
    struct finding finding = {.finding = finding_name(problem->rule->kind),
                              .finding_id = identify(problem, context, arena),
                              .severity = problem->is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                              .elapsed_ns = known(problem_elapsed_ns(problem)),
                              .cost_ns = known(problem->cost_ns),
                              .waiter = problem->exhibit.waiter};
    for (size_t i = 0; i < problem->culprit_count; i++)
        *list_append(arena, &finding.threads) = *problem->culprits[i].thread;
    problem->rule->describe(context, problem, &finding, arena);
    finding.text = with_symptoms(finding.text, problem->symptoms, arena);
    if (!finding.cure)
        finding.cure = choose_cure(problem, context, arena);
    return finding;
}

void problem_free(struct problem *problem)
{
    forget_culprits_before(problem, INT64_MAX);
    arena_free(&problem->exhibit.arena);
    free(problem);
}

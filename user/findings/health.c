// One process's problems, and the life of each finding.
#include "findings/health.h"

#include <uthash.h>
#include <utlist.h>

#include "findings/problem.h"
#include "findings/rules.h"
#include "model/copies.h"
#include "model/labels.h"

// Of one rule. Past this, a quiet problem gives way; if none is quiet, there is enough to do.
#define MAX_PROBLEMS_OF_RULE 16
// However the heap fills, a symptom is said after this.
#define LONGEST_HOLD_US (10 * US_PER_S)
// A lock that has cost less in one record is not worth an account.
#define LEAST_WAIT_NS (10 * NS_PER_MS)
// So much of an open finding's evidence is shown, and then only what is twice as long as any before.
#define EVIDENCE_SHOWN 2
// One failed allocation can bring several collections, with less than this between them in all.
#define SAME_ALLOCATION_US (US_PER_S / 4)
// Records that go back further are from an earlier file, or from after the clock was set.
#define LONGEST_DISORDER_US (60 * US_PER_S)

struct health {
    struct context context;
    struct record_sink sink;
    struct problem *problems;
};

struct health *health_new(const struct record *first, struct health_settings settings,
                          struct record_sink sink)
{
    struct record attach = record_of_type(RECORD_ATTACH);
    attach.host = first->host;
    attach.pid = first->pid;
    attach.name = first->name;
    struct health *health = allocate_zeroed(sizeof(*health));
    health->sink = sink;
    health->context.attach = opening_copy(first->type == RECORD_ATTACH ? first : &attach);
    health->context.slow_ns = settings.slow_ns;
    health->context.is_old_recording = settings.is_old_recording;
    health->context.heap.limit_bytes = health->context.attach.attach.heap_limit_bytes;
    return health;
}

// Why a finding ends, if not by dying down.
struct ending {
    const char *by;
    const char *postscript;
};

// With no state, it is an update.
static void say(struct health *health, struct problem *problem, const char *state, struct ending ending)
{
    const struct record *attach = &health->context.attach;
    AUTO_RECORD struct record record = record_of_type(RECORD_FINDING);
    record.host = attach->host;
    record.pid = attach->pid;
    record.name = attach->name;
    record.time_us = problem->total.from_us;
    record.finding = problem_finding(problem, &health->context, &record.arena);
    record.finding.is_update = !state;
    record.finding.state = state ? state : problem->is_ongoing ? FINDING_ONGOING : FINDING_OPEN;
    record.finding.ended_by = ending.by;
    if (ending.postscript)
        record.finding.text = arena_printf(&record.arena, "%s %s", record.finding.text, ending.postscript);
    if (state) {
        problem->said_cost_ns = problem->cost_ns;
        problem->said_culprit = problem->culprit_count > 0;
    }
    record_send(&health->sink, &record);
}

static void end(struct health *health, struct problem *problem, struct ending ending)
{
    if (problem->standing == OPEN)
        say(health, problem, FINDING_ENDED, ending);
    problem->standing = QUIET;
    problem->going.ns = 0;
}

static bool explains(const struct problem *cause, const struct problem *symptom)
{
    const struct rule *rule = cause->rule;
    return rule->explains & KIND_BIT(symptom->rule->kind) &&
           (!rule->explains_this || rule->explains_this(cause, symptom));
}

// The culprits' own waits are the problem itself, and no result of it.
static void note_symptom(struct problem *cause, const struct problem *symptom)
{
    if (!problem_blames(cause, symptom->exhibit.waiter))
        cause->symptoms |= KIND_BIT(symptom->rule->kind);
}

static struct problem *cause_of(const struct health *health, const struct problem *symptom)
{
    for (struct problem *cause = health->problems; cause; cause = cause->next)
        if (cause->standing == OPEN && explains(cause, symptom))
            return cause;
    return NULL;
}

static void absorb(struct health *health, const struct problem *cause, struct problem *symptom)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = finding_name(cause->rule->kind);
    if (symptom->standing == OPEN)
        say(health, symptom, FINDING_ENDED,
            (struct ending){name, arena_printf(&arena, "It is now part of: %s.", finding_title(name))});
    symptom->standing = EXPLAINED;
}

static void open_unless_explained(struct health *health, struct problem *problem)
{
    struct problem *other = cause_of(health, problem);
    problem->standing = other ? EXPLAINED : OPEN;
    if (other) {
        note_symptom(other, problem);
        return;
    }
    LL_FOREACH(health->problems, other)
    if (other->standing != QUIET && explains(problem, other))
        note_symptom(problem, other);
    problem->rounds++;
    say(health, problem, FINDING_OPEN, (struct ending){0});
    for (other = health->problems; other; other = other->next)
        if (other->standing != QUIET && explains(problem, other))
            absorb(health, problem, other);
}

// A cause that is itself held back goes first, and so does one that this problem proves.
static void release(struct health *health, struct problem *problem)
{
    for (struct problem *cause = health->problems; cause; cause = cause->next) {
        bool is_held = cause != problem && cause->standing == HELD && cause->rule->may_be_heap;
        bool may_be_proved =
            problem->rule->proves_cause && cause->standing == QUIET && cause->rule->is_about_a_lock;
        if ((is_held || may_be_proved) && explains(cause, problem) &&
            (is_held || problem_presume(cause, problem->last_us)))
            open_unless_explained(health, cause);
    }
    open_unless_explained(health, problem);
}

static int64_t release_us(const struct health *health, const struct problem *problem)
{
    int64_t filling_us = problem->rule->may_be_heap ? health->context.heap.filling_until_us : 0;
    return MAX(problem->held_until_us, MIN(filling_us, problem->held_since_us + LONGEST_HOLD_US));
}

static int64_t due_us(const struct health *health, const struct problem *problem)
{
    if (problem->standing == QUIET)
        return INT64_MAX;
    return problem->standing == HELD ? release_us(health, problem) : problem_deadline_us(problem);
}

// In the order of their times, so that it makes no difference how often this is called.
void health_advance(struct health *health, int64_t now_us)
{
    for (;;) {
        struct problem *first = health->problems, *problem;
        LL_FOREACH(health->problems, problem)
        first = due_us(health, problem) < due_us(health, first) ? problem : first;
        if (!first || due_us(health, first) >= now_us)
            return;
        if (first->standing == HELD)
            release(health, first);
        else
            end(health, first, (struct ending){0});
    }
}

static void forget(struct health *health, struct problem *problem)
{
    LL_DELETE(health->problems, problem);
    problem_free(problem);
}

static int in_table_order(const struct problem *a, const struct problem *b)
{
    return a->rule <= b->rule ? -1 : 1;
}

// One block of an event loop can pass through several functions, and stays with the first.
static struct problem *problem_with_block(const struct health *health, const struct event *event)
{
    for (struct problem *problem = health->problems; problem; problem = problem->next)
        if (problem->going.ns && problem->going.sort == SORT_EVENT_LOOP &&
            llabs(problem->going.from_us - event->from_us) < SAME_TIME_US)
            return problem;
    return NULL;
}

// NULL if the event is not worth one, or there is no room.
static struct problem *problem_for(struct health *health, const struct rule *rule, const struct event *event,
                                   const struct charge *charge)
{
    struct problem *problem, *stalest = NULL;
    if (rule->kind == FINDING_EVENT_LOOP_BLOCKED && (problem = problem_with_block(health, event)))
        return problem;
    int count = 0;
    LL_FOREACH(health->problems, problem)
    {
        if (problem->rule != rule)
            continue;
        if (rule->is_about_a_lock ? problem_has_lock(problem, event) : problem->key == charge->key)
            return problem;
        count++;
        if (problem->standing == QUIET && (!stalest || problem->recent.newest < stalest->recent.newest))
            stalest = problem;
    }
    if ((rule->is_about_a_lock && event->ns < LEAST_WAIT_NS && !charge->is_decisive) ||
        (count == MAX_PROBLEMS_OF_RULE && !stalest))
        return NULL;
    if (count == MAX_PROBLEMS_OF_RULE)
        forget(health, stalest);
    problem = allocate_zeroed(sizeof(*problem));
    problem->rule = rule;
    problem->key = rule->is_about_a_lock ? ++health->context.lock_count : charge->key;
    LL_INSERT_INORDER(health->problems, problem, in_table_order);
    return problem;
}

static bool has_news(const struct health *health, const struct problem *problem)
{
    return problem->cost_ns / 2 >= MAX(problem->said_cost_ns, health->context.slow_ns / 8) ||
           (problem->culprit_count && !problem->said_culprit);
}

static void judge(struct health *health, struct problem *problem)
{
    int64_t now_us = health->context.now_us;
    if (problem->standing == QUIET) {
        problem->standing = HELD;
        problem->held_since_us = now_us;
        problem->held_until_us = now_us + problem->in_hand.delay_us;
    }
    if (problem->standing == HELD && !problem->in_hand.delay_us)
        problem->held_until_us = 0;
    if (problem->standing == EXPLAINED ||
        (problem->standing == HELD && (release_us(health, problem) <= now_us || cause_of(health, problem)))) {
        release(health, problem);
    } else if (problem->standing == OPEN && has_news(health, problem)) {
        problem->is_ongoing = true;
        say(health, problem, FINDING_ONGOING, (struct ending){0});
    }
}

// Whether an open finding has shown enough of its evidence.
static bool has_shown_enough(struct problem *problem, const struct event *event)
{
    if (problem->rule->kind == FINDING_HEAP_GROWING) // its collections are nothing unusual
        return false;
    int64_t enough = event->is_going ? 1 : EVIDENCE_SHOWN;
    bool is_news =
        problem->shown_count < enough || (!event->is_going && event->max_ns / 2 > problem->shown_max_ns);
    problem->shown_count++;
    problem->shown_max_ns = MAX(problem->shown_max_ns, event->max_ns);
    return !is_news;
}

static void apply(struct health *health, const struct rule *rule, const struct event *event)
{
    AUTO_ARENA struct arena arena = {0};
    struct charge charge = {.ns = event->ns,
                            .max_ns = event->max_ns,
                            .count = event->count,
                            .from_us = event->from_us,
                            .arena = &arena};
    struct problem *problem = rule->weigh(rule, &health->context, event, &charge)
                                  ? problem_for(health, rule, event, &charge)
                                  : NULL;
    if (!problem)
        return;
    problem->in_hand.is_evidence = true;
    problem->in_hand.is_much = problem_charge(problem, &health->context, event, &charge);
    problem->in_hand.delay_us = charge.delay_us;
}

// Whether the event only repeats what a finding has said.
static bool is_repeated_by(struct problem *problem, const struct event *event)
{
    const struct rule *rule = problem->rule;
    // A pause that was hardly touched by a verdict is not its evidence.
    if (!problem->in_hand.is_evidence || (rule->verdict && event->verdict != rule->verdict))
        return false;
    if (problem->standing == EXPLAINED)
        return rule->is_about_a_lock;
    return problem->standing == OPEN && has_shown_enough(problem, event);
}

static void note_request(struct context *context, const struct event *event)
{
    context->repeats_last_request = context->ran_between_requests = false;
    if (!event->requester || !event->requester->stack.count)
        return;
    uint32_t hash = (uint32_t)event->requester->tid.value, part;
    list_for_each (frame, &event->requester->stack) {
        HASH_VALUE(*frame, strlen(*frame), part);
        hash = hash * 31 + part;
    }
    struct request *last = &context->requests[event->meaning.origin];
    int64_t gap_us = event->from_us - last->time_us;
    context->repeats_last_request = last->hash == hash && gap_us < RECENT_SECONDS * US_PER_S;
    int64_t ran_us = context->repeats_last_request ? last->ran_us + MAX(gap_us, 0) : 0;
    context->ran_between_requests = ran_us > SAME_ALLOCATION_US;
    *last = (struct request){hash, event->to_us, context->ran_between_requests ? 0 : ran_us};
}

// The cycle of some collectors starts with a young collection, and either may be reported first.
static void note_collection(struct context *context, const struct event *event)
{
    const struct last_collection *last = &context->last_collection;
    context->repeats_last_collection =
        event->is_collection && last->sort != event->sort && last->origin == event->meaning.origin &&
        event->from_us < last->to_us + SAME_TIME_US * 20 && last->from_us < event->to_us + SAME_TIME_US * 20;
    if (!event->is_collection || context->repeats_last_collection)
        return;
    context->last_collection =
        (struct last_collection){event->sort, event->meaning.origin, event->from_us, event->to_us};
    recent_add(&context->collections, &(struct sum){.from_us = event->to_us, .count = 1}, event->to_us);
}

static void note_context(struct context *context, const struct event *event)
{
    context->now_us = MAX(context->now_us, event->to_us);
    if (event->sort == SORT_PAUSE) {
        context->pause_is_going = event->is_going;
        if (!event->is_going)
            recent_add(&context->stopped,
                       &(struct sum){event->from_us, (double)event->ns, (double)event->ns, 1, 0},
                       event->to_us);
    }
    if (event->sort == SORT_THROTTLE)
        context->throttle_seen_us = event->to_us;
    heap_note(&context->heap, event);
    note_collection(context, event);
    note_request(context, event);
    waits_note(context, event);
    deadlock_note(context, event);
}

static void note_endings(struct health *health, const struct event *event)
{
    struct problem *problem;
    LL_FOREACH(health->problems, problem)
    {
        if (!problem_is_ended_by(problem, event))
            continue;
        problem->last_us =
            MAX(problem->last_us, MIN(event->to_us, problem->going.from_us + event->max_ns / NS_PER_US));
        if (problem->rule->kind == FINDING_DEADLOCK)
            problem->cost_ns =
                whole_number((double)problem_elapsed_ns(problem) * (double)problem->culprit_count);
        // Its own record will say whether it still deserves a finding.
        if (problem->standing == HELD && problem->total.count < 0.5)
            problem->standing = QUIET;
        problem->going.ns = 0;
        if (event->sort == SORT_PAUSE) // its own record replaces the stall's estimate
            problem->cost_ns = whole_number(problem->total.ns);
        problem->in_hand.ends_stall = event->sort == SORT_PAUSE;
    }
}

// A glimpse that has not been told yet gives way to a later one of the same pause.
static bool is_outdated_by(const struct health *health, const struct problem *problem,
                           const struct event *event)
{
    return problem->standing == HELD && problem->total.count < 0.5 && !problem->in_hand.is_evidence &&
           event->is_going && event->sort == SORT_PAUSE && problem->going.sort == SORT_PAUSE &&
           event->to_us <= release_us(health, problem);
}

// A stall is judged on a glimpse. If its pause turns out to be another finding's, it gives way to that.
static void hand_over_stall(struct health *health, struct problem *problem, const struct event *event)
{
    problem->cost_ns = MAX(problem->cost_ns, whole_number(problem->total.ns + problem->trailing.ns));
    if (problem->standing != OPEN || problem->total.count >= 0.5)
        return;
    for (const struct problem *other = health->problems; other; other = other->next)
        if (other != problem && other->standing == OPEN && other->rule->stops_all &&
            other->last_us >= event->to_us && other->total.count >= 0.5)
            absorb(health, other, problem);
    if (problem->standing == OPEN)
        problem->cost_ns = MAX(problem->cost_ns, problem->said_cost_ns);
    else
        problem->standing = QUIET;
}

static void start_afresh(struct health *health)
{
    health_advance(health, INT64_MAX);
    while (health->problems) {
        end(health, health->problems, (struct ending){0});
        forget(health, health->problems);
    }
    struct context *context = &health->context;
    context->heap = (struct heap){.limit_bytes = context->heap.limit_bytes};
    context->stopped = context->collections = (struct recent){0};
    context->now_us = context->crowded_until_us = context->throttle_seen_us = context->stalled_until_us = 0;
    context->class_space_us = 0;
}

bool health_add(struct health *health, const struct record *record)
{
    struct event event = event_of(record);
    if (event.sort == SORT_PAUSE && event.to_us < health->context.now_us - LONGEST_DISORDER_US)
        start_afresh(health);
    note_endings(health, &event);
    // What began before a deadline may be what extends it.
    health_advance(health, event.sort == SORT_LOCK_WAIT || event.is_going
                               ? event.from_us
                               : MAX(event.from_us, event.to_us - US_PER_S));
    note_context(&health->context, &event);
    // All are charged before any is judged, because a cause is told from a symptom by their costs.
    for (size_t i = 0; i < rule_count; i++)
        apply(health, &rules[i], &event);
    bool repeats = false;
    for (struct problem *problem = health->problems; problem; problem = problem->next) {
        if (problem->in_hand.is_much)
            judge(health, problem);
        else if (is_outdated_by(health, problem, &event))
            end(health, problem, (struct ending){0});
        repeats |= is_repeated_by(problem, &event);
    }
    for (struct problem *problem = health->problems; problem; problem = problem->next) {
        if (problem->in_hand.ends_stall)
            hand_over_stall(health, problem, &event);
        problem->in_hand = (struct in_hand){0};
    }
    if (event.sort == SORT_MEMORY_WAIT && !event.is_going)
        health->context.stalled_until_us = MAX(health->context.stalled_until_us, event.to_us);
    if (is_class_space_shortage(&health->context, &event))
        health->context.class_space_us = MAX(health->context.class_space_us, event.from_us);
    health_advance(health, event.to_us);
    return repeats;
}

bool health_has_open(const struct health *health, unsigned kinds)
{
    for (const struct problem *problem = health->problems; problem; problem = problem->next)
        if (problem->standing == OPEN && kinds & KIND_BIT(problem->rule->kind))
            return true;
    return false;
}

void health_update(struct health *health, int64_t now_us)
{
    for (struct problem *problem = health->problems; problem; problem = problem->next) {
        if (problem->standing != OPEN)
            continue;
        problem_go_on(problem, now_us);
        say(health, problem, NULL, (struct ending){0});
    }
}

void health_close(struct health *health, const struct record *detach)
{
    struct problem *problem;
    if (detach)
        health_advance(health, detach->time_us);
    LL_FOREACH(health->problems, problem)
    if (problem->standing == HELD)
        release(health, problem);
    if (!detach || !detach->detach.reason || text_equals(detach->detach.reason, DETACH_TRACING_ENDED)) {
        health_update(health, detach ? detach->time_us : health->context.now_us);
        return;
    }
    health_add(health, detach);
    health->context.has_exited = true;
    AUTO_ARENA struct arena arena = {0};
    const char *death = detach_death_label(&detach->detach, &arena);
    const char *postscript =
        death ? arena_printf(&arena, "Then the process %s.", death) : "Then the process ended.";
    // It is told once, after the first that may have led to it.
    LL_FOREACH(health->problems, problem)
    {
        bool tells =
            problem->standing == OPEN && problem->is_critical && problem->rule->kind != FINDING_KILLED;
        problem_go_on(problem, detach->time_us);
        end(health, problem, (struct ending){ENDED_BY_EXIT, tells ? postscript : NULL});
        postscript = tells ? NULL : postscript;
    }
}

void health_free(struct health *health)
{
    while (health->problems)
        forget(health, health->problems);
    for (size_t i = 0; i < MAX_EDGES; i++)
        arena_free(&health->context.edges[i].arena);
    record_free(&health->context.attach);
    free(health);
}

// The rules about why the process was stopped, who asked for that, and how it died.
#include <inttypes.h>
#include <signal.h>

#include "findings/rules.h"
#include "findings/words.h"
#include "model/labels.h"
#include "util/units.h"

// Long enough for the threads that a blocked write holds up to have been reported.
#define LOG_WRITE_DELAY_US (3 * US_PER_S / 2)
#define MAX_CURES 4

bool weigh_verdict(const struct rule *rule, const struct context *context, const struct event *event,
                   struct charge *charge)
{
    bool is_starved = rule->verdict == VERDICT_CPU_CONTENDED;
    if (event->sort != SORT_PAUSE && (is_starved || event->verdict != rule->verdict ||
                                      !(event->sort == SORT_MEMORY_WAIT || event->sort == SORT_LOG_WRITE ||
                                        (event->is_going && event->sort == SORT_CYCLE) ||
                                        (event->sort == SORT_HANDSHAKE && event->count == 1))))
        return false;
    charge->ns = charge->max_ns = event->parts.ns[rule->verdict];
    charge->points = event->sort == SORT_PAUSE ? seconds_of(charge->ns) : 0;
    charge->is_decisive = event->ns >= context->slow_ns && event->verdict == rule->verdict;
    charge->delay_us = event->sort == SORT_LOG_WRITE ? LOG_WRITE_DELAY_US : 0;
    // A thread that was kept from a CPU is a victim.
    if (event->verdict == rule->verdict && event->why && !is_starved &&
        rule->verdict != VERDICT_CPU_THROTTLED && rule->verdict != VERDICT_SUSPENDED)
        charge->culprit = event->why->thread;
    return charge->ns;
}

// A verdict's sentence, less the cure that it ends with.
static const char *sentence_of(const struct why *why, struct arena *arena)
{
    const char *cure = why->text && why->cure && *why->cure ? strstr(why->text, why->cure) : NULL;
    if (cure && cure - why->text > 2 && cure[-2] == ';')
        return arena_printf(arena, "%.*s.", (int)(cure - why->text - 2), why->text);
    return why->text;
}

void describe_verdict(UNUSED const struct context *context, const struct problem *problem,
                      struct finding *finding, struct arena *arena)
{
    static const char *const doings[VERDICT_COUNT] = {
        [VERDICT_SLOW_TO_SAFEPOINT] = "waiting for a thread to stop",
        [VERDICT_CPU_THROTTLED] = "waiting for the CPU quota",
        [VERDICT_CPU_CONTENDED] = "waiting for a CPU",
        [VERDICT_BLOCKED_IO] = "blocked I/O",
        [VERDICT_PAGE_FAULTS] = "page faults",
        [VERDICT_SUSPENDED] = "being suspended",
    };
    static const char *const nouns[] = {
        [SORT_PAUSE] = "pause",         [SORT_CYCLE] = "cycle",     [SORT_MEMORY_WAIT] = "wait",
        [SORT_LOG_WRITE] = "log write", [SORT_THROTTLE] = "period", [SORT_HANDSHAKE] = "handshake"};
    const struct exhibit *worst = &problem->exhibit;
    bool fits = worst->why && text_equals(worst->why->verdict, verdict_name(problem->rule->verdict));
    double count = problem->total.count + (problem->going.ns > 0);
    // Those that were kept from a CPU have nothing to add.
    fits &= problem->rule->verdict != VERDICT_CPU_CONTENDED;
    const char *text = arena_printf(
        arena, "%s went to %s, in %s%s.%s", words_duration(problem->cost_ns, arena),
        doings[problem->rule->verdict], words_count(count, nouns[worst->sort], arena),
        count > 1.5 ? words_if(" over ", words_duration(problem_elapsed_ns(problem), arena), arena) : "",
        fits ? words_if(count > 1.5 ? " The worst: " : " ", sentence_of(worst->why, arena), arena) : "");
    const char *place = words_place(finding->threads.count ? finding->threads.items : NULL, arena);
    const char *method = *place ? arena_printf(arena, "%.*s", (int)strcspn(place + 4, ":"), place + 4) : "";
    if (!strstr(text, method))
        text = arena_printf(arena, "%s To blame: %s.", text, words_thread(finding->threads.items, arena));
    const char *neighbours = why_neighbours_label(worst->why, arena);
    finding->text = neighbours ? arena_printf(arena, "%s The CPUs went to %s%s.", text, neighbours,
                                              count > 1.5 ? " in the worst" : "")
                               : text;
    finding->cure = fits && !problem->rule->cure ? worst->why->cure : NULL;
    const struct thread *blocked = finding->threads.count ? finding->threads.items : NULL;
    if (!finding->cure && blocked && blocked->path && text_equals(blocked->blocked_in, "write"))
        finding->cure = "write less to that file, or find out why its disk or its reader is slow";
}

// A process that would be stopped three times as long as its pauses need has a problem of its own.
bool explains_unless_starved(const struct problem *cause, const struct problem *symptom)
{
    if (symptom->rule->kind != FINDING_CPU_CONTENDED)
        return true;
    int64_t from_us = symptom->total.from_us, to_us = symptom->last_us;
    struct sum starved = recent_sum(&symptom->recent, from_us, to_us);
    return recent_sum(&cause->recent, from_us, to_us).ns > starved.ns * 1.5;
}

bool weigh_throttling(const struct rule *rule, const struct context *context, const struct event *event,
                      struct charge *charge)
{
    if (event->sort == SORT_THROTTLE) {
        charge->points = seconds_of(event->ns);
        return true;
    }
    if (!weigh_verdict(rule, context, event, charge))
        return false;
    // The `throttle` records count the same time.
    if (context->throttle_seen_us > event->from_us - 2 * US_PER_S)
        charge->ns = charge->points = 0;
    return true;
}

void describe_throttling(const struct context *context, const struct problem *problem,
                         struct finding *finding, struct arena *arena)
{
    const struct throttle *worst = &problem->exhibit.throttle;
    if (problem->exhibit.sort != SORT_THROTTLE) {
        describe_verdict(context, problem, finding, arena);
        return;
    }
    const char *quota = worst->quota_ns.known && worst->period_ns.known
                            ? arena_printf(arena, " of %s per %s", units_duration(worst->quota_ns).text,
                                           units_duration(worst->period_ns).text)
                            : "";
    const char *periods =
        worst->periods.known && worst->throttled_periods.known
            ? arena_printf(arena, " At worst, %" PRId64 " of %" PRId64 " periods were throttled.",
                           worst->throttled_periods.value, worst->periods.value)
            : "";
    finding->text = arena_printf(arena, "The cgroup's CPU quota%s held threads back for %s in %s.%s", quota,
                                 words_duration(problem->cost_ns, arena),
                                 words_duration(problem_elapsed_ns(problem), arena), periods);
}

bool weigh_request(const struct rule *rule, const struct context *context, const struct event *event,
                   struct charge *charge)
{
    enum origin origin =
        rule->kind == FINDING_EXPLICIT_GC ? ORIGIN_ASKED_TO_COLLECT : ORIGIN_ASKED_TO_OPERATE;
    if (event->meaning.origin != origin || (event->sort != SORT_PAUSE && event->sort != SORT_CYCLE))
        return false;
    charge->ns = event->sort == SORT_PAUSE ? event_own_ns(event) + event->parts.ns[VERDICT_CPU_CONTENDED] : 0;
    charge->max_ns = charge->ns = MIN(charge->ns, event->ns);
    // If it was slow only because it was held up, that has its own finding.
    charge->is_decisive = (verdict_is_outside(event->verdict) ? MIN(event_own_ns(event), charge->ns)
                                                              : charge->ns) >= context->slow_ns;
    // What is usual in small numbers befalls any thread now and then.
    bool is_usual = event->meaning.too_many > event->meaning.too_many_alike;
    charge->culprit = is_usual && !context->repeats_last_request ? NULL : event->requester;
    // A request that starts a cycle can bring a young collection and several steps, and counts once.
    bool counts = origin == ORIGIN_ASKED_TO_OPERATE
                      ? !text_equals(event->kind, KIND_CYCLE)
                      : event->is_collection && !context->repeats_last_collection;
    charge->count = counts;
    if (counts)
        charge->points =
            1.0 / (context->repeats_last_request ? event->meaning.too_many_alike : event->meaning.too_many);
    // Even the briefest sort is too much when it takes a tenth of the time.
    charge->points = MAX(charge->points, MIN(seconds_of(charge->ns) / (0.1 * RECENT_SECONDS), 0.25));
    return true;
}

bool weigh_handshake(UNUSED const struct rule *rule, const struct context *context, const struct event *event,
                     struct charge *charge)
{
    if (event->sort != SORT_HANDSHAKE || vocabulary_is_unasked_handshake(event->op) ||
        (event->count == 1 && verdict_is_outside(event->verdict)))
        return false;
    charge->points = seconds_of(event->ns);
    charge->is_decisive = event->max_ns >= context->slow_ns;
    // In a flood only some have a stack, and those speak for the rest.
    charge->culprit = event->requester && event->requester->stack.count ? event->requester : NULL;
    return true;
}

// Each culprit may have asked for something else.
static const char *cures_for(const struct context *context, const struct problem *problem,
                             struct arena *arena)
{
    const char *all = NULL;
    for (size_t i = 0; i < MIN(problem->culprit_count, MAX_CURES); i++) {
        const struct culprit *each = &problem->culprits[i];
        const char *cure =
            problem->rule->kind == FINDING_EXPLICIT_GC ? vocabulary_cure_for_caller(each->thread) : NULL;
        cure = cure ? cure : context_advice(context, each->title);
        cure = cure ? cure : context_advice(context, finding_name(problem->rule->kind));
        if (cure && !(all && strstr(all, cure)))
            all = all ? arena_printf(arena, "%s; %s", all, cure) : cure;
    }
    return all;
}

void describe_requests(const struct context *context, const struct problem *problem, struct finding *finding,
                       struct arena *arena)
{
    const struct exhibit *worst = &problem->exhibit;
    const char *noun = problem->rule->kind == FINDING_EXPLICIT_GC ? "requested collection"
                       : worst->sort == SORT_HANDSHAKE            ? "handshake"
                                                                  : "requested stop";
    const char *text = words_tally(problem, noun, arena), *separator = ". ";
    for (const struct culprit *each = problem->culprits; each < problem->culprits + problem->culprit_count;
         each++) {
        text = arena_printf(arena, "%s%s%s by %s%s", text, separator, each->title ? each->title : "Asked for",
                            words_thread(each->thread, arena),
                            words_if(", for ", vocabulary_acts_for(each->thread), arena));
        separator = "; ";
    }
    finding->text = arena_printf(
        arena, "%s%s.", text,
        problem->culprit_count ? "" : words_if(": ", worst->cause ? worst->cause : worst->op, arena));
    finding->cure = cures_for(context, problem, arena);
}

bool weigh_long_pause(UNUSED const struct rule *rule, const struct context *context,
                      const struct event *event, struct charge *charge)
{
    enum origin origin = event->meaning.origin;
    charge->is_decisive = true;
    if (event->sort != SORT_PAUSE || event->ns < context->slow_ns || origin == ORIGIN_ASKED_TO_COLLECT ||
        origin == ORIGIN_ASKED_TO_OPERATE)
        return false;
    // A stall does not say who asked, so its pause's own record decides, unless that is long in coming.
    // The threads that waited for a cycle's end are reported just after it.
    charge->delay_us = event->is_going                                    ? US_PER_S
                       : vocabulary_finishes_cycle(&event->record->pause) ? US_PER_S / 4
                                                                          : 0;
    return !verdict_is_outside(event->verdict);
}

void describe_long_pause(const struct context *context, const struct problem *problem,
                         struct finding *finding, struct arena *arena)
{
    const struct exhibit *worst = &problem->exhibit;
    bool is_collection = worst->kind && !text_equals(worst->kind, KIND_VM);
    const char *title = worst->cause ? worst->cause : worst->op;
    if (is_collection)
        title = arena_printf(arena, "%s%s", worst->kind, words_if(", ", title, arena));
    bool is_plain = !worst->why || verdict_is_work(worst->why->verdict) || !worst->kind;
    finding->text =
        arena_printf(arena, "%s%s%s.%s%s", words_tally(problem, "long pause", arena),
                     words_if(" (", title, arena), title ? ")" : "", words_heap(context, problem, arena),
                     is_plain ? "" : words_if(" ", sentence_of(worst->why, arena), arena));
    finding->cure = worst->why ? worst->why->cure : NULL;
}

bool weigh_death(UNUSED const struct rule *rule, UNUSED const struct context *context,
                 const struct event *event, struct charge *charge)
{
    const struct detach *detach = &event->record->detach;
    charge->is_decisive = true;
    return event->record->type == RECORD_DETACH &&
           (detach->oom_killed.value ||
            (detach->signal.known && detach->signal.value != SIGTERM && detach->signal.value != SIGINT));
}

void describe_death(UNUSED const struct context *context, const struct problem *problem,
                    struct finding *finding, struct arena *arena)
{
    finding->text =
        arena_printf(arena, "The process %s.", detach_death_label(&problem->exhibit.detach, arena));
    int64_t signal = problem->exhibit.detach.signal.value;
    if (signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS || signal == SIGILL)
        finding->cure = "read its standard error, and its crash log or core dump";
    if (problem->exhibit.detach.oom_killed.value)
        finding->cure = "raise its memory limit, or shrink the heap to leave room for all else that it uses";
}

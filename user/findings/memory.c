// The rules about the heap and its collector.
#include "findings/rules.h"
#include "findings/words.h"
#include "model/labels.h"
#include "util/units.h"

#define BURST_SECONDS 0.25

static bool is_unasked(const struct event *event)
{
    return event->meaning.origin == ORIGIN_ALLOCATION || event->meaning.origin == ORIGIN_LARGE_OBJECT;
}

static bool is_unasked_collection(const struct event *event)
{
    return event->sort == SORT_PAUSE && is_unasked(event);
}

// A collector that sets itself a goal lowers that as the heap nears its limit, in the end to what is live. At
// any other time, cycles that free little are only how it is tuned.
static size_t futile_sweeps(const struct heap *heap, const struct event *event)
{
    const struct cycle *cycle = &event->record->cycle;
    if (event->record->type != RECORD_CYCLE || !cycle->heap_goal_bytes.known)
        return heap_futile_sweeps(heap);
    if (!heap->has_just_swept || heap->sweep_count < HEAP_LATEST ||
        !text_equals(event->cause, CAUSE_MEMORY_LIMIT))
        return 0;
    double busy_ns = 0;
    for (size_t i = 0; i < HEAP_LATEST; i++) {
        if (heap->sweeps[i].after_bytes.value < cycle->heap_goal_bytes.value / 10 * 8)
            return 0;
        busy_ns += (double)heap->sweeps[i].ns;
    }
    int64_t elapsed_ns = ns_between(heap->sweeps[HEAP_LATEST - 1].from_us, heap->sweeps->to_us);
    return busy_ns >= 0.5 * (double)elapsed_ns ? HEAP_LATEST : 0;
}

static int64_t assist_ns(const struct event *event)
{
    return event->record->type == RECORD_CYCLE ? event->record->cycle.assist_ns.value : 0;
}

// All that the collector costs is the full heap's, but only a futile collection keeps the finding open.
bool weigh_full_heap(UNUSED const struct rule *rule, const struct context *context, const struct event *event,
                     struct charge *charge)
{
    const struct heap *heap = &context->heap;
    size_t futile = futile_sweeps(heap, event);
    if (!heap->has_just_swept && !is_unasked_collection(event) && event->sort != SORT_MEMORY_WAIT &&
        !(event->sort == SORT_CYCLE && is_unasked(event)))
        return false;
    charge->ns = charge->max_ns = event->sort == SORT_CYCLE ? assist_ns(event) : event->ns;
    charge->count = heap->has_just_swept;
    charge->is_decisive = futile;
    charge->basis_from_us = futile ? heap->sweeps[futile - 1].from_us : 0;
    return true;
}

static const char *describe_sweeps(const struct heap *heap, const struct problem *problem,
                                   struct arena *arena)
{
    int64_t elapsed_ns = problem_elapsed_ns(problem);
    const char *elapsed = words_duration(elapsed_ns, arena), *cost = words_duration(problem->cost_ns, arena);
    if (problem->total.count < 1.5)
        return arena_printf(arena, "A full collection of %s",
                            words_duration(problem->exhibit.sweep.ns, arena));
    if (heap->sweeps_concurrently)
        return arena_printf(arena, "%s in %s; threads were stopped or stalled for %s in all",
                            words_count(problem->total.count, "collection", arena), elapsed, cost);
    return arena_printf(arena, "%s in %s, stopped %s of that time",
                        words_count(problem->total.count, "full collection", arena), elapsed,
                        units_share(known(problem->cost_ns), known(elapsed_ns)).text);
}

void describe_full_heap(const struct context *context, const struct problem *problem, struct finding *finding,
                        struct arena *arena)
{
    const struct heap *heap = &context->heap;
    const struct sweep *last = &problem->exhibit.sweep;
    const char *text = describe_sweeps(heap, problem, arena);
    if (problem->exhibit.sort == SORT_CYCLE && problem->exhibit.cycle.heap_goal_bytes.known) {
        finding->text = arena_printf(
            arena,
            "%s. The memory limit holds the heap's goal to %s, and %s is live: a leak, or too low a limit.",
            text, words_size(problem->exhibit.cycle.heap_goal_bytes.value, arena),
            words_size(last->after_bytes.value, arena));
        return;
    }
    if (!last->after_bytes.known) {
        finding->text = arena_printf(
            arena, "%s, %s: a leak, or too small a heap. Its size is not known.", text,
            last->is_out_of_space ? "because the heap could not grow" : "with no lesser collection between");
        return;
    }
    text = arena_printf(
        arena, "%s%s freed %s and left %s%s", text,
        problem->total.count < 1.5 ? ""
        : last->is_concurrent      ? ". The last few each"
                                   : ". The last",
        last->freed_bytes ? words_size(last->freed_bytes, arena) : "nothing",
        words_size(last->after_bytes.value, arena),
        words_if(" of ", heap->limit_bytes.known ? words_size(heap->limit_bytes.value, arena) : NULL, arena));
    if (heap->first_bytes.value < last->after_bytes.value / 4 * 3)
        text = arena_printf(arena, "%s, up from %s", text, words_size(heap->first_bytes.value, arena));
    if (last->after_bytes.value < heap->limit_bytes.value / 2)
        text = arena_printf(arena, "%s, and still there was no room", text);
    finding->text = arena_printf(arena, "%s: a leak, or too small a heap.", text);
}

bool weigh_growth(UNUSED const struct rule *rule, const struct context *context, const struct event *event,
                  struct charge *charge)
{
    if (!heap_has_new_period(&context->heap) || !heap_is_growing(&context->heap, &charge->trend))
        return is_unasked_collection(event) && !event->is_going;
    charge->ns = charge->max_ns = event->sort == SORT_CYCLE ? 0 : event->ns;
    charge->from_us = charge->trend.from.time_us;
    return charge->is_decisive = true;
}

void describe_growth(const struct context *context, const struct problem *problem, struct finding *finding,
                     struct arena *arena)
{
    const struct trend *trend = &problem->exhibit.trend;
    optional limit = context->heap.limit_bytes;
    finding->text = arena_printf(
        arena, "The heap after collections has risen steadily from %s to %s in %s.%s",
        words_size(trend->from.bytes, arena), words_size(trend->to.bytes, arena),
        words_duration(ns_between(trend->from.time_us, trend->to.time_us), arena),
        limit.known ? arena_printf(arena, " At its recent rate it reaches its limit of %s in %s.",
                                   words_size(limit.value, arena),
                                   words_duration(ns_between(0, trend->full_in_us), arena))
                    : "");
}

// Waiting for a CPU counts too, but for no more than the work itself. Long pauses have their own finding.
bool weigh_frequency(UNUSED const struct rule *rule, const struct context *context, const struct event *event,
                     struct charge *charge)
{
    if (!is_unasked_collection(event) || event->is_going)
        return false;
    int64_t own_ns = event_own_ns(event), starved_ns = event->parts.ns[VERDICT_CPU_CONTENDED];
    charge->ns = charge->max_ns = MIN(add_saturating(own_ns, starved_ns), event->ns);
    if (event->ns < context->slow_ns)
        charge->points = MIN(seconds_of(own_ns) + seconds_of(MIN(own_ns, starved_ns)), 0.25);
    return true;
}

// A collection, or a pause that only made more room.
bool is_class_space_shortage(const struct context *context, const struct event *event)
{
    return event->meaning.origin == ORIGIN_CLASS_SPACE && !event->is_going &&
           ((event->is_collection && !context->repeats_last_collection) || !event->cause);
}

bool weigh_class_space(UNUSED const struct rule *rule, const struct context *context,
                       const struct event *event, struct charge *charge)
{
    if (event->meaning.origin != ORIGIN_CLASS_SPACE || event->is_going)
        return false;
    charge->ns = charge->max_ns = event->sort == SORT_CYCLE ? 0 : event->ns;
    charge->count = is_class_space_shortage(context, event);
    bool is_alike = context->ran_between_requests;
    // Each of the few times that a start-up outgrows the space can take a burst of pauses.
    double novelty = MIN(seconds_of(ns_between(context->class_space_us, event->from_us)) / BURST_SECONDS, 1);
    charge->points = (double)charge->count *
                     (is_alike ? 1.0 / event->meaning.too_many_alike : novelty / event->meaning.too_many);
    // Any thread may happen to load the class that is one too many.
    charge->culprit = is_alike ? event->requester : NULL;
    return true;
}

static const char *describe_heap(const struct heap *heap, struct arena *arena)
{
    if (!heap->latest_bytes.known)
        return "";
    return arena_printf(
        arena, " The latest left %s%s.", words_size(heap->latest_bytes.value, arena),
        words_if(" of ", heap->limit_bytes.known ? words_size(heap->limit_bytes.value, arena) : NULL, arena));
}

void describe_frequency(const struct context *context, const struct problem *problem, struct finding *finding,
                        struct arena *arena)
{
    const struct exhibit *worst = &problem->exhibit;
    const char *noun = worst->kind && !text_equals(worst->kind, KIND_VM) ? "collection" : "pause";
    if (problem->rule->weigh == weigh_class_space)
        finding->text = arena_printf(
            arena, "%s, for lack of room for classes (%s).%s%s", words_tally(problem, "interruption", arena),
            worst->cause ? worst->cause : worst->op,
            words_if(" New ones keep coming from ",
                     finding->threads.count ? words_thread(finding->threads.items, arena) : NULL, arena),
            finding->threads.count ? "." : "");
    else
        finding->text =
            arena_printf(arena, "Stopped %s of the time: %s.%s",
                         units_share(known(problem->cost_ns), known(problem_elapsed_ns(problem))).text,
                         words_tally(problem, noun, arena),
                         worst->kind || worst->op ? describe_heap(&context->heap, arena)
                                                  : " What they were for is not known.");
}

bool weigh_large_objects(UNUSED const struct rule *rule, const struct context *context,
                         const struct event *event, struct charge *charge)
{
    bool has_object = event->record->type == RECORD_PAUSE && event->record->pause.allocation;
    if (event->is_going || (event->meaning.origin != ORIGIN_LARGE_OBJECT && !has_object))
        return false;
    charge->ns = charge->max_ns = event->sort == SORT_CYCLE ? 0 : event->ns;
    charge->count = event->is_collection && !context->repeats_last_collection;
    charge->culprit = event->requester;
    // Ten collections, or fewer if they are slow; but they must be a good part of all.
    charge->points = (double)charge->count * MIN(MAX(0.1, seconds_of(charge->ns) / 0.5), 1.0 / 3);
    charge->least_count =
        recent_sum(&context->collections, event->to_us - RECENT_SECONDS * US_PER_S / 6, event->to_us).count /
        3;
    return true;
}

void describe_large_objects(UNUSED const struct context *context, const struct problem *problem,
                            struct finding *finding, struct arena *arena)
{
    const char *object = allocation_label(&problem->exhibit.allocation, arena);
    const char *text =
        arena_printf(arena, "Large objects started %s.", words_tally(problem, "collection", arena));
    for (size_t i = 0; i < MIN(finding->threads.count, 2); i++)
        text = arena_printf(arena, "%s %s allocates them.", text,
                            words_thread(&finding->threads.items[i], arena));
    finding->text = object ? arena_printf(arena, "%s For example, %s.", text, object) : text;
}

bool weigh_memory_wait(UNUSED const struct rule *rule, const struct context *context,
                       const struct event *event, struct charge *charge)
{
    if (event->sort != SORT_MEMORY_WAIT)
        return false;
    // Many threads in one brief stall are one mishap.
    charge->points = seconds_of(ns_between(MAX(event->from_us, context->stalled_until_us), event->to_us));
    charge->is_decisive = event->ns >= context->slow_ns;
    charge->culprit = event->cause && event->why ? event->why->thread : NULL;
    return true;
}

void describe_memory_waits(UNUSED const struct context *context, const struct problem *problem,
                           struct finding *finding, struct arena *arena)
{
    const struct exhibit *worst = &problem->exhibit;
    const char *text = arena_printf(arena, "%s.", words_tally(problem, "wait", arena));
    if (worst->cause)
        finding->text = arena_printf(
            arena, "%s Threads needed memory, and no collection could start (%s)%s.", text, worst->cause,
            words_if(", held up by ",
                     finding->threads.count ? words_thread(finding->threads.items, arena) : NULL, arena));
    else
        finding->text =
            arena_printf(arena, "%s Threads needed memory faster than the collector freed it.", text);
    finding->cure = worst->cause && worst->why ? worst->why->cure : NULL;
}

// A concurrent collector that is outrun may finish its work in a pause.
bool explains_if_outrun(const struct problem *cause, const struct problem *symptom)
{
    const struct exhibit *pause = &symptom->exhibit;
    return !cause->exhibit.cause &&
           vocabulary_meaning(pause->kind, pause->cause, pause->op).origin == ORIGIN_ALLOCATION;
}

// Its points are seconds of CPU, from the cycles that took a large part of the process's.
bool weigh_collector_cpu(UNUSED const struct rule *rule, UNUSED const struct context *context,
                         const struct event *event, struct charge *charge)
{
    const struct cycle *cycle = &event->record->cycle;
    if (event->record->type != RECORD_CYCLE || event->meaning.origin == ORIGIN_ASKED_TO_COLLECT ||
        !cycle->cpu_ns.known)
        return false;
    double cpu = seconds_of(cycle->cpu_ns.value);
    charge->ns = charge->max_ns = add_saturating(cycle->pause_total_ns.value, assist_ns(event));
    if (cycle->process_cpu_ns.known)
        charge->points = cpu >= 0.4 * seconds_of(cycle->process_cpu_ns.value) ? cpu : 0;
    else // with nothing to compare, it must be a whole core
        charge->points = cpu / 4;
    // However many cores it has, it must go on for half of the time.
    charge->points = MIN(charge->points, seconds_of(event->ns) / 2);
    return true;
}

void describe_collector_cpu(const struct context *context, const struct problem *problem,
                            struct finding *finding, struct arena *arena)
{
    const struct cycle *worst = &problem->exhibit.cycle;
    const char *text = arena_printf(
        arena, "%s in %s. One of %s", words_count(problem->total.count, "concurrent cycle", arena),
        words_duration(problem_elapsed_ns(problem), arena), units_duration(worst->total_ns).text);
    // Where there are assists, the runtime's figure includes its workers' waits for a CPU.
    if (worst->assist_ns.known)
        text =
            arena_printf(arena, "%s kept threads marking for %s. They lost %s in all to pauses and assists",
                         text, units_duration(worst->cpu_ns).text, words_duration(problem->cost_ns, arena));
    else
        text = arena_printf(arena, "%s used %s of CPU%s", text, units_duration(worst->cpu_ns).text,
                            worst->process_cpu_ns.known
                                ? arena_printf(arena, ", %s of the process's",
                                               units_share(worst->cpu_ns, worst->process_cpu_ns).text)
                                : "");
    finding->text = arena_printf(arena, "%s.%s", text, describe_heap(&context->heap, arena));
}

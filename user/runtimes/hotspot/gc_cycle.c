// Follows each concurrent collection from the report of its start to that of its end.
#include "model/tallies.h"
#include "runtimes/hotspot/gc_state.h"
#include "runtimes/hotspot/requests.h"

#define MAX_CMS_PHASES 16

static bool is_open(const struct open_cycle *cycle)
{
    return cycle->run.tracer;
}

static bool is_major(const struct open_cycle *cycle)
{
    return is_open(cycle) && cycle->run.class->vtable == SYM_Z_MAJOR_TRACER;
}

struct open_cycle *gc_cycle_of_pause(struct gc *gc, uint32_t requester_gc_id)
{
    for (struct open_cycle *cycle = gc->cycles; cycle < gc->cycles + MAX_OPEN_CYCLES; cycle++) {
        bool may_overlap =
            is_open(cycle) && (is_major(cycle) || cycle->run.class->vtable == SYM_Z_MINOR_TRACER);
        if (is_open(cycle) &&
            (!may_overlap || (cycle->run.gc_id.known && cycle->run.gc_id.value == requester_gc_id)))
            return cycle;
    }
    return NULL;
}

void gc_cycle_count_pause(struct gc *gc, struct open_cycle *owner, const struct pause_event *event,
                          bool is_other_collection)
{
    for (struct open_cycle *cycle = gc->cycles; cycle < gc->cycles + MAX_OPEN_CYCLES; cycle++) {
        cycle->began_in_pause = false;
        if (cycle == owner) {
            tally_add(&cycle->pauses, MAX(event->total_ns, 0));
            cycle->cpu_ns +=
                (int64_t)(event->runner_stopping.ns[ACTIVITY_RUNNING] + event->runner.ns[ACTIVITY_RUNNING]);
        } else if (is_open(cycle) && is_other_collection) {
            cycle->cpu_ns -= (int64_t)event->workers.ns[ACTIVITY_RUNNING];
        }
        gc->heap.old_was_swept |= is_open(cycle);
    }
}

// Generational Shenandoah says it in the names of its phases.
static const char *generation_of(const struct gc_run *run)
{
    if (run->class->generation)
        return run->class->generation;
    return timer_phases_mention(&run->phases, "(Young)") ? "young"
           : timer_phases_mention(&run->phases, "(Old)") ? "old"
                                                         : NULL;
}

static const char *outcome_of(const struct jvm *jvm, const struct open_cycle *cycle)
{
    if (jvm->collector != COLLECTOR_SHENANDOAH)
        return cycle->failed ? OUTCOME_ABORTED : OUTCOME_DONE;
    if (cycle->succeeded)
        return OUTCOME_DONE;
    // Its report of success may have come before the attach, and work on the old generation comes in pieces.
    bool may_have_succeeded = !jvm_has(jvm, SYM_SHENANDOAH_SUCCESS) || !cycle->run.saw_start;
    return may_have_succeeded || text_equals(generation_of(&cycle->run), "old") ? NULL : OUTCOME_ABORTED;
}

static void send_cycle(struct jvm *jvm, struct open_cycle *cycle)
{
    const struct gc_run *run = &cycle->run;
    AUTO_RECORD struct record record = target_record(jvm->target, RECORD_CYCLE, cycle->began_ns);
    record.cycle = (struct cycle){
        .total_ns = known(cycle->end_ticks - cycle->start_ticks),
        .op = run->class->cycle_name,
        .gc = {.gc_id = run->gc_id,
               .cause = run->cause,
               .generation = generation_of(run),
               .heap_before_bytes = run->before.all,
               .heap_after_bytes = run->after.all,
               .requester = cycle->requester},
        .outcome = outcome_of(jvm, cycle),
    };
    record.cycle.gc.phases = timer_phases_tree(&run->phases, true, cycle->start_ticks, &record.arena);
    if (jvm->collector == COLLECTOR_ZGC || jvm->collector == COLLECTOR_SHENANDOAH)
        heap_use_sample_allocated(jvm, &jvm->gc->heap, &record.cycle);
    if (run->saw_start) {
        record.cycle.pauses = known(cycle->pauses.count.value);
        record.cycle.pause_total_ns = known(cycle->pauses.total_ns.value);
        record.cycle.pause_max_ns = cycle->pauses.max_ns;
        record.cycle.cpu_ns = (optional){MAX(cycle->cpu_ns, 0), jvm_config(jvm)->thread_offset};
    }
    record_send(&jvm->target->sink, &record);
}

void gc_cycle_close(struct jvm *jvm, struct open_cycle *cycle)
{
    if (cycle->run.ended && !cycle->is_one_pause && cycle->start_ticks > 0 &&
        cycle->end_ticks >= cycle->start_ticks)
        send_cycle(jvm, cycle);
    jvm->gc->aborted_run = cycle->failed
                               ? (struct gc_run){.gc_id = cycle->run.gc_id, .cause = cycle->run.cause}
                               : (struct gc_run){0};
    arena_free(&cycle->arena);
    memset(cycle, 0, sizeof(*cycle));
}

// Other collections are taken off as they end: young and full pauses, and the minor collections with which a
// major one shares threads. So a pause that is under way must not be in the counter yet.
static int64_t cpu_counter(const struct gc *gc, const struct open_cycle *cycle, const struct gc_event *event)
{
    return (int64_t)(event->gc_cpu_ns[POOL_MAIN] + (is_major(cycle) ? event->gc_cpu_ns[POOL_OLD] : 0) -
                     (gc->pause.runs.count ? event->pause_gc_cpu_ns : 0));
}

// JDK 8's CMS can finish a cycle, or do a whole one, inside a pause. That is a full collection that does not
// compact.
static void end_inside_pause(struct gc *gc, struct open_cycle *cycle)
{
    cycle->failed = true;
    struct open_pause *pause = &gc->pause;
    bool compacts = false;
    list_for_each (run, &pause->runs)
        compacts |= text_equals(run->kind, KIND_FULL);
    if (compacts || cycle->run.class->vtable != SYM_CMS_TRACER)
        return;
    struct gc_run *run = list_append(&pause->arena, &pause->runs);
    *run = cycle->run;
    run->kind = KIND_FULL;
    run->phases = (timed_phase_list){0};
    if (cycle->began_in_pause) {
        cycle->run.ended = false;
    } else { // these were the cycle's
        run->cause = NULL;
        run->before = (struct heap_use){0};
    }
}

static void on_end(struct jvm *jvm, struct open_cycle *cycle, const struct gc_event *event)
{
    struct gc *gc = jvm->gc;
    cycle->start_ticks = event->start_ticks;
    cycle->end_ticks = event->end_ticks;
    cycle->cpu_ns += cpu_counter(gc, cycle, event);
    if (!cycle->run.saw_start && cycle->start_ticks > 0 && cycle->end_ticks >= cycle->start_ticks)
        cycle->began_ns = MAX((int64_t)event->header.time_ns - (cycle->end_ticks - cycle->start_ticks), 0);
    struct open_cycle *major = &gc->cycles[1];
    if (major != cycle && is_major(major))
        major->cpu_ns -= cycle->run.saw_start ? MAX(cycle->cpu_ns, 0) : 0;
    gc->heap.old_was_swept = true;
    if (event->header.pause_serial)
        end_inside_pause(gc, cycle);
}

void gc_cycle_on_report(struct jvm *jvm, const struct tracer_class *class, const struct gc_event *event)
{
    struct gc *gc = jvm->gc;
    struct open_cycle *cycle = &gc->cycles[class->vtable == SYM_Z_MAJOR_TRACER];
    if (event->probe == PROBE_GC_START)
        gc_cycle_close(jvm, cycle);
    if (!is_open(cycle))
        cycle->run = (struct gc_run){.tracer = event->object, .class = class, .kind = class->kind};
    gc_run_note(jvm, &cycle->run, event, &cycle->arena);
    if (event->probe == PROBE_GC_START) {
        cycle->began_ns = (int64_t)event->header.time_ns;
        cycle->timer = gc->latest_timer;
        cycle->began_in_pause = event->header.pause_serial;
        cycle->cpu_ns = -cpu_counter(gc, cycle, event);
        // From JDK 9, G1 gives a cycle no cause. It is that of the young pause that started it.
        if (!cycle->run.cause && class->vtable == SYM_G1_OLD_TRACER)
            cycle->run.cause = gc->last_young_cause;
        cycle->requester = requests_take_for_cycle(jvm, cycle->run.cause, cycle->began_ns, &cycle->arena);
    } else if (event->probe == PROBE_CONCURRENT_MODE_FAILURE) {
        cycle->failed = true;
        // G1 makes the same report for any cycle that a full collection cuts short.
        gc->pause.flags |= class->vtable == SYM_CMS_TRACER ? FLAG_CONCURRENT_MODE_FAILURE : 0;
    } else if (event->probe == PROBE_GC_END) {
        on_end(jvm, cycle, event);
    }
    // Generational ZGC reports its heap after its end.
    bool awaits_heap = jvm->generational_zgc && jvm_has(jvm, SYM_HEAP_SUMMARY);
    if (event->probe == PROBE_GC_END ? !awaits_heap : cycle->run.ended)
        gc_cycle_close(jvm, cycle);
}

void gc_cycle_on_note(struct jvm *jvm, const struct gc_event *event)
{
    struct open_cycle *cycle = &jvm->gc->cycles[0];
    timed_phase_list *phases = &cycle->run.phases;
    int64_t ticks;
    if (!is_open(cycle) ||
        __builtin_sub_overflow((int64_t)event->header.time_ns, jvm->gc->clock_offset_ns.value, &ticks))
        return;
    if (event->probe == PROBE_CYCLE_SUCCEEDED)
        cycle->succeeded = true;
    else if (event->probe == PROBE_CMS_PHASE_START && phases->count < MAX_CMS_PHASES)
        *list_append(&cycle->arena, phases) =
            (struct timed_phase){jvm_literal(jvm, event->argument), 0, true, ticks, 0};
    else if (event->probe == PROBE_CMS_PHASE_END && phases->count &&
             !phases->items[phases->count - 1].end_ticks)
        phases->items[phases->count - 1].end_ticks = ticks;
}

// Makes one pause of a safepoint and whatever the collector reported during it.
#include "model/phases.h"
#include "runtimes/hotspot/gc_state.h"
#include "runtimes/hotspot/requests.h"
#include "runtimes/hotspot/safepoint.h"

#define MAX_RUNS 16

static const char *const flag_names[] = {"evacuation_failure", "concurrent_mode_failure", "promotion_failure",
                                         "degenerated"};

// The operations that a concurrent collector asks for, by how their names start.
static const struct cycle_operation {
    const char *prefix;
    const char *kind;
    const char *cause; // if not the cycle's
    unsigned flags;
} cycle_operations[] = {
    {"CGC_Operation", KIND_CYCLE, NULL, 0},
    {"G1Concurrent", KIND_CYCLE, NULL, 0},
    {"G1Pause", KIND_CYCLE, NULL, 0},
    {"CMS_Initial_Mark", KIND_CYCLE, "CMS Initial Mark", 0},
    {"CMS_Final_Remark", KIND_CYCLE, "CMS Final Remark", 0},
    {"ZOperation", KIND_CYCLE, NULL, 0},
    {"ZMark", KIND_CYCLE, NULL, 0},
    {"ZRelocate", KIND_CYCLE, NULL, 0},
    {"XMark", KIND_CYCLE, NULL, 0},
    {"XRelocate", KIND_CYCLE, NULL, 0},
    {"ShenandoahInit", KIND_CYCLE, NULL, 0},
    {"ShenandoahFinal", KIND_CYCLE, NULL, 0},
    {"ShenandoahDegeneratedGC", KIND_FULL, NULL, FLAG_DEGENERATED},
    {"ShenandoahFullGC", KIND_FULL, NULL, 0},
};

void gc_pause_reset(struct open_pause *pause, uint8_t serial)
{
    arena_free(&pause->arena);
    *pause = (struct open_pause){.serial = serial};
}

void gc_pause_on_report(struct jvm *jvm, const struct tracer_class *class, const struct gc_event *event)
{
    struct open_pause *pause = &jvm->gc->pause;
    struct gc_run *run = pause->runs.count ? &pause->runs.items[pause->runs.count - 1] : NULL;
    if (!run || run->tracer != event->object || run->ended || event->probe == PROBE_GC_START) {
        if (pause->runs.count == MAX_RUNS)
            return;
        run = list_append(&pause->arena, &pause->runs);
        *run = (struct gc_run){.tracer = event->object, .class = class, .kind = class->kind};
    }
    if (event->probe == PROBE_G1_PAUSE_TYPE && (uint32_t)event->argument == jvm->gc->mixed_type)
        run->kind = KIND_MIXED;
    pause->flags |= event->probe == PROBE_EVACUATION_FAILED ? FLAG_EVACUATION_FAILURE : 0;
    pause->flags |= event->probe == PROBE_PROMOTION_FAILED ? FLAG_PROMOTION_FAILURE : 0;
    gc_run_note(jvm, run, event, &pause->arena);
    if (event->probe == PROBE_GC_START && text_equals(class->kind, KIND_YOUNG)) {
        jvm->gc->last_young_cause = run->cause;
        requests_note_young_collection(jvm, event->request, run->cause);
    }
}

static const struct cycle_operation *cycle_operation_of(const struct open_pause *pause, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(cycle_operations); i++)
        if (text_starts_with(name, cycle_operations[i].prefix))
            return &cycle_operations[i];
    // Before JDK 13 a step can share a safepoint that is named for another operation. Its phases give it
    // away.
    static const struct cycle_operation by_phase[] = {{"Initial Mark", KIND_CYCLE, "CMS Initial Mark", 0},
                                                      {"Final Mark", KIND_CYCLE, "CMS Final Remark", 0},
                                                      {"", KIND_CYCLE, NULL, 0}};
    list_for_each (phase, &pause->cycle_phases)
        for (size_t i = 0; i < COUNT_OF(by_phase) && !phase->is_concurrent; i++)
            if (text_starts_with(phase->name ? phase->name : "", by_phase[i].prefix))
                return &by_phase[i];
    return NULL;
}

bool gc_pause_is_cycle_step(const char *operation)
{
    return cycle_operation_of(&(struct open_pause){0}, operation);
}

static int weight_of(const struct gc_run *run)
{
    return text_equals(run->kind, KIND_FULL) ? 2 : text_equals(run->kind, KIND_MIXED);
}

// The pause's own start, on the JVM's clock.
static int64_t origin_ticks(const struct gc *gc, const struct pause_event *event)
{
    int64_t ticks;
    return __builtin_sub_overflow((int64_t)event->header.time_ns, gc->clock_offset_ns.value, &ticks) ? 0
                                                                                                     : ticks;
}

static phase_list phases_of_runs(struct jvm *jvm, int64_t origin, struct arena *arena)
{
    const struct gc *gc = jvm->gc;
    const struct gc_run *tabled = NULL; // G1's table holds its latest young collection
    list_for_each (run, &gc->pause.runs)
        if (run->class->vtable == SYM_G1_NEW_TRACER && gc->g1_steps && gc->pause.g1.fields)
            tabled = run;
    phase_list all = {0};
    list_for_each (run, &gc->pause.runs) {
        phase_list phases = timer_phases_tree(&run->phases, false, origin, arena);
        if (run == tabled)
            phases = g1_table_phases(jvm, gc->g1_steps, &gc->pause.g1, &phases, origin, arena);
        list_for_each (phase, &phases)
            *list_append(arena, &all) = *phase;
    }
    return all;
}

// Serial can report the start of a young collection and then give it up; only those that ended count.
static bool describe_runs(struct jvm *jvm, struct pause *pause)
{
    struct gc *gc = jvm->gc;
    const struct gc_run *first = NULL, *last = NULL, *heaviest = NULL;
    list_for_each (run, &gc->pause.runs) {
        if (!run->ended)
            continue;
        first = first ? first : run;
        last = run;
        if (!heaviest || weight_of(run) > weight_of(heaviest))
            heaviest = run;
        optional promoted = heap_use_promoted(&run->before, &run->after);
        // After a failure, young objects stay where they are and count as old.
        if (text_equals(run->kind, KIND_YOUNG) && promoted.known &&
            !(gc->pause.flags & FLAG_PROMOTION_FAILURE))
            pause->promoted_bytes = known(add_saturating(pause->promoted_bytes.value, promoted.value));
    }
    if (!heaviest)
        return false;
    pause->kind = heaviest->kind;
    pause->gc.gc_id = heaviest->gc_id;
    pause->gc.cause = heaviest->cause;
    if (jvm->collector == COLLECTOR_CMS && text_equals(pause->kind, KIND_FULL))
        pause->compacting = known(heaviest->class->vtable != SYM_CMS_TRACER);
    heap_use_account(&gc->heap, &first->before, &last->after, pause);
    return true;
}

static void describe_cycle_step(const struct gc *gc, const struct cycle_operation *operation,
                                const struct open_cycle *cycle, struct pause *pause)
{
    // One that goes on to a full collection keeps its name, but has that one's phases.
    bool young = operation->flags & FLAG_DEGENERATED &&
                 timer_phases_mention(&gc->pause.cycle_phases, "(Young)") &&
                 !timer_phases_mention(&gc->pause.cycle_phases, "Phase 1: Mark");
    pause->kind = young ? KIND_YOUNG : operation->kind;
    const struct gc_run *run = cycle ? &cycle->run : &gc->aborted_run;
    pause->gc.cause = operation->cause ? operation->cause : run->cause;
    pause->gc.gc_id = run->gc_id;
    pause->gc.generation = cycle ? run->class->generation : NULL;
    pause->gc.heap_before_bytes = gc->pause.heap_before_bytes;
    pause->gc.heap_after_bytes = gc->pause.heap_after_bytes;
}

// The kernel splits a thread's time by what its clock ticks found, and calls it user time if none fell in it.
static void describe_cpu(const struct pause_event *event, struct pause *pause)
{
    int64_t all_ns = (int64_t)(event->runner_stopping.ns[ACTIVITY_RUNNING] +
                               event->runner.ns[ACTIVITY_RUNNING] + event->workers.ns[ACTIVITY_RUNNING]);
    double sampled_ns = (double)(event->sampled_user_ns + event->sampled_system_ns);
    pause->sys_ns =
        known(sampled_ns > 0 ? (int64_t)((double)all_ns * (double)event->sampled_system_ns / sampled_ns) : 0);
    pause->user_ns = known(MAX(all_ns - pause->sys_ns.value, 0));
}

static phase_list with_safepoint_phases(const phase_list *phases, const struct pause_event *event,
                                        struct arena *arena)
{
    int64_t cleanup_ns = (int64_t)event->cleanup_ns, leaving_ns = (int64_t)event->leaving_ns;
    phase_list all = {0};
    if (cleanup_ns > 0)
        *list_append(arena, &all) = (struct phase){
            .name = PHASE_CLEANUP, .ns = known(cleanup_ns), .offset_ns = known(event->ttsp_ns)};
    list_for_each (phase, phases)
        *list_append(arena, &all) = *phase;
    if (leaving_ns > 0 && leaving_ns <= event->total_ns)
        *list_append(arena, &all) = (struct phase){
            .name = PHASE_LEAVING, .ns = known(leaving_ns), .offset_ns = known(event->total_ns - leaving_ns)};
    return all;
}

// Returns the cycle that the pause is a step of.
static struct open_cycle *describe(struct jvm *jvm, const struct pause_event *event, struct record *record)
{
    struct gc *gc = jvm->gc;
    struct pause *pause = &record->pause;
    const struct cycle_operation *operation = cycle_operation_of(&gc->pause, pause->op);
    struct open_cycle *cycle = operation ? gc_cycle_of_pause(gc, event->requester_gc_id) : NULL;
    bool saw_start = event->header.pause_serial, complete = gc->pause.details == event->details;
    phase_list phases = {0};
    if (complete && describe_runs(jvm, pause)) {
        phases = phases_of_runs(jvm, origin_ticks(gc, event), &record->arena);
    } else if (operation) {
        describe_cycle_step(gc, operation, cycle, pause);
        gc->pause.flags |= operation->flags;
        phases = timer_phases_tree(&gc->pause.cycle_phases, false, origin_ticks(gc, event), &record->arena);
    } else if (complete && saw_start && gc->has_reports) {
        pause->kind = KIND_VM;
    } else {
        gc->heap.after_last = (struct heap_use){0};
    }
    phases = with_safepoint_phases(&phases, event, &record->arena);
    pause_set_phases(pause, &phases, &record->arena);
    for (size_t i = 0; i < COUNT_OF(flag_names); i++)
        if (gc->pause.flags & 1U << i)
            *list_append(&record->arena, &pause->flags) = flag_names[i];
    if (saw_start && jvm_config(jvm)->thread_offset)
        describe_cpu(event, pause);
    return cycle;
}

void gc_pause_on_end(struct jvm *jvm, const struct pause_event *event)
{
    struct gc *gc = jvm->gc;
    AUTO_RECORD struct record record =
        target_record(jvm->target, RECORD_PAUSE, (int64_t)event->header.time_ns);
    record.pause.total_ns = known(MAX(event->total_ns, 0));
    record.pause.ttsp_ns = (optional){event->ttsp_ns, event->ttsp_ns >= 0};
    record.pause.op = safepoint_operation_name(jvm, event->operation);
    struct open_cycle *cycle = describe(jvm, event, &record);
    requests_describe_pause(jvm, event, &record.pause, &record.arena);
    gc_cycle_count_pause(gc, cycle, event, !cycle && gc->pause.runs.count);
    if (cycle && jvm->collector == COLLECTOR_SHENANDOAH && !text_equals(record.pause.kind, KIND_CYCLE)) {
        cycle->is_one_pause = true;
        record.pause.gc.requester = cycle->requester;
    }
    target_send_explained(jvm->target, &event->header, &record);
    gc_pause_reset(&gc->pause, 0);
}

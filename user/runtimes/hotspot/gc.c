// Puts probes on the collector's reports, and sorts them between the pause and the cycles under way.
#include "runtimes/hotspot/gc.h"

#include "runtimes/hotspot/gc_state.h"

#define MAX_CAUSES 64
#define UNKNOWN_CAUSE "unknown GCCause"
// In G1YCType, and in the G1GCPauseType that replaced it.
#define YOUNG_TYPE_MIXED 3
#define PAUSE_TYPE_MIXED 6
#define MAX_PAUSE_TYPES 32

static const struct tracer_class tracer_classes[] = {
    {SYM_DEF_NEW_TRACER, KIND_YOUNG, NULL, NULL},
    {SYM_PAR_NEW_TRACER, KIND_YOUNG, NULL, NULL},
    {SYM_SCAVENGE_TRACER, KIND_YOUNG, NULL, NULL},
    {SYM_G1_NEW_TRACER, KIND_YOUNG, NULL, NULL},
    {SYM_SERIAL_OLD_TRACER, KIND_FULL, NULL, NULL},
    {SYM_PARALLEL_OLD_TRACER, KIND_FULL, NULL, NULL},
    {SYM_G1_FULL_TRACER, KIND_FULL, NULL, NULL},
    {SYM_G1_OLD_TRACER, KIND_CYCLE, "Concurrent Cycle", "old"},
    {SYM_CMS_TRACER, KIND_CYCLE, "ConcurrentMarkSweep", "old"},
    {SYM_SHENANDOAH_TRACER, KIND_CYCLE, "Concurrent GC", NULL},
    {SYM_Z_TRACER, KIND_CYCLE, "Garbage Collection", NULL},
    {SYM_X_TRACER, KIND_CYCLE, "Garbage Collection", NULL},
    {SYM_Z_MINOR_TRACER, KIND_CYCLE, "Minor Collection", "young"},
    {SYM_Z_MAJOR_TRACER, KIND_CYCLE, "Major Collection", "old"},
};

static const struct {
    enum hotspot_symbol thread_class, tracer_class;
} cycle_controllers[] = {
    {SYM_CMS_THREAD_CLASS, SYM_CMS_TRACER},
    {SYM_MARK_THREAD_CLASS, SYM_G1_OLD_TRACER},
    {SYM_G1_MARK_THREAD_CLASS, SYM_G1_OLD_TRACER},
    {SYM_SHENANDOAH_THREAD_CLASS, SYM_SHENANDOAH_TRACER},
    {SYM_SHENANDOAH_GEN_THREAD_CLASS, SYM_SHENANDOAH_TRACER},
    {SYM_Z_DRIVER_CLASS, SYM_Z_TRACER},
    {SYM_X_DRIVER_CLASS, SYM_X_TRACER},
    {SYM_Z_MINOR_DRIVER_CLASS, SYM_Z_MINOR_TRACER},
    {SYM_Z_MAJOR_DRIVER_CLASS, SYM_Z_MAJOR_TRACER},
};

const char *gc_cycles_controlled_by(const struct jvm *jvm, uint64_t thread_vtable)
{
    for (size_t i = 0; i < COUNT_OF(cycle_controllers); i++)
        for (size_t j = 0; j < COUNT_OF(tracer_classes); j++)
            if (tracer_classes[j].vtable == cycle_controllers[i].tracer_class &&
                hotspot_is_vtable(&jvm->symbols, cycle_controllers[i].thread_class, thread_vtable))
                return tracer_classes[j].cycle_name;
    return NULL;
}

#define FOR(collector) (1U << COLLECTOR_##collector)

// Each says one thing about a collection. It is needed if the collector has it, under either symbol.
static const struct {
    unsigned collectors;
    enum hotspot_probe probe;
    enum hotspot_symbol symbols[2];
    const char *feature;
} notes[] = {
    {FOR(SERIAL) | FOR(PARALLEL) | FOR(CMS),
     PROBE_PROMOTION_FAILED,
     {SYM_PROMOTION_FAILED, SYM_PROMOTION_FAILED_8},
     "promotion_failure"},
    {FOR(CMS) | FOR(G1),
     PROBE_CONCURRENT_MODE_FAILURE,
     {SYM_CONCURRENT_FAILURE, SYM_CONCURRENT_FAILURE},
     "outcome"},
    {FOR(G1), PROBE_EVACUATION_FAILED, {SYM_EVACUATION_FAILED, SYM_EVACUATION_FAILED}, "evacuation_failure"},
    {FOR(SHENANDOAH), PROBE_CYCLE_SUCCEEDED, {SYM_SHENANDOAH_SUCCESS, SYM_SHENANDOAH_SUCCESS}, "outcome"},
    {FOR(CMS) | FOR(SHENANDOAH) | FOR(ZGC),
     PROBE_TIMER_START,
     {SYM_TIMER_START, SYM_TIMER_START},
     "cycle_pause_phases"},
    // Every young pause starts a timer too. Only a cycle starts a concurrent phase.
    {FOR(G1), PROBE_TIMER_START, {SYM_CONCURRENT_PHASE_START, SYM_TIMER_START}, "cycle_pause_phases"},
};

// No table has the causes' names: they are in a switch.
static void read_causes(struct jvm *jvm)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(jvm->memory);
    uint64_t address;
    for (uint32_t cause = 0;
         cause < MAX_CAUSES &&
         arch_evaluate_lookup(&cache->memory, jvm_address(jvm, SYM_CAUSE_TO_STRING), cause, &address);
         cause++) {
        const char *text = jvm_literal(jvm, address);
        bool says_nothing = text_equals(text, UNKNOWN_CAUSE) || text_equals(text, "No GC");
        *list_append(&jvm->target->arena, &jvm->gc->causes) = says_nothing ? NULL : text;
    }
    if (!jvm->gc->causes.count)
        target_lacks(jvm->target, "cause", "the code with which this build names causes is not understood");
}

static bool add_report_probes(struct jvm *jvm)
{
    bool wide = jvm_has(jvm, SYM_GC_END_WIDE_TICKS);
    jvm_config(jvm)->ticks_bytes = wide ? 16 : 8;
    enum hotspot_symbol end = wide                                     ? SYM_GC_END_WIDE_TICKS
                              : jvm_has(jvm, SYM_GC_END_COUNTER_TICKS) ? SYM_GC_END_COUNTER_TICKS
                                                                       : SYM_GC_END_PLAIN_TICKS;
    return jvm_add_probe(jvm, PROBE_GC_END, end) && jvm_add_probe(jvm, PROBE_GC_START, SYM_GC_START);
}

// From JDK 27 a table names the types.
static bool add_pause_type_probe(struct jvm *jvm)
{
    size_t count = MIN(jvm->symbols.found[SYM_G1_PAUSE_NAMES].size / sizeof(uint64_t), MAX_PAUSE_TYPES);
    for (uint32_t type = 0; type < count; type++) {
        uint64_t name =
            memory_u64(jvm->memory, jvm_address(jvm, SYM_G1_PAUSE_NAMES) + type * sizeof(uint64_t));
        jvm->gc->mixed_type = type;
        if (text_equals(jvm_literal(jvm, name), "Mixed"))
            return jvm_add_probe(jvm, PROBE_G1_PAUSE_TYPE, SYM_G1_STATE_PAUSE);
    }
    jvm->gc->mixed_type = jvm_has(jvm, SYM_G1_PAUSE_TYPE) ? PAUSE_TYPE_MIXED : YOUNG_TYPE_MIXED;
    return jvm_add_probe(jvm, PROBE_G1_PAUSE_TYPE, SYM_G1_PAUSE_TYPE) ||
           jvm_add_probe(jvm, PROBE_G1_PAUSE_TYPE, SYM_G1_YOUNG_TYPE);
}

static void add_note_probes(struct jvm *jvm)
{
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if ((notes[i].collectors & 1U << jvm->collector) &&
            !jvm_add_probe(jvm, notes[i].probe, notes[i].symbols[0]) &&
            !jvm_add_probe(jvm, notes[i].probe, notes[i].symbols[1]))
            target_lacks(jvm->target, notes[i].feature,
                         "this build has no symbol for the collector's report of it");
    if (jvm->collector == COLLECTOR_G1 && !add_pause_type_probe(jvm))
        target_lacks(jvm->target, "mixed", "this build has no symbol for the collector's report of it");
    if (jvm->collector == COLLECTOR_SHENANDOAH)
        jvm_add_probe(jvm, PROBE_CYCLE_SUCCEEDED, SYM_SHENANDOAH_OLD_SUCCESS);
    bool has_cycles = jvm->collector == COLLECTOR_CMS || jvm->collector == COLLECTOR_G1;
    if (has_cycles && !jvm_has(jvm, SYM_CONCURRENT_PHASE_START) &&
        !(jvm->collector == COLLECTOR_CMS && jvm_add_probe(jvm, PROBE_CMS_PHASE_START, SYM_CMS_PHASE_START) &&
          jvm_add_probe(jvm, PROBE_CMS_PHASE_END, SYM_CMS_PHASE_END)))
        target_lacks(jvm->target, "cycle_phases",
                     "this collector times its concurrent phases only for its log");
}

void gc_prepare_without_reports(struct jvm *jvm)
{
    jvm->gc = allocate_zeroed(sizeof(*jvm->gc));
}

void gc_prepare(struct jvm *jvm)
{
    gc_prepare_without_reports(jvm);
    struct gc *gc = jvm->gc;
    struct hotspot_config *config = jvm_config(jvm);
    gc->has_reports = jvm->collector == COLLECTOR_EPSILON;
    if (gc->has_reports)
        return;
    gc->has_reports = jvm->collector && add_report_probes(jvm);
    if (!gc->has_reports) {
        target_lacks(jvm->target, "kind", "this build has no symbols for the collector's reports");
        return;
    }
    config->next_gc_id = jvm_address(jvm, SYM_NEXT_GC_ID);
    if (!config->next_gc_id)
        target_lacks(jvm->target, "gc_id", "this build has no symbol for its count of collections");
    // From JDK 9 each GC thread has the id of what it works on, right after a field that the tables describe.
    if (jvm_has(jvm, SYM_GC_ID_OF_THREAD) && layout_has(jvm->layout.processed_thread))
        config->thread_gc_id_offset = jvm->layout.processed_thread + sizeof(uint64_t);
    // ZGC's pauses have no phases, so its timer is copied only where a safepoint can hold several operations.
    if (jvm->collector != COLLECTOR_ZGC || !jvm_has(jvm, SYM_OPERATION_TYPE))
        config->concurrent_timer_vtable = jvm_address(jvm, SYM_CONCURRENT_TIMER) + VTABLE_HEADER_BYTES;
    read_causes(jvm);
    add_note_probes(jvm);
    timer_phases_prepare(jvm);
    heap_use_prepare(jvm, &gc->heap);
    if (jvm->collector == COLLECTOR_G1)
        gc->g1_steps = g1_times_prepare(jvm);
}

// A probe fires a little after the JVM read its clock, so the smallest difference is the best.
static void align_clocks(struct gc *gc, const struct gc_event *event)
{
    int64_t ticks = event->probe == PROBE_GC_START ? event->start_ticks : event->end_ticks;
    int64_t offset_ns = (int64_t)event->header.time_ns - MAX(ticks, 0);
    if (ticks > 0 && (!gc->clock_offset_ns.known || offset_ns < gc->clock_offset_ns.value))
        gc->clock_offset_ns = known(offset_ns);
}

static void note_timer(struct jvm *jvm, uint64_t timer)
{
    jvm->gc->latest_timer = timer;
    if (jvm->collector == COLLECTOR_G1) // its cycle has begun by now
        jvm->gc->cycles[0].timer = timer;
}

static void on_report(struct jvm *jvm, const struct gc_event *event)
{
    align_clocks(jvm->gc, event);
    const struct tracer_class *class = NULL;
    for (size_t i = 0; i < COUNT_OF(tracer_classes); i++)
        if (hotspot_is_vtable(&jvm->symbols, tracer_classes[i].vtable, event->vtable))
            class = &tracer_classes[i];
    struct open_pause *pause = &jvm->gc->pause;
    if (event->probe == PROBE_HEAP_USED && !(uint8_t)event->argument)
        pause->heap_after_bytes = heap_use_of(event).all;
    else if (event->probe == PROBE_HEAP_USED && !pause->heap_before_bytes.known)
        pause->heap_before_bytes = heap_use_of(event).all;
    else if (event->probe == PROBE_TIMER_START &&
             hotspot_is_vtable(&jvm->symbols, SYM_CONCURRENT_TIMER, event->vtable))
        note_timer(jvm, event->object);
    else if (!class)
        gc_cycle_on_note(jvm, event);
    else if (class->cycle_name)
        gc_cycle_on_report(jvm, class, event);
    else
        gc_pause_on_report(jvm, class, event);
}

void gc_decode(struct jvm *jvm, const struct event_header *event)
{
    struct gc *gc = jvm->gc;
    // A new serial before the last pause's own event means that that was lost.
    if (event->pause_serial && event->pause_serial != gc->pause.serial)
        gc_pause_reset(&gc->pause, event->pause_serial);
    gc->pause.details += event->pause_serial && event->type == EVENT_RUNTIME;
    const struct copy_event *copy = (const struct copy_event *)event;
    if (event->type == EVENT_PAUSE) {
        gc_pause_on_end(jvm, (const struct pause_event *)event);
        return;
    }
    switch (event->kind) {
    case EVENT_GC:
        on_report(jvm, (const struct gc_event *)event);
        break;
    case EVENT_TIMER_PHASES:
        arena_free(&gc->latest_phases_arena);
        gc->latest_phases = (timed_phase_list){0};
        timer_phases_decode(jvm, copy, &gc->latest_phases, &gc->latest_phases_arena);
        break;
    case EVENT_CYCLE_PAUSE_PHASES:
        timer_phases_decode(jvm, copy, &gc->pause.cycle_phases, &gc->pause.arena);
        break;
    default:
        g1_table_add(&gc->pause.g1, copy, &gc->pause.arena);
    }
}

void gc_flush(struct jvm *jvm)
{
    for (int i = 0; i < MAX_OPEN_CYCLES; i++)
        gc_cycle_close(jvm, &jvm->gc->cycles[i]);
}

void gc_release(struct jvm *jvm)
{
    if (!jvm->gc)
        return;
    arena_free(&jvm->gc->pause.arena);
    arena_free(&jvm->gc->latest_phases_arena);
    free(jvm->gc);
}

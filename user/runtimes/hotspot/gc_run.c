// Follows one collection through the collector's reports, whether it is a pause or a cycle.
#include "runtimes/hotspot/gc_state.h"

#define HEAP_AFTER_GC 1

static optional gc_id_of(const struct jvm *jvm, const struct gc_event *event)
{
    if (!jvm_has(jvm, SYM_NEXT_GC_ID))
        return (optional){0};
    if (event->thread_gc_id < event->next_gc_id)
        return known(event->thread_gc_id);
    // JDK 8 takes the id just after this report, and later ones just before.
    bool taken = jvm_has(jvm, SYM_GC_ID_OF_THREAD);
    if (event->probe != PROBE_GC_START || (taken && (!event->next_gc_id || jvm->generational_zgc)))
        return (optional){0};
    return known(event->next_gc_id - taken);
}

void gc_run_note(struct jvm *jvm, struct gc_run *run, const struct gc_event *event, struct arena *arena)
{
    struct gc *gc = jvm->gc;
    uint32_t argument = event->argument;
    if (event->probe == PROBE_GC_START) {
        run->saw_start = true;
        run->gc_id = gc_id_of(jvm, event);
        run->cause = argument < gc->causes.count ? gc->causes.items[argument] : NULL;
    } else if (event->probe == PROBE_HEAP_SUMMARY) {
        *(argument == HEAP_AFTER_GC ? &run->after : &run->before) = heap_use_of(event);
    } else if (event->probe == PROBE_GC_END) {
        run->ended = true;
        if (!run->saw_start)
            run->gc_id = gc_id_of(jvm, event);
        list_for_each (phase, &gc->latest_phases)
            *list_append(arena, &run->phases) = *phase;
        gc->latest_phases.count = 0;
    }
}

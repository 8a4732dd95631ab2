// How much of the heap is in use around collections.
#include "runtimes/hotspot/heap_use.h"

#include "runtimes/hotspot/threads.h"
#include "util/clock.h"

// In G1HeapSummary and PSHeapSummary.
#define G1_EDEN_OFFSET 40
#define G1_SURVIVOR_OFFSET 56
#define PARALLEL_EDEN_OFFSET 128
#define PARALLEL_SURVIVOR_OFFSET 152

// Walking the threads may take this small a part of the tracer's time.
#define SAMPLING_SHARE 1000

static void find_young_spaces(const struct jvm *jvm)
{
    const struct layout *layout = &jvm->layout;
    struct hotspot_config *config = jvm_config(jvm);
    uint64_t young =
        memory_u64(jvm->memory, memory_u64(jvm->memory, layout->heap) + layout->young_generation);
    if (!memory_u64(jvm->memory, young + layout->eden_space) || !layout_has(layout->from_space) ||
        !layout_has(layout->space_bottom) || !layout_has(layout->space_top)) {
        target_lacks(jvm->target, "allocated_bytes", "this build does not describe its young generation");
        return;
    }
    config->eden_space = young + layout->eden_space;
    config->survivor_space = young + layout->from_space;
    config->space_bottom_offset = layout->space_bottom;
    config->space_top_offset = layout->space_top;
}

// Shenandoah reports its heap after a pause only once the application is allocating again.
static void probe_inside_shenandoah_pauses(struct jvm *jvm)
{
    const struct layout *layout = &jvm->layout;
    uint64_t heap = memory_u64(jvm->memory, layout->heap);
    jvm_config(jvm)->heap_used =
        layout_has(layout->shenandoah_used) ? heap + layout->shenandoah_used
        : layout_has(layout->free_set_used)
            ? memory_u64(jvm->memory, heap + layout->shenandoah_free_set) + layout->free_set_used
            : memory_u64(jvm->memory, heap + layout->shenandoah_generation) + layout->generation_used;
    if (!memory_read(jvm->memory, jvm_config(jvm)->heap_used, &(uint64_t){0}, sizeof(uint64_t)) ||
        !jvm_add_probe(jvm, PROBE_HEAP_USED, SYM_SHENANDOAH_IN_FULL) ||
        !jvm_add_probe(jvm, PROBE_HEAP_USED, SYM_SHENANDOAH_IN_DEGENERATED))
        target_lacks(jvm->target, "pause_heap_bytes", "this build's count of the heap in use was not found");
}

void heap_use_prepare(struct jvm *jvm, struct heap_history *history)
{
    struct hotspot_config *config = jvm_config(jvm);
    if (!jvm_add_probe(jvm, PROBE_HEAP_SUMMARY, SYM_HEAP_SUMMARY))
        target_lacks(jvm->target, "heap_bytes", "this build has no symbol for the collector's heap summary");
    if (jvm->collector == COLLECTOR_G1 || jvm->collector == COLLECTOR_PARALLEL) {
        // G1's summary gained its spaces in JDK 9, and in later updates of 8.
        bool g1 = jvm->collector == COLLECTOR_G1, has_spaces = !g1 || jvm_has(jvm, SYM_G1_SUMMARY);
        config->summary_eden_offset = has_spaces ? (g1 ? G1_EDEN_OFFSET : PARALLEL_EDEN_OFFSET) : 0;
        config->summary_survivor_offset =
            has_spaces ? (g1 ? G1_SURVIVOR_OFFSET : PARALLEL_SURVIVOR_OFFSET) : 0;
        history->counts_humongous = g1 && jvm_add_probe(jvm, PROBE_G1_HUMONGOUS, SYM_G1_HUMONGOUS);
        if (!has_spaces)
            target_lacks(jvm->target, "allocated_bytes",
                         "this build's heap summary has no eden or survivors");
    } else if (jvm->collector == COLLECTOR_SERIAL || jvm->collector == COLLECTOR_CMS) {
        find_young_spaces(jvm);
    } else if (layout_has(jvm->layout.thread_allocated_bytes)) {
        history->thread_allocated_bytes = threads_allocated_bytes(jvm);
    } else {
        target_lacks(jvm->target, "allocated_bytes",
                     "this build does not describe what its threads allocate");
    }
    if (jvm->collector == COLLECTOR_SHENANDOAH)
        probe_inside_shenandoah_pauses(jvm);
    if (jvm->generational_zgc ||
        hotspot_is_vtable(&jvm->symbols, SYM_SHENANDOAH_GEN_HEAP, jvm_heap_vtable(jvm)))
        target_lacks(jvm->target, "promoted_bytes", "this collector does not report its generations' sizes");
}

static optional size_of(uint64_t bytes)
{
    return bytes < UINT64_C(1) << 56 ? known((int64_t)bytes) : (optional){0};
}

struct heap_use heap_use_of(const struct gc_event *summary)
{
    return (struct heap_use){size_of(summary->heap_bytes), size_of(summary->eden_bytes),
                             size_of(summary->survivor_bytes), size_of(summary->humongous_bytes)};
}

static optional old_bytes(const struct heap_use *use)
{
    return (optional){use->all.value - use->eden.value - use->survivor.value,
                      use->all.known && use->eden.known && use->survivor.known};
}

// A generation that shrank hides how much went into it.
static optional growth(optional from, optional to)
{
    return from.known && to.known && to.value >= from.value ? known(to.value - from.value) : (optional){0};
}

void heap_use_account(struct heap_history *history, const struct heap_use *before,
                      const struct heap_use *after, struct pause *pause)
{
    pause->gc.heap_before_bytes = before->all;
    pause->gc.heap_after_bytes = after->all;
    pause->eden_before_bytes = before->eden;
    pause->eden_after_bytes = after->eden;
    pause->survivor_before_bytes = before->survivor;
    pause->survivor_after_bytes = after->survivor;
    pause->gc.allocated_bytes = growth(history->after_last.eden, before->eden);
    // The old generation's growth would count a humongous object's regions whole, and miss what a cycle
    // freed.
    if (history->counts_humongous)
        pause->allocated_old_bytes =
            growth(history->after_last.humongous_allocated, before->humongous_allocated);
    else if (!history->old_was_swept)
        pause->allocated_old_bytes = growth(old_bytes(&history->after_last), old_bytes(before));
    history->after_last = *after;
    history->old_was_swept = false;
}

optional heap_use_promoted(const struct heap_use *before, const struct heap_use *after)
{
    return growth(old_bytes(before), old_bytes(after));
}

void heap_use_sample_allocated(const struct jvm *jvm, struct heap_history *history, struct cycle *cycle)
{
    int64_t began_ns = clock_now_ns();
    if (!layout_has(jvm->layout.thread_allocated_bytes) ||
        began_ns < allowance_next_ns(&history->sampling, SAMPLING_SHARE))
        return;
    int64_t began_cpu_ns = clock_thread_cpu_ns();
    optional total = threads_allocated_bytes(jvm);
    cycle->gc.allocated_bytes = growth(history->thread_allocated_bytes, total);
    // Older builds forget what a thread allocated when it exits.
    if (cycle->gc.allocated_bytes.known && !jvm_has(jvm, SYM_EXITED_ALLOCATED_BYTES))
        cycle->allocated_is_lower_bound = known(true);
    allowance_pay(&history->sampling, SAMPLING_SHARE, began_cpu_ns, began_ns);
    if (total.known)
        history->thread_allocated_bytes = total;
}

// What a JVM is in the middle of.
#include "runtimes/hotspot/progress.h"

#include "kernel/process_state.h"
#include "runtimes/hotspot/gc.h"
#include "runtimes/hotspot/gc_state.h"
#include "runtimes/hotspot/safepoint.h"
#include "runtimes/hotspot/threads.h"
#include "util/clock.h"

#define SYNCHRONIZING 1
#define LONG_STOPPED_NS (100 * NS_PER_MS)
// A collection's timer is a neighbour of its tracer, on the stack or among the statics.
#define TIMER_SEARCH_BYTES 1024

static uint32_t safepoint_state(const struct jvm *jvm)
{
    return memory_u32(jvm->memory, jvm_address(jvm, SYM_SAFEPOINT_STATE));
}

// Before JDK 13 the state is reset before the last log line, and the threads are let go after it.
static bool holds_threads_lock(const struct jvm *jvm)
{
    uint64_t lock =
        jvm_has(jvm, SYM_END_TIME) ? 0 : memory_u64(jvm->memory, jvm_address(jvm, SYM_THREADS_LOCK));
    uint64_t words[4] = {0}, vm_thread = memory_u64(jvm->memory, jvm_address(jvm, SYM_VM_THREAD));
    memory_read(jvm->memory, lock, words, sizeof(words));
    return vm_thread && (words[1] == vm_thread || words[2] == vm_thread);
}

static uint32_t gc_id_of_thread(const struct jvm *jvm, uint64_t thread)
{
    uint32_t id = GC_ID_UNKNOWN;
    if (jvm_config(jvm)->thread_gc_id_offset)
        memory_read(jvm->memory, thread + jvm_config(jvm)->thread_gc_id_offset, &id, sizeof(id));
    return id;
}

// The thread that controls a cycle has its id for as long as it lasts.
void hotspot_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                        int64_t attached_ns)
{
    struct jvm *jvm = target->runtime_state;
    struct early_work *early = &jvm->gc->early;
    early->attached_ns = attached_ns;
    if (jvm->collector == COLLECTOR_ZGC && target->threads)
        threads_remember_names(jvm, threads, count);
    early->has_pause = !process_state_pause(target->state).any_has_begun &&
                       (safepoint_state(jvm) || holds_threads_lock(jvm));
    for (size_t i = 0; i < count && jvm_config(jvm)->thread_gc_id_offset; i++) {
        uint64_t thread = threads_at(jvm, threads[i].registers.thread_pointer),
                 vtable = memory_u64(jvm->memory, thread);
        const char *name = gc_cycles_controlled_by(jvm, vtable);
        if (!name)
            continue;
        int place = hotspot_is_vtable(&jvm->symbols, SYM_Z_MAJOR_DRIVER_CLASS, vtable);
        early->cycles[place].name = name;
        early->cycles[place].gc_id = gc_id_of_thread(jvm, thread);
        early->cycles[place].thread = early->cycles[place].gc_id == GC_ID_UNKNOWN ? 0 : thread;
    }
}

static uint64_t current_operation(const struct jvm *jvm)
{
    const struct hotspot_config *config = jvm_config(jvm);
    if (!jvm->gc->early.has_pause)
        return process_state_pause(jvm->target->state).operation;
    if (config->operation_type)
        return memory_u32(jvm->memory, config->operation_type);
    uint64_t object = memory_u64(jvm->memory, config->operation_object);
    // The operation is forgotten before the pause ends, so its absence proves nothing.
    return object ? memory_u64(jvm->memory,
                               memory_u64(jvm->memory, object) + config->operation_type_method_offset)
                  : OPERATION_UNKNOWN;
}

static const char *phase_of_pause(struct jvm *jvm)
{
    const struct open_pause *pause = &jvm->gc->pause;
    const char *phase =
        timer_phases_current(jvm, memory_u64(jvm->memory, jvm_address(jvm, SYM_MARK_SWEEP_TIMER) +
                                                              jvm_address(jvm, SYM_SERIAL_FULL_TIMER)));
    if (!phase)
        phase = timer_phases_current(jvm, jvm_address(jvm, SYM_PARALLEL_FULL_TIMER));
    if (phase || !pause->runs.count)
        return phase;
    uint64_t words[2 * TIMER_SEARCH_BYTES / sizeof(uint64_t)] = {0};
    uint64_t start = pause->runs.items[pause->runs.count - 1].tracer - TIMER_SEARCH_BYTES;
    memory_read(jvm->memory, start, words, sizeof(words));
    for (size_t i = 0; i < COUNT_OF(words) && !phase; i++)
        if (hotspot_is_vtable(&jvm->symbols, SYM_PAUSE_TIMER, words[i]))
            phase = timer_phases_current(jvm, start + i * sizeof(uint64_t));
    return phase;
}

static void describe_pause(struct jvm *jvm, struct progress *progress)
{
    const struct gc *gc = jvm->gc;
    const char *operation = progress->pause.operation = safepoint_operation_name(jvm, current_operation(jvm));
    bool is_step = gc_pause_is_cycle_step(operation);
    progress->pause.phase = progress->is_stopping ? "Time to safepoint"
                            : is_step             ? timer_phases_current(jvm, gc->cycles[0].timer)
                                                  : phase_of_pause(jvm);
    // A collection that began before the attach made no report, but its operation's name says what it is.
    bool named_for_gc =
        operation && (strstr(operation, "Collect") || strstr(operation, "GC")) && !strstr(operation, "Heap");
    progress->pause_is_collection = is_step || gc->pause.runs.count || named_for_gc;
    progress->pause_is_known = operation;
    const struct gc_run *run = gc->pause.runs.count ? &gc->pause.runs.items[gc->pause.runs.count - 1] : NULL;
    if (run) {
        progress->pause_kind = run->kind;
        progress->pause_gc = (struct collection){.gc_id = run->gc_id, .cause = run->cause};
    } else if (is_step) {
        // Shenandoah's full and degenerated collections are among these.
        progress->pause_kind = text_ends_with(operation, "GC") ? KIND_FULL : KIND_CYCLE;
    } else if (operation && !progress->pause_is_collection && !strstr(operation, "Alloc")) {
        progress->pause_kind = KIND_VM;
    }
}

static struct activity_under_way cycle_under_way(struct jvm *jvm, int place, bool in_detail)
{
    const struct open_cycle *cycle = &jvm->gc->cycles[place];
    struct early_work *early = &jvm->gc->early;
    if (cycle->run.tracer && cycle->run.saw_start && !cycle->is_one_pause) {
        const char *cms_phase =
            cycle->run.phases.count ? cycle->run.phases.items[cycle->run.phases.count - 1].name : NULL;
        return (struct activity_under_way){cycle->began_ns, false, cycle->run.class->cycle_name,
                                           cms_phase || !in_detail ? cms_phase
                                                                   : timer_phases_current(jvm, cycle->timer)};
    }
    if (early->cycles[place].thread &&
        gc_id_of_thread(jvm, early->cycles[place].thread) != early->cycles[place].gc_id)
        early->cycles[place].thread = 0;
    return (struct activity_under_way){.began_ns = early->cycles[place].thread ? early->attached_ns : 0,
                                       .is_lower_bound = true,
                                       .operation =
                                           early->cycles[place].thread ? early->cycles[place].name : NULL};
}

// From JDK 13 the last log line comes after the pause, and can block. Only a context switch tells the kernel
// side so, and --light may not have seen it.
static void release_if_over(const struct jvm *jvm)
{
    struct pause_status pause = process_state_pause(jvm->target->state);
    int64_t now_ns = clock_now_ns();
    if (pause.began_ns && pause.synchronized_ns && now_ns - pause.synchronized_ns > LONG_STOPPED_NS &&
        jvm_config(jvm)->end_time && memory_u64(jvm->memory, jvm_config(jvm)->end_time))
        process_state_release_pause(jvm->target->state, pause.opened_ns, now_ns);
}

struct progress hotspot_progress(struct target *target, struct arena *arena)
{
    struct jvm *jvm = target->runtime_state;
    struct early_work *early = &jvm->gc->early;
    release_if_over(jvm);
    struct pause_status pause = process_state_pause(target->state);
    struct progress progress = {.pause.began_ns = pause.began_ns};
    progress.is_stopping = progress.pause.began_ns && !pause.synchronized_ns;
    early->has_pause =
        early->has_pause && !pause.any_has_begun && (safepoint_state(jvm) || holds_threads_lock(jvm));
    if (early->has_pause) {
        progress.pause = (struct activity_under_way){.began_ns = early->attached_ns, .is_lower_bound = true};
        progress.is_stopping = safepoint_state(jvm) == SYNCHRONIZING;
    }
    if (arena && progress.pause.began_ns)
        describe_pause(jvm, &progress);
    for (int place = 0; place < MAX_OPEN_CYCLES; place++)
        progress.cycles[place] = cycle_under_way(jvm, place, arena);
    return progress;
}

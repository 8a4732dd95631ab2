// Examines a JVM once it has started, and hands its events to the file that knows them.
#include "runtimes/hotspot/advice.h"
#include "runtimes/hotspot/alloc_stall.h"
#include "runtimes/hotspot/assumptions.h"
#include "runtimes/hotspot/gc.h"
#include "runtimes/hotspot/gc_locker.h"
#include "runtimes/hotspot/handshakes.h"
#include "runtimes/hotspot/identity.h"
#include "runtimes/hotspot/java_frames.h"
#include "runtimes/hotspot/java_locks.h"
#include "runtimes/hotspot/lock_frames.h"
#include "runtimes/hotspot/lock_owners.h"
#include "runtimes/hotspot/loggers.h"
#include "runtimes/hotspot/progress.h"
#include "runtimes/hotspot/requests.h"
#include "runtimes/hotspot/safepoint.h"
#include "runtimes/hotspot/stripped.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/virtual_threads.h"

#define MAX_FAILED_STARTS 250
#define DEBUG_ADVICE "install this JDK's debug package (such as openjdk-17-dbg)"

#define GENERATIONAL (PAUSES_YOUNG | PAUSES_FULL | PAUSES_VM)

static const struct collector_traits collectors[] = {
    [COLLECTOR_SERIAL] = {"Serial", GENERATIONAL, false, {"promotion_failure"}},
    [COLLECTOR_PARALLEL] = {"Parallel", GENERATIONAL, false, {"promotion_failure"}},
    [COLLECTOR_CMS] = {"CMS",
                       GENERATIONAL | PAUSES_CYCLE,
                       false,
                       {"promotion_failure", "concurrent_mode_failure"}},
    [COLLECTOR_G1] = {"G1", GENERATIONAL | PAUSES_MIXED | PAUSES_CYCLE, false, {"evacuation_failure"}},
    [COLLECTOR_SHENANDOAH] = {"Shenandoah", PAUSES_FULL | PAUSES_CYCLE | PAUSES_VM, true, {"degenerated"}},
    [COLLECTOR_ZGC] = {"ZGC", PAUSES_CYCLE | PAUSES_VM, true, {NULL}},
    [COLLECTOR_EPSILON] = {"Epsilon", PAUSES_VM, false, {NULL}},
};

static const struct {
    enum hotspot_symbol vtable;
    enum collector collector;
} heap_classes[] = {
    {SYM_GENERATIONAL_HEAP, COLLECTOR_SERIAL},
    {SYM_SERIAL_HEAP, COLLECTOR_SERIAL},
    {SYM_PARALLEL_HEAP, COLLECTOR_PARALLEL},
    {SYM_CMS_HEAP, COLLECTOR_CMS},
    {SYM_G1_HEAP, COLLECTOR_G1},
    {SYM_SHENANDOAH_HEAP, COLLECTOR_SHENANDOAH},
    {SYM_SHENANDOAH_GEN_HEAP, COLLECTOR_SHENANDOAH},
    {SYM_Z_HEAP, COLLECTOR_ZGC},
    {SYM_X_HEAP, COLLECTOR_ZGC},
    {SYM_EPSILON_HEAP, COLLECTOR_EPSILON},
};

// An upgrade renames the old file or adds a suffix to it.
static enum runtime_match match(const char *path)
{
    return text_starts_with(basename(path), "libjvm.so") ? MATCH_LIBRARY : MATCH_NONE;
}

static enum collector find_collector(const struct jvm *jvm)
{
    if (jvm->symbols.stripped)
        return stripped_find_collector(jvm);
    // On JDK 8, CMS and Serial share a class.
    if (memory_u8(jvm->memory, jvm_address(jvm, SYM_USE_CMS)))
        return COLLECTOR_CMS;
    uint64_t vtable = jvm_heap_vtable(jvm);
    for (size_t i = 0; i < COUNT_OF(heap_classes); i++)
        if (hotspot_is_vtable(&jvm->symbols, heap_classes[i].vtable, vtable))
            return heap_classes[i].collector;
    return COLLECTOR_UNKNOWN;
}

static const char *static_text(const struct jvm *jvm, uint64_t variable, struct arena *arena)
{
    return memory_text(jvm->memory, memory_u64(jvm->memory, variable), MEMORY_MAX_TEXT_BYTES, arena);
}

static void identify(struct jvm *jvm)
{
    AUTO_ARENA struct arena scratch = {0};
    struct target *target = jvm->target;
    size_t size = 0;
    const char *arguments = process_read_file(&target->process, "cmdline", 1 << 18, &size, &scratch);
    const char *command = static_text(jvm, jvm->layout.java_command, &scratch);
    const char *name = hotspot_name(command, arguments ? arguments : "", size, &target->arena);
    if (name)
        target->name = name;
    target->facts.runtime_version =
        hotspot_version(static_text(jvm, jvm->layout.vm_info, &scratch), &target->arena);
    jvm->collector = find_collector(jvm);
    jvm->generational_zgc = hotspot_is_vtable(&jvm->symbols, SYM_Z_HEAP, jvm_heap_vtable(jvm)) &&
                            jvm_has(jvm, SYM_Z_MINOR_TRACER);
    target->facts.collector = collectors[jvm->collector].name;
    target->facts.traits = jvm->collector ? &collectors[jvm->collector] : NULL;
}

// The VM thread starts after the heap is made, and there is no safepoint without it. A child between fork and
// exec has both in its memory, but only one thread.
static bool has_started(struct jvm *jvm)
{
    bool vm_thread_exists = memory_u64(jvm->memory, jvm_address(jvm, SYM_VM_THREAD));
    if (!jvm_heap_vtable(jvm) || (jvm_has(jvm, SYM_VM_THREAD) && !vm_thread_exists) ||
        process_status_number(&jvm->target->process, "Threads") < 2)
        return false;
    return !vm_thread_exists || threads_find_pointer(jvm) || ++jvm->failed_starts > MAX_FAILED_STARTS;
}

static enum readiness await_start(struct jvm *jvm)
{
    struct target *target = jvm->target;
    // The tables are incomplete until the library's initialisers have run, which they have once there is a
    // heap.
    if (!jvm->layout.heap || !layout_has(jvm->layout.heap)) {
        layout_read(&jvm->layout, jvm->memory, &jvm->symbols);
        jvm->failed_starts += !jvm->layout.heap || !layout_has(jvm->layout.heap);
    }
    if (!jvm->layout_is_final && jvm_heap_vtable(jvm)) {
        layout_read(&jvm->layout, jvm->memory, &jvm->symbols);
        jvm->layout_is_final = true;
    }
    if (jvm->layout_is_final && has_started(jvm))
        return READY;
    if (!jvm_has(jvm, SYM_FIELDS) || jvm->failed_starts > MAX_FAILED_STARTS)
        return target_skip(target, "%s is damaged or is not HotSpot; use an OpenJDK build with HotSpot",
                           target->mapping.path);
    target_skip(target, "it has loaded libjvm but not started a VM; it will be traced when it does");
    return NOT_YET;
}

static void prepare_stripped(struct jvm *jvm)
{
    static const char *const features[] = {"op",          "kind",    "phases",     "cycle",
                                           "alloc_stall", "threads", "java_locks", "vm_locks"};
    // Without names, a wait for work looks the same as a wait for a lock.
    static const struct primitive primitives[] = {{"libjvm.so", PRIMITIVE_IDLE}, {NULL, PRIMITIVE_PASSES_ON}};
    static const struct lock_frames frames = {.native = primitives, .helper_threads = hotspot_helper_threads};
    struct target *target = jvm->target;
    for (size_t i = 0; i < COUNT_OF(features); i++)
        target_lacks(target, features[i], "libjvm is stripped; " DEBUG_ADVICE);
    target_know_roles_by_name(target, "GC Thread", "ZWorker#");
    target->lock_frames = &frames;
    gc_prepare_without_reports(jvm);
}

static const struct runtime_threads thread_functions = {
    .role = threads_role_of,
    .holds_pause_up = threads_holds_pause_up,
    .sleeper_state = java_locks_sleeper_state,
    .wait_mark = java_locks_wait_mark,
    .complete_capture = threads_complete_capture,
    .name = threads_name,
};

static const struct runtime_stacks stack_functions = {
    .walk = java_frames_walk,
    .is_in_loop = java_frames_is_in_loop,
    .callees = java_frames_callees,
    .mark_logging = loggers_mark,
    .waits_for_memory = alloc_stall_is_on,
    .explain_lateness = advice_on_late_thread,
};

static const struct runtime_locks lock_functions = {
    .lock_class = java_locks_class,
    .find_owner = lock_owners_find,
};

static void prepare_in_full(struct jvm *jvm)
{
    safepoint_prepare(jvm);
    objects_prepare(&jvm->objects, jvm->memory, &jvm->layout, &jvm->symbols, jvm->generational_zgc);
    if (jvm->collector == COLLECTOR_ZGC)
        jvm->objects.forwarding =
            forwarding_find(jvm->memory, &jvm->layout, &jvm->symbols, jvm->generational_zgc);
    jvm->target->threads = &thread_functions;
    jvm->target->stacks = &stack_functions;
    jvm->target->locks = &lock_functions;
    jvm->target->lock_frames = &hotspot_lock_frames;
    threads_prepare(jvm);
    if (assumptions_check(jvm))
        java_locks_prepare(jvm);
    virtual_threads_prepare(jvm);
    gc_prepare(jvm);
    alloc_stall_prepare(jvm);
    if (!jvm_config(jvm)->thread_offset) {
        target_lacks(jvm->target, "requester", "its threads cannot be read");
        return;
    }
    requests_prepare(jvm);
    handshakes_prepare(jvm);
    gc_locker_prepare(jvm);
}

static enum readiness prepare(struct jvm *jvm)
{
    struct target *target = jvm->target;
    bool stripped = jvm->symbols.stripped;
    identify(jvm);
    if (!safepoint_add_probes(jvm))
        return target_skip(
            target, "%s %s", target->mapping.path,
            stripped ? "is stripped of its symbols, and its safepoint functions were not found; " DEBUG_ADVICE
                     : "has no safepoint functions that are safe to probe; use another build of the JDK");
    if (!target->facts.collector)
        target_lacks(target, "collector",
                     stripped ? "no flag names it"
                              : "its heap is of a class that this version does not know");
    advice_prepare(jvm);
    if (stripped)
        prepare_stripped(jvm);
    else
        prepare_in_full(jvm);
    return READY;
}

static enum readiness examine(struct target *target)
{
    struct jvm *jvm = target->runtime_state;
    if (!jvm) {
        target->runtime_state = jvm = allocate_zeroed(sizeof(*jvm));
        jvm->target = target;
        jvm->memory = &target->process.memory;
        hotspot_symbols_load(&jvm->symbols, target);
    }
    enum readiness readiness = await_start(jvm);
    return readiness == READY ? prepare(jvm) : readiness;
}

static void decode_own(struct jvm *jvm, const struct event_header *event)
{
    const struct caller_event *caller = (const struct caller_event *)event;
    switch (event->kind) {
    case EVENT_OPERATION_REQUEST:
        requests_note_operation(jvm, caller);
        break;
    case EVENT_CYCLE_REQUEST:
        requests_note_cycle(jvm, caller);
        break;
    case EVENT_HANDSHAKE_REQUEST:
        handshakes_note_request(jvm, caller);
        break;
    case EVENT_HANDSHAKE:
        handshakes_add(jvm, (const struct handshake_event *)event);
        break;
    case EVENT_HANDSHAKE_IS_SLOW:
        handshakes_look(jvm, (int64_t)event->time_ns);
        break;
    case EVENT_LOCKER_LEFT:
        gc_locker_note_leaver(jvm, caller);
        break;
    case EVENT_LOCKER_IS_SLOW:
        gc_locker_note_waiter(jvm);
        break;
    default:
        gc_decode(jvm, event);
    }
}

static void decode(struct target *target, const struct event_header *event)
{
    struct jvm *jvm = target->runtime_state;
    handshakes_flush(jvm, (int64_t)event->time_ns);
    if (event->type == EVENT_ALLOC_STALL)
        alloc_stall_decode(jvm, (const struct alloc_stall_event *)event);
    else if (event->type == EVENT_RUNTIME)
        decode_own(jvm, event);
    else
        gc_decode(jvm, event);
}

static int64_t poll_jvm(struct target *target, int64_t now_ns)
{
    int64_t handshakes_ns = handshakes_flush(target->runtime_state, now_ns);
    int64_t locker_ns = gc_locker_poll(target->runtime_state, now_ns);
    return MIN(handshakes_ns, locker_ns);
}

static void flush(struct target *target)
{
    gc_flush(target->runtime_state);
    handshakes_flush(target->runtime_state, INT64_MAX);
}

static void release(struct target *target)
{
    struct jvm *jvm = target->runtime_state;
    if (!jvm)
        return;
    gc_release(jvm);
    requests_release(jvm);
    handshakes_release(jvm);
    gc_locker_release(jvm);
    threads_release(jvm);
    free(jvm->fields);
    string_cache_free(&jvm->strings);
    free(jvm);
}

const struct runtime hotspot_runtime = {
    .name = "jvm",
    .bpf_program = "hotspot_probe",
    .match = match,
    .examine = examine,
    .decode = decode,
    .note_start = hotspot_note_start,
    .progress = hotspot_progress,
    .review_stall = gc_locker_review_stall,
    .poll = poll_jvm,
    .flush = flush,
    .release = release,
    .cure_for_file = advice_on_mapped_file,
};

// Keeps the threads that have asked for something until the pause or the cycle that they asked for comes.
#include "runtimes/hotspot/requests.h"

#include "model/threads.h"
#include "runtimes/hotspot/gc_state.h"

#define MAX_WAITING 16
#define WORD_BYTES 8
#define CAUSE_CLASS_SPACE "Metadata GC Threshold"
// A collector with no humongous objects is held to this part of its heap, which no TLAB reaches.
#define LARGE_PART_OF_HEAP 32
#define LEAST_LARGE_BYTES (INT64_C(1) << 20)
#define JDK_8_OPERATION_WORDS_OFFSET 80
// Some requests bring no cycle, and must not be taken for those of a later one.
#define LONGEST_WAIT_FOR_CYCLE_NS (60 * NS_PER_S)

// These are the starts of names. Other causes and operations befall whichever thread is running.
static const char *const asked_causes[] = {
    "System.gc()", "Diagnostic Command", "JvmtiEnv", "Heap Inspection", "Heap Dump",
    "Metadata GC", "Last ditch",         "WhiteBox", "G1 Humongous",    NULL};
static const char *const allocation_causes[] = {"G1 Humongous", "G1 Compaction", "Allocation Failure",
                                                "Ergonomics", NULL};
static const char *const asked_operations[] = {"Thread",
                                               "Print",
                                               "Get",
                                               "FindDeadlocks",
                                               "Heap",
                                               "GC_HeapInspection",
                                               "Redefine",
                                               "RevokeBias",
                                               "BulkRevokeBias",
                                               "ClassLoader",
                                               "Dump",
                                               "CollectForMetadata",
                                               NULL};

struct requests {
    struct caller_event *waiting[MAX_WAITING];
    // The latest that may start a cycle.
    struct {
        const char *cause;
        struct thread *thread;
        int64_t time_ns;
        struct arena arena;
    } for_cycle;
};

static bool is_among(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static void prepare_allocations(struct jvm *jvm)
{
    struct hotspot_config *config = jvm_config(jvm);
    enum hotspot_symbol one = SYM_GEN_ALLOCATION, other = SYM_SERIAL_ALLOCATION;
    if (jvm->collector == COLLECTOR_G1) {
        one = SYM_G1_ALLOCATION;
        other = SYM_G1_ALLOCATION_8;
    } else if (jvm->collector == COLLECTOR_PARALLEL) {
        one = SYM_PARALLEL_ALLOCATION;
        other = SYM_PARALLEL_ALLOCATION_21;
    }
    config->allocation_operations[0] = jvm_vtable(jvm, one);
    config->allocation_operations[1] = jvm_vtable(jvm, other);
    config->allocators[0] = jvm_vtable(jvm, SYM_OBJECT_ALLOCATOR);
    config->allocators[1] = jvm_vtable(jvm, SYM_ARRAY_ALLOCATOR);
    optional limit = jvm->target->facts.heap_limit_bytes;
    int64_t large_bytes = jvm->region_bytes ? jvm->region_bytes / 2
                          : limit.known     ? MAX(limit.value / LARGE_PART_OF_HEAP, LEAST_LARGE_BYTES)
                                            : INT64_MAX;
    config->large_words = large_bytes / WORD_BYTES;
    // JDK 8 has the size in the operation instead, unless that only starts G1's marking.
    if (!jvm_has(jvm, SYM_G1_ALLOCATION_8))
        return;
    config->operation_words_offset = JDK_8_OPERATION_WORDS_OFFSET;
    if (jvm->collector == COLLECTOR_G1)
        jvm_add_probe(jvm, PROBE_HUMONGOUS_REQUEST, SYM_G1_HUMONGOUS_REQUEST_8);
}

// These collectors' own threads ask for their pauses.
static bool add_cycle_probes(struct jvm *jvm)
{
    if (jvm->collector == COLLECTOR_SHENANDOAH)
        return jvm_add_probe(jvm, PROBE_CYCLE_REQUEST, SYM_SHENANDOAH_COLLECT) &&
               jvm_add_probe(jvm, PROBE_CLASS_SPACE_REQUEST, SYM_SHENANDOAH_CLASS_SPACE);
    bool is_x = hotspot_is_vtable(&jvm->symbols, SYM_X_HEAP, jvm_heap_vtable(jvm));
    return jvm->collector != COLLECTOR_ZGC ||
           (jvm_add_probe(jvm, PROBE_CYCLE_REQUEST, is_x ? SYM_X_COLLECT : SYM_Z_COLLECT) &&
            jvm_add_probe(jvm, PROBE_CLASS_SPACE_REQUEST, is_x ? SYM_X_CLASS_SPACE : SYM_Z_CLASS_SPACE));
}

void requests_prepare(struct jvm *jvm)
{
    jvm->requests = allocate_zeroed(sizeof(*jvm->requests));
    prepare_allocations(jvm);
    if (!jvm_add_probe(jvm, PROBE_OPERATION_REQUEST, SYM_EXECUTE_OPERATION) || !add_cycle_probes(jvm))
        target_lacks(jvm->target, "requester",
                     "this build has no symbols for the requests that threads make");
}

void requests_release(struct jvm *jvm)
{
    if (!jvm->requests)
        return;
    for (int i = 0; i < MAX_WAITING; i++)
        free(jvm->requests->waiting[i]);
    arena_free(&jvm->requests->for_cycle.arena);
    free(jvm->requests);
}

static uint64_t age_rank(const struct caller_event *caller)
{
    return caller ? caller->header.time_ns : 0;
}

// A thread waits for one operation at a time.
void requests_note_operation(struct jvm *jvm, const struct caller_event *caller)
{
    struct caller_event **waiting = jvm->requests->waiting, **place = waiting;
    for (int i = 0; i < MAX_WAITING; i++) {
        if (waiting[i] && waiting[i]->capture.thread.tid == caller->capture.thread.tid) {
            place = &waiting[i];
            break;
        }
        place = age_rank(waiting[i]) < age_rank(*place) ? &waiting[i] : place;
    }
    caller_keep(place, caller);
}

static void keep_for_cycle(struct jvm *jvm, const char *cause, const struct caller_event *caller)
{
    struct requests *requests = jvm->requests;
    if (!is_among(cause, asked_causes))
        return;
    arena_free(&requests->for_cycle.arena);
    requests->for_cycle.cause = cause;
    requests->for_cycle.thread = jvm_describe_caller(jvm, caller, &requests->for_cycle.arena);
    requests->for_cycle.time_ns = (int64_t)caller->header.time_ns;
}

void requests_note_cycle(struct jvm *jvm, const struct caller_event *caller)
{
    const text_list *causes = &jvm->gc->causes;
    uint64_t number = caller->request.subject;
    if (number == CAUSE_OF_CLASS_SPACE)
        keep_for_cycle(jvm, CAUSE_CLASS_SPACE, caller);
    else if (number < causes->count)
        keep_for_cycle(jvm, causes->items[number], caller);
}

// A brief cycle can be over before the pause that started it is reported, so this cannot wait for that.
void requests_note_young_collection(struct jvm *jvm, uint64_t operation, const char *cause)
{
    if (!jvm->requests || (jvm->collector != COLLECTOR_G1 && jvm->collector != COLLECTOR_CMS))
        return;
    jvm->requests->for_cycle.cause = NULL;
    for (int i = 0; i < MAX_WAITING; i++)
        if (jvm->requests->waiting[i] && jvm->requests->waiting[i]->request.subject == operation)
            keep_for_cycle(jvm, cause, jvm->requests->waiting[i]);
}

struct thread *requests_take_for_cycle(struct jvm *jvm, const char *cause, int64_t began_ns,
                                       struct arena *arena)
{
    struct requests *requests = jvm->requests;
    if (!requests || !cause || !text_equals(requests->for_cycle.cause, cause) ||
        began_ns - LONGEST_WAIT_FOR_CYCLE_NS > requests->for_cycle.time_ns)
        return NULL;
    requests->for_cycle.cause = NULL;
    return thread_copy(requests->for_cycle.thread, arena);
}

// As in source code: "byte[][]" for "[[B".
static const char *source_name(const char *name, struct arena *arena)
{
    static const char letters[] = "ZBCSIJFD";
    static const char *const primitives[] = {"boolean", "byte", "char",  "short",
                                             "int",     "long", "float", "double"};
    size_t dimensions = name ? strspn(name, "[") : 0;
    if (!dimensions || !name[dimensions])
        return name;
    const char *element = name + dimensions, *letter = strchr(letters, *element);
    name = letter ? primitives[letter - letters]
                  : arena_printf(arena, "%.*s", (int)strcspn(element + 1, ";"), element + 1);
    for (size_t i = 0; i < MIN(dimensions, UINT8_MAX); i++)
        name = arena_printf(arena, "%s[]", name);
    return name;
}

static bool is_large(const struct jvm *jvm, const struct caller_request *request)
{
    return request->words >= jvm_config(jvm)->large_words && request->words <= INT64_MAX / WORD_BYTES;
}

static void blame(struct jvm *jvm, const struct caller_event *caller, struct pause *pause,
                  struct arena *arena)
{
    const struct caller_request *request = &caller->request;
    const char *cause = pause->gc.cause;
    if (is_large(jvm, request) && is_among(cause, allocation_causes)) {
        pause->allocation = arena_allocate(arena, sizeof(*pause->allocation));
        pause->allocation->class =
            source_name(objects_class_name(&jvm->objects, request->class, arena), arena);
        pause->allocation->size_bytes = known((int64_t)request->words * WORD_BYTES);
    }
    if (pause->allocation || (cause ? is_among(cause, asked_causes) : is_among(pause->op, asked_operations)))
        pause->gc.requester = jvm_describe_caller(jvm, caller, arena);
}

void requests_describe_pause(struct jvm *jvm, const struct pause_event *event, struct pause *pause,
                             struct arena *arena)
{
    bool has_collected = text_equals(pause->kind, KIND_YOUNG) || text_equals(pause->kind, KIND_MIXED) ||
                         text_equals(pause->kind, KIND_FULL);
    for (int i = 0; jvm->requests && i < MAX_WAITING; i++) {
        struct caller_event *caller = jvm->requests->waiting[i];
        bool is_its_own = caller && caller->request.subject == event->request &&
                          caller->header.time_ns < event->header.time_ns + (uint64_t)event->total_ns;
        // Before JDK 13 a step of a cycle can share the safepoint that another operation began.
        if (is_its_own && !text_equals(pause->kind, KIND_CYCLE))
            blame(jvm, caller, pause, arena);
        // Whoever else wanted memory gives its operation up. Its next may be at that address, for little.
        if (caller && has_collected && caller->header.time_ns < event->header.time_ns)
            caller->request.words = 0;
        if (is_its_own) {
            free(caller);
            jvm->requests->waiting[i] = NULL;
        }
    }
}

// Finds the thread whose JNI critical region keeps others waiting for memory.
#include "runtimes/hotspot/gc_locker.h"

#include "arch.h"
#include "model/labels.h"
#include "model/threads.h"
#include "model/verdict.h"
#include "runtimes/hotspot/threads.h"
#include "util/clock.h"
#include "util/units.h"

#define MAX_FUNCTION_BYTES 1024
#define MIN_NS_BETWEEN_LOOKS (100 * NS_PER_MS)
#define ZGC_POLL_NS (20 * NS_PER_MS)

struct gc_locker {
    uint32_t depth_offset; // of a thread's count of the regions that it is in; 0 if unknown
    struct caller_event *leaver;
    // From the latest look that found one.
    struct thread *holder;
    int64_t seen_ns, looked_ns;
    // ZGC's stalls can have other causes, so it is watched for as long as it is held up.
    int64_t next_poll_ns; // 0 if it is not being watched
    int64_t held_from_ns, held_to_ns;
    struct arena arena;
};

// No table has it, but leaving a region counts it down.
static uint32_t find_depth_offset(const struct jvm *jvm, enum hotspot_symbol function)
{
    uint8_t code[MAX_FUNCTION_BYTES];
    const struct symbol *symbol = &jvm->symbols.found[function];
    size_t size = MIN(symbol->size, sizeof(code));
    return symbol->address && memory_read(&jvm->target->library.memory, symbol->address, code, size)
               ? arch_first_field_decremented(code, size)
               : 0;
}

// Where G1 has no function to wait in, it pins the region instead, as Shenandoah does. Under ZGC the cycle is
// what waits, and the threads' stalls have probes of their own.
static bool add_probes(struct jvm *jvm, enum hotspot_symbol leave)
{
    struct hotspot_config *config = jvm_config(jvm);
    config->locker_is_polled = !jvm_has(jvm, leave);
    config->locker_count = jvm_address(jvm, jvm_either(jvm, SYM_LOCKER_COUNT, SYM_LOCKER_COUNT_8));
    if (jvm->collector == COLLECTOR_ZGC)
        return true;
    if (config->locker_is_polled)
        return jvm->collector == COLLECTOR_G1 || jvm_add_probe(jvm, PROBE_LOCKER_WAIT, SYM_LOCKER_POLL);
    return jvm_add_probe(jvm, PROBE_LOCKER_LEAVE, leave) &&
           jvm_add_probe(jvm, PROBE_LOCKER_WAIT, jvm_either(jvm, SYM_LOCKER_WAIT, SYM_LOCKER_WAIT_8));
}

void gc_locker_prepare(struct jvm *jvm)
{
    if (!jvm->collector || jvm->collector == COLLECTOR_SHENANDOAH || jvm->collector == COLLECTOR_EPSILON)
        return;
    enum hotspot_symbol leave = jvm_either(jvm, SYM_LOCKER_LEAVE, SYM_LOCKER_LEAVE_8);
    jvm->gc_locker = allocate_zeroed(sizeof(*jvm->gc_locker));
    jvm->gc_locker->depth_offset = find_depth_offset(jvm, jvm_either(jvm, leave, SYM_LOCKER_ENTER_SLOWLY));
    if (!add_probes(jvm, leave))
        target_lacks(jvm->target, "gc_locker",
                     "this build has no symbols for waits for JNI critical regions");
}

void gc_locker_release(struct jvm *jvm)
{
    if (!jvm->gc_locker)
        return;
    free(jvm->gc_locker->leaver);
    arena_free(&jvm->gc_locker->arena);
    free(jvm->gc_locker);
}

void gc_locker_note_leaver(struct jvm *jvm, const struct caller_event *caller)
{
    caller_keep(&jvm->gc_locker->leaver, caller);
}

// Finds the thread that is in such a region now, and remembers it. NULL if there is none.
static const struct thread *look(struct jvm *jvm)
{
    struct gc_locker *locker = jvm->gc_locker;
    struct target *target = jvm->target;
    int64_t now_ns = clock_now_ns();
    if (!locker->depth_offset || now_ns - locker->looked_ns < MIN_NS_BETWEEN_LOOKS)
        return locker->seen_ns == locker->looked_ns ? locker->holder : NULL;
    locker->looked_ns = now_ns;
    AUTO_ARENA struct arena arena = {0};
    size_t count;
    const struct thread_snapshot *threads = target->list_threads(target->describe_context, &count, &arena);
    for (size_t i = 0; i < count; i++) {
        uint64_t thread = threads_at(jvm, threads[i].registers.thread_pointer);
        if ((int32_t)memory_u32(jvm->memory, thread + locker->depth_offset) <= 0 ||
            threads_role(jvm, thread) != ROLE_APPLICATION)
            continue;
        const struct thread *holder =
            target->describe_thread(target->describe_context, threads[i].identity.tid, NULL, &arena);
        // Its stack is of the region only if that has lasted.
        if (!holder || (int32_t)memory_u32(jvm->memory, thread + locker->depth_offset) <= 0)
            continue;
        arena_free(&locker->arena);
        locker->seen_ns = now_ns;
        return locker->holder = thread_copy(holder, &locker->arena);
    }
    return NULL;
}

// Generational ZGC's count is negative while a cycle waits, and -1 once the regions have ended.
static bool zgc_is_held_up(const struct jvm *jvm)
{
    return jvm->generational_zgc
               ? (int64_t)memory_u64(jvm->memory, jvm_address(jvm, SYM_Z_CRITICAL_COUNT)) < -1
               : memory_u8(jvm->memory, jvm_address(jvm, SYM_LOCKER_IS_WANTED));
}

void gc_locker_note_waiter(struct jvm *jvm)
{
    if (!jvm->gc_locker)
        return;
    if (jvm->collector != COLLECTOR_ZGC)
        look(jvm);
    else if (!jvm->gc_locker->next_poll_ns)
        jvm->gc_locker->next_poll_ns = clock_now_ns() + ZGC_POLL_NS;
}

int64_t gc_locker_poll(struct jvm *jvm, int64_t now_ns)
{
    struct gc_locker *locker = jvm->gc_locker;
    if (!locker || !locker->next_poll_ns)
        return INT64_MAX;
    if (now_ns < locker->next_poll_ns)
        return locker->next_poll_ns;
    if (!zgc_is_held_up(jvm)) {
        locker->next_poll_ns = 0;
        return INT64_MAX;
    }
    if (locker->next_poll_ns != locker->held_to_ns + ZGC_POLL_NS)
        locker->held_from_ns = now_ns;
    locker->held_to_ns = now_ns;
    if (locker->seen_ns < locker->held_from_ns)
        look(jvm);
    return locker->next_poll_ns = now_ns + ZGC_POLL_NS;
}

static struct why *why_of(struct thread *holder, optional total_ns, struct arena *arena)
{
    struct why *why = arena_allocate(arena, sizeof(*why));
    const char *time = total_ns.known ? arena_printf(arena, " for %s", units_duration(total_ns).text) : "";
    *why = (struct why){.verdict = verdict_name(VERDICT_LOCK_WAIT),
                        .text = arena_printf(arena,
                                             "No collection could start%s: %s was in a JNI critical region.",
                                             time, thread_label(holder, arena)),
                        .thread = holder};
    if (total_ns.known)
        *list_append(arena, &why->parts_ns) = (struct named_number){why->verdict, total_ns};
    return why;
}

bool gc_locker_explain(struct jvm *jvm, const struct alloc_stall_event *event, struct alloc_stall *stall,
                       struct arena *arena)
{
    const struct gc_locker *locker = jvm->gc_locker;
    if (!locker)
        return false;
    int64_t from_ns = MAX((int64_t)event->header.time_ns, 0),
            to_ns = add_saturating(from_ns, event->total_ns);
    bool was_seen = locker->seen_ns > from_ns && locker->seen_ns <= to_ns;
    if (!event->is_held_up) {
        int64_t held_ns = MIN(to_ns, locker->held_to_ns) - MAX(from_ns, locker->held_from_ns);
        if (held_ns <= 0 || held_ns < event->total_ns / 2)
            return false;
        was_seen = locker->seen_ns >= locker->held_from_ns;
    }
    bool has_left = locker->leaver && (int64_t)locker->leaver->header.time_ns > from_ns &&
                    (int64_t)locker->leaver->header.time_ns <= to_ns;
    stall->cause = CAUSE_LOCKER;
    stall->why = why_of(has_left   ? jvm_describe_caller(jvm, locker->leaver, arena)
                        : was_seen ? thread_copy(locker->holder, arena)
                                   : NULL,
                        stall->total_ns, arena);
    return true;
}

bool gc_locker_review_stall(struct target *target, struct stall *stall, struct arena *arena)
{
    struct jvm *jvm = target->runtime_state;
    bool is_zgc = jvm->collector == COLLECTOR_ZGC;
    if (!jvm->gc_locker || !text_equals(stall->what, WHAT_ALLOC) || (is_zgc && !zgc_is_held_up(jvm)))
        return true;
    struct thread *holder = thread_copy(look(jvm), arena);
    // The regions have ended, and it waits for the pause that follows.
    if (!holder && jvm->gc_locker->depth_offset)
        return is_zgc;
    stall->cause = CAUSE_LOCKER;
    stall->why = why_of(holder, (optional){0}, arena);
    thread_list others = stall->threads;
    stall->threads = (thread_list){0};
    if (holder)
        *list_append(arena, &stall->threads) = *holder;
    list_for_each (thread, &others)
        *list_append(arena, &stall->threads) = *thread;
    return true;
}

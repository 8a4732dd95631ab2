// A JVM's locks.
#include "runtimes/hotspot/java_locks.h"

#include "arch.h"
#include "runtimes/hotspot/threads.h"

#define JDK_11_Z_OFFSET_MASK ((UINT64_C(1) << 42) - 1)

static const char *const lock_classes[] = {"java.util.concurrent.locks.ReentrantLock$*",
                                           "java.util.concurrent.locks.ReentrantReadWriteLock$*",
                                           "java.util.concurrent.locks.StampedLock", NULL};
// Futures, latches and the like are never pools.
static const char *const condition_classes[] = {
    "java.util.concurrent.locks.*$ConditionObject", "java.util.concurrent.Semaphore$*",
    "java.util.concurrent.SynchronousQueue*", "java.util.concurrent.LinkedTransferQueue", NULL};

// ZGC without generations has one object at several addresses, which differ in their high bits.
static uint64_t identity_mask(const struct jvm *jvm)
{
    if (jvm->collector != COLLECTOR_ZGC || jvm->generational_zgc)
        return UINT64_MAX;
    uint64_t mask = jvm->objects.forwarding.offset_mask;
    return mask ? mask : JDK_11_Z_OFFSET_MASK;
}

// What tells a thread that sleeps again for the same lock from one that had it, and wants it again.
static void find_wait_marks(struct jvm *jvm)
{
    const struct layout *layout = &jvm->layout;
    struct hotspot_config *config = jvm_config(jvm);
    // No table has a thread's statistics, but this function does little more than load them.
    struct symbol function = jvm->symbols.found[SYM_RESET_WAIT_COUNTS];
    const struct memory *file = &jvm->target->library.memory;
    uint8_t code[32];
    uint32_t statistics = arch_first_field_loaded(
        code, file->read(file, function.address, code, MIN(function.size, sizeof(code))));
    config->statistics_offset = statistics <= UINT16_MAX ? statistics : 0;
    uint64_t mark = memory_u8(jvm->memory, jvm_address(jvm, SYM_USE_TLAB))
                        ? layout->thread_tlab + layout->tlab_top
                        : layout->thread_allocated_bytes;
    config->allocation_mark_offset = mark <= UINT16_MAX ? mark : 0;
    if (!config->statistics_offset || !config->allocation_mark_offset)
        target_lacks(
            jvm->target, "whole_waits",
            "this build's counters for a thread were not found, so one wait can be counted as several");
}

void java_locks_prepare(struct jvm *jvm)
{
    const struct layout *layout = &jvm->layout;
    struct hotspot_config *config = jvm_config(jvm);
    // JDK 8 describes only the field that follows it.
    uint64_t state_offset = layout_has(layout->os_thread_state)
                                ? layout->os_thread_state
                                : layout->os_thread_interrupted - sizeof(uint32_t);
    if (!config->thread_offset || !jvm_has(jvm, SYM_PARK_BLOCKER_OFFSET) ||
        (state_offset | layout->os_thread | layout->anchor | layout->pending_monitor |
         layout->monitor_object | layout->thread_object) > UINT16_MAX) {
        target_lacks(jvm->target, "java_locks",
                     "the way from a thread to its lock was not found; native locks are still reported");
        return;
    }
    jvm->target->facts.knows_loggers = true;
    config->os_thread_offset = layout->os_thread;
    config->os_thread_state_offset = state_offset;
    config->anchor_offset = layout->anchor;
    config->pending_monitor_offset = layout->pending_monitor;
    config->waiting_monitor_offset = layout->waiting_monitor <= UINT16_MAX ? layout->waiting_monitor : 0;
    config->initializers_wait_natively = !jvm_has(jvm, SYM_INIT_LOCK_OFFSET);
    config->monitor_object_offset = layout->monitor_object;
    config->thread_object_offset = layout->thread_object;
    config->park_blocker_offset_variable = jvm_address(jvm, SYM_PARK_BLOCKER_OFFSET);
    config->references = jvm->objects.references;
    config->references.identity_mask = identity_mask(jvm);
    config->moves_between_pauses =
        !jvm->collector || jvm->collector == COLLECTOR_ZGC || jvm->collector == COLLECTOR_SHENANDOAH;
    find_wait_marks(jvm);
}

uint32_t java_locks_wait_state(const struct jvm *jvm, uint64_t thread)
{
    const struct hotspot_config *config = jvm_config(jvm);
    return memory_u32(jvm->memory, memory_u64(jvm->memory, thread + config->os_thread_offset) +
                                       config->os_thread_state_offset);
}

uint64_t java_locks_blocker(const struct jvm *jvm, uint64_t thread_object)
{
    return objects_field(&jvm->objects, thread_object,
                         memory_u32(jvm->memory, jvm_address(jvm, SYM_PARK_BLOCKER_OFFSET)));
}

enum sleeper_state java_locks_sleeper_state(struct target *target, const struct thread_snapshot *snapshot,
                                            struct lock_key *key)
{
    const struct jvm *jvm = target->runtime_state;
    const struct hotspot_config *config = jvm_config(jvm);
    uint64_t thread = threads_at(jvm, snapshot->registers.thread_pointer);
    if (threads_role(jvm, thread) != ROLE_APPLICATION || !config->os_thread_offset)
        return thread ? SLEEPER_IN_RUNTIME : SLEEPER_IN_NATIVE_CODE;
    uint32_t state = java_locks_wait_state(jvm, thread);
    uint64_t monitor = state == OS_THREAD_MONITOR_WAIT
                           ? memory_u64(jvm->memory, thread + config->pending_monitor_offset)
                           : 0;
    uint64_t blocker =
        state == OS_THREAD_CONDITION_WAIT
            ? java_locks_blocker(jvm, objects_handle(&jvm->objects, thread + jvm->layout.thread_object))
            : 0;
    if (monitor || blocker) {
        uint64_t object =
            monitor ? objects_handle(&jvm->objects, monitor + config->monitor_object_offset) : blocker;
        *key = (struct lock_key){.type = monitor ? LOCK_MONITOR : LOCK_PARK_BLOCKER,
                                 .address = monitor ? monitor : blocker & config->references.identity_mask,
                                 .detail = objects_class_bits(&jvm->objects, object)};
        return SLEEPER_IN_RUNTIME;
    }
    bool may_want_memory = state == OS_THREAD_CONDITION_WAIT &&
                           (jvm->collector == COLLECTOR_SHENANDOAH || jvm->collector == COLLECTOR_ZGC);
    bool waits_on_monitor = state == OS_THREAD_OBJECT_WAIT && config->waiting_monitor_offset;
    if (waits_on_monitor ||
        (state == OS_THREAD_CONDITION_WAIT && config->initializers_wait_natively && !may_want_memory)) {
        *key = (struct lock_key){
            .type = LOCK_CONDITION,
            .address =
                waits_on_monitor ? memory_u64(jvm->memory, thread + config->waiting_monitor_offset) : 0};
        return SLEEPER_IN_RUNTIME;
    }
    if (state > OS_THREAD_RUNNABLE && !may_want_memory)
        return SLEEPER_IDLE;
    return threads_holds_pause_up(target, snapshot) ? SLEEPER_IN_RUNTIME : SLEEPER_IN_NATIVE_CODE;
}

// Before JDK 24, one of a monitor's waiters wakes at least once a second.
uint64_t java_locks_wait_mark(struct target *target, const struct thread_snapshot *snapshot)
{
    const struct jvm *jvm = target->runtime_state;
    const struct hotspot_config *config = jvm_config(jvm);
    uint64_t thread = threads_at(jvm, snapshot->registers.thread_pointer);
    if (!config->statistics_offset || threads_role(jvm, thread) != ROLE_APPLICATION ||
        java_locks_wait_state(jvm, thread) != OS_THREAD_MONITOR_WAIT)
        return 0;
    return MARK_OF_COUNT(
        memory_u64(jvm->memory, memory_u64(jvm->memory, thread + config->statistics_offset)));
}

enum lock_sort java_locks_sort(const char *class)
{
    return name_matches(class, lock_classes)        ? A_LOCK
           : name_matches(class, condition_classes) ? MAYBE_A_POOL
                                                    : NO_LOCK;
}

const char *java_locks_class(struct target *target, const struct lock_key *key, enum lock_sort *sort,
                             struct arena *arena)
{
    const struct jvm *jvm = target->runtime_state;
    const char *name =
        objects_class_name(&jvm->objects, objects_decode_class(&jvm->objects, key->detail), arena);
    *sort = key->type == LOCK_MONITOR ? A_LOCK : java_locks_sort(name);
    return name;
}

// A JVM's locks.
#include "runtimes/hotspot/java_locks.h"

#include "arch.h"
#include "runtimes/hotspot/threads.h"

#define LOCKS_PACKAGE "java.util.concurrent.locks."
#define ANONYMOUS_OWNER 1
#define MAX_LOCK_STACK 16
#define JDK_11_Z_OFFSET_MASK ((UINT64_C(1) << 42) - 1)

static const struct primitive native_primitives[] = {
    {"PlatformEvent::", PRIMITIVE_IDLE},
    {"Parker::", PRIMITIVE_IDLE},
    {"PlatformMonitor::", PRIMITIVE_IDLE},
    {"Monitor::IWait", PRIMITIVE_IDLE},
    {"Monitor::wait", PRIMITIVE_IDLE},
    {"SafepointSynchronize::", PRIMITIVE_IDLE},
    {"check_pending_signals", PRIMITIVE_IDLE},
    // Workers wait for work, and threads for memory, on the same class that guards the log.
    {"Semaphore::wait", PRIMITIVE_SIGNAL},
    {"Semaphore::timedwait", PRIMITIVE_SIGNAL},
    // Before JDK 13 these wait on an event, as a condition does.
    {"Monitor::ILock", PRIMITIVE_RUNTIME_MUTEX},
    {"Monitor::lock", PRIMITIVE_RUNTIME_MUTEX},
    {"Thread::muxAcquire", PRIMITIVE_RUNTIME_MUTEX},
    {"Mutex::lock", PRIMITIVE_RUNTIME_MUTEX},
    {"MutexLocker", PRIMITIVE_PASSES_ON},
    {NULL, PRIMITIVE_PASSES_ON},
};

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

const char *const hotspot_helper_threads[] = {"C[12] CompilerThre*", "Sweeper thread", NULL};

const struct lock_frames hotspot_lock_frames = {
    .native = native_primitives,
    .primitives =
        PATTERNS("java.util.concurrent.*", "jdk.internal.misc.*", "sun.misc.Unsafe.*", "java.lang.System$*"),
    .accepting = PATTERNS("sun.nio.ch.*.accept", "java.net.*.accept"),
    .selecting = PATTERNS("sun.nio.ch.*SelectorImpl.lockAndDoSelect", "sun.nio.ch.*SelectorImpl.doSelect",
                          "sun.nio.ch.*SelectorImpl.wakeup", "sun.nio.ch.*SelectorImpl.clearInterrupt"),
    .dequeuing =
        PATTERNS("*Queue*.take*", "*Queue*.poll*", "*Queue*.remove", "*Deque*.take*", "*Deque*.poll*"),
    .starting = PATTERNS("*.run", "*.runWith", "*.runWorker", "*.call", "*.lambda$*"),
    .pool_loop = ".runWorker",
    .pool_idle = ".getTask",
    .helper_threads = hotspot_helper_threads,
    .loading = PATTERNS("InstanceKlass::*", "SystemDictionary::*"),
    .class_init_lock = "[I",
};

static const char *const lock_classes[] = {
    LOCKS_PACKAGE "ReentrantLock$", LOCKS_PACKAGE "ReentrantReadWriteLock$", LOCKS_PACKAGE "StampedLock"};

// ZGC without generations has one object at several addresses, which differ in their high bits.
static uint64_t identity_mask(const struct jvm *jvm)
{
    if (jvm->collector != COLLECTOR_ZGC || jvm->generational_zgc)
        return UINT64_MAX;
    uint64_t mask =
        memory_u64(jvm->memory,
                   jvm_address(jvm, jvm_has(jvm, SYM_X_OFFSET_MASK) ? SYM_X_OFFSET_MASK : SYM_Z_OFFSET_MASK));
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
    config->monitor_object_offset = layout->monitor_object;
    config->thread_object_offset = layout->thread_object;
    config->park_blocker_offset_variable = jvm_address(jvm, SYM_PARK_BLOCKER_OFFSET);
    config->references = jvm->objects.references;
    config->references.identity_mask = identity_mask(jvm);
    config->moves_between_pauses =
        !jvm->collector || jvm->collector == COLLECTOR_ZGC || jvm->collector == COLLECTOR_SHENANDOAH;
    find_wait_marks(jvm);
}

static uint64_t park_blocker(const struct jvm *jvm, uint64_t thread)
{
    uint64_t thread_object = objects_handle(&jvm->objects, thread + jvm->layout.thread_object);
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
    uint32_t state = memory_u32(jvm->memory, memory_u64(jvm->memory, thread + config->os_thread_offset) +
                                                 config->os_thread_state_offset);
    uint64_t monitor = state == OS_THREAD_MONITOR_WAIT
                           ? memory_u64(jvm->memory, thread + config->pending_monitor_offset)
                           : 0;
    uint64_t blocker = state == OS_THREAD_CONDITION_WAIT ? park_blocker(jvm, thread) : 0;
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
    if (state > OS_THREAD_RUNNABLE && !may_want_memory)
        return SLEEPER_IDLE;
    return threads_holds_pause_up(target, snapshot) ? SLEEPER_IN_RUNTIME : SLEEPER_IN_NATIVE_CODE;
}

const char *java_locks_class(struct target *target, const struct lock_key *key, bool *is_lock,
                             struct arena *arena)
{
    const struct jvm *jvm = target->runtime_state;
    const char *name =
        objects_class_name(&jvm->objects, objects_decode_class(&jvm->objects, key->detail), arena);
    *is_lock = key->type == LOCK_MONITOR;
    for (size_t i = 0; i < COUNT_OF(lock_classes); i++)
        *is_lock |= text_starts_with(name, lock_classes[i]);
    return name;
}

// What marks the thread that is wanted. Those that are not 0 are tried.
struct owner_marks {
    uint64_t thread;
    uint64_t stack_address;
    uint64_t monitor_owner_id;
    uint64_t locked_object;
};

static bool has_on_lock_stack(const struct jvm *jvm, uint64_t thread, uint64_t object)
{
    // The top is an offset from the thread.
    uint64_t stack = thread + jvm->layout.lock_stack, base = stack + jvm->layout.lock_stack_base;
    uint64_t top = thread + memory_u32(jvm->memory, stack + jvm->layout.lock_stack_top);
    for (uint64_t entry = base; entry < MIN(top, base + MAX_LOCK_STACK * sizeof(uint64_t));
         entry += sizeof(uint64_t))
        if (!((memory_u64(jvm->memory, entry) ^ object) & jvm_config(jvm)->references.identity_mask))
            return true;
    return false;
}

static bool bears(const struct jvm *jvm, const struct thread_snapshot *candidate,
                  const struct owner_marks *marks)
{
    const struct layout *layout = &jvm->layout;
    uint64_t thread = threads_at(jvm, candidate->registers.thread_pointer);
    if (!thread || thread == marks->thread)
        return thread;
    bool may_be_on_its_stack =
        marks->stack_address && marks->stack_address < candidate->registers.thread_pointer;
    bool found =
        (may_be_on_its_stack && memory_u64(jvm->memory, thread + layout->stack_base) - marks->stack_address <
                                    memory_u64(jvm->memory, thread + layout->stack_size)) ||
        (marks->monitor_owner_id &&
         memory_u64(jvm->memory, thread + layout->monitor_owner_id) == marks->monitor_owner_id) ||
        (marks->locked_object && has_on_lock_stack(jvm, thread, marks->locked_object));
    return found && threads_role(jvm, thread) == ROLE_APPLICATION;
}

// A monitor that was first locked without contention names its owner only by a mark that the owner made.
static struct owner_marks monitor_owner(const struct jvm *jvm, uint64_t waiter, struct sample_filter *proof)
{
    const struct layout *layout = &jvm->layout;
    uint64_t monitor = memory_u64(jvm->memory, waiter + layout->pending_monitor);
    uint64_t owner = memory_u64(jvm->memory, monitor + layout->monitor_owner);
    *proof = (struct sample_filter){monitor + layout->monitor_owner, UINT64_MAX, owner};
    if (owner == ANONYMOUS_OWNER)
        return (struct owner_marks){
            .stack_address = memory_u64(jvm->memory, monitor + layout->monitor_stack_locker),
            .locked_object = objects_handle(&jvm->objects, monitor + layout->monitor_object)};
    return layout_has(layout->monitor_owner_id)
               ? (struct owner_marks){.monitor_owner_id = owner}
               : (struct owner_marks){.thread = owner, .stack_address = owner};
}

// Readers, and a StampedLock's writer, leave no name.
static struct owner_marks blocker_owner(struct jvm *jvm, uint64_t waiter, struct sample_filter *proof)
{
    const struct objects *objects = &jvm->objects;
    uint64_t lock = park_blocker(jvm, waiter);
    uint64_t class = objects_find_ancestor(objects, objects_class_of(objects, lock),
                                           LOCKS_PACKAGE "AbstractOwnableSynchronizer");
    if (!class)
        return (struct owner_marks){0};
    if (!jvm->lock_owner_offset)
        jvm->lock_owner_offset = objects_field_offset(objects, class, "exclusiveOwnerThread");
    *proof = (struct sample_filter){lock + jvm->lock_owner_offset,
                                    objects->references.compressed ? UINT32_MAX : UINT64_MAX, 0};
    proof->value = memory_u64(jvm->memory, proof->address) & proof->mask;
    uint64_t owner = objects_field(objects, lock, jvm->lock_owner_offset);
    if (!owner || (memory_u64(jvm->memory, proof->address) & proof->mask) != proof->value)
        return (struct owner_marks){0};
    return (struct owner_marks){
        .thread = memory_u64(jvm->memory,
                             owner + memory_u32(jvm->memory, jvm_address(jvm, SYM_JAVA_THREAD_OFFSET)))};
}

bool java_locks_find_owner(struct target *target, const struct thread_snapshot *waiter,
                           const struct thread_snapshot *threads, size_t thread_count,
                           struct ownership *ownership)
{
    struct jvm *jvm = target->runtime_state;
    uint64_t waiting = threads_at(jvm, waiter->registers.thread_pointer);
    struct owner_marks marks = waiter->waits_on.type == LOCK_MONITOR
                                   ? monitor_owner(jvm, waiting, &ownership->proof)
                                   : blocker_owner(jvm, waiting, &ownership->proof);
    if (!marks.thread && !marks.stack_address && !marks.monitor_owner_id && !marks.locked_object)
        return false;
    for (ownership->owner = threads; ownership->owner < threads + thread_count; ownership->owner++)
        if (ownership->owner != waiter && bears(jvm, ownership->owner, &marks))
            return true;
    return false;
}

// Who owns one of a JVM's locks, or runs the initializer of one of its classes.
#include "runtimes/hotspot/lock_owners.h"

#include "runtimes/hotspot/fields.h"
#include "runtimes/hotspot/java_locks.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/virtual_list.h"

#define ANONYMOUS_OWNER 1
#define MAX_LOCK_STACK 16
#define MAX_NATIVE_WORDS 1024
#define STAMPED_READERS 0x7f

// The bits of a thread's status, which are JVMTI's.
enum {
    STATUS_TERMINATED = 0x2,
    STATUS_RUNNABLE = 0x4,
    STATUS_TIMED = 0x20,
    STATUS_WANTS_MONITOR = 0x400,
};

static uint64_t object_of(const struct jvm *jvm, uint64_t thread)
{
    return objects_handle(&jvm->objects, thread + jvm->layout.thread_object);
}

// From JDK 19 a platform thread keeps it in another object.
static int32_t status_of(struct jvm *jvm, uint64_t thread_object)
{
    uint64_t holder = fields_reference(jvm, thread_object, "holder");
    int32_t status = fields_int(jvm, thread_object, "threadStatus");
    return status ? status : fields_int(jvm, holder, "threadStatus");
}

static const char *class_name_of(const struct jvm *jvm, uint64_t object, struct arena *arena)
{
    return objects_class_name(&jvm->objects, objects_class_of(&jvm->objects, object), arena);
}

// What marks the thread that is wanted. Those that are not 0 are tried.
struct owner_marks {
    uint64_t thread;
    uint64_t stack_address;
    uint64_t monitor_owner_id;
    uint64_t locked_object;
    int64_t java_id;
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

static bool bears(struct jvm *jvm, const struct thread_snapshot *candidate, const struct owner_marks *marks)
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
        (marks->locked_object && has_on_lock_stack(jvm, thread, marks->locked_object)) ||
        (marks->java_id && fields_long(jvm, object_of(jvm, thread), "tid") == marks->java_id);
    return found && threads_role(jvm, thread) == ROLE_APPLICATION;
}

// A monitor that was first locked without contention names its owner only by a mark that the owner made.
static struct owner_marks monitor_owner(const struct jvm *jvm, uint64_t monitor, struct ownership *ownership,
                                        struct arena *arena)
{
    const struct layout *layout = &jvm->layout;
    uint64_t owner = memory_u64(jvm->memory, monitor + layout->monitor_owner),
             object = objects_handle(&jvm->objects, monitor + layout->monitor_object);
    ownership->proof = (struct sample_filter){monitor + layout->monitor_owner, UINT64_MAX, owner};
    ownership->lock = class_name_of(jvm, object, arena);
    if (owner == ANONYMOUS_OWNER)
        return (struct owner_marks){.stack_address =
                                        memory_u64(jvm->memory, monitor + layout->monitor_stack_locker),
                                    .locked_object = object};
    return layout_has(layout->monitor_owner_id)
               ? (struct owner_marks){.monitor_owner_id = owner}
               : (struct owner_marks){.thread = owner, .stack_address = owner};
}

// Follows a reference, and makes it the proof.
static uint64_t follow(struct jvm *jvm, uint64_t object, const char *field, struct sample_filter *proof)
{
    uint32_t offset = fields_offset(jvm, objects_class_of(&jvm->objects, object), field);
    *proof = (struct sample_filter){object + offset,
                                    jvm->objects.references.compressed ? UINT32_MAX : UINT64_MAX, 0};
    proof->value = memory_u64(jvm->memory, proof->address) & proof->mask;
    uint64_t referent = objects_field(&jvm->objects, object, offset);
    return (memory_u64(jvm->memory, proof->address) & proof->mask) == proof->value ? referent : 0;
}

// A read-write lock counts its writer's holds in the low half of its state, and its readers in the high.
static bool has_readers(struct jvm *jvm, uint64_t lock, const char *class)
{
    if (text_ends_with(class, ".StampedLock"))
        return fields_long(jvm, lock, "state") & STAMPED_READERS;
    bool is_long = objects_find_ancestor(&jvm->objects, objects_class_of(&jvm->objects, lock),
                                         "java.util.concurrent.locks.AbstractQueuedLongSynchronizer");
    int64_t state = is_long ? fields_long(jvm, lock, "state") : fields_int(jvm, lock, "state");
    return strstr(class, "ReadWriteLock") && state && !(uint16_t)state;
}

// Of its readers, a lock remembers only the first and the latest. A StampedLock remembers nobody.
static struct owner_marks blocker_owner(struct jvm *jvm, uint64_t lock, struct ownership *ownership,
                                        struct arena *arena)
{
    const char *class = class_name_of(jvm, lock, arena);
    if (java_locks_sort(class) != A_LOCK)
        return (struct owner_marks){0};
    ownership->lock = class;
    ownership->is_shared = has_readers(jvm, lock, class);
    uint64_t owner =
        follow(jvm, lock, ownership->is_shared ? "firstReader" : "exclusiveOwnerThread", &ownership->proof);
    if (!owner && ownership->is_shared) {
        uint64_t latest = follow(jvm, lock, "cachedHoldCounter", &ownership->proof);
        return (struct owner_marks){
            .java_id = fields_int(jvm, latest, "count") > 0 ? fields_long(jvm, latest, "tid") : 0};
    }
    if (virtual_list_is_virtual(jvm, owner)) {
        uint64_t carrier = fields_reference(jvm, owner, "carrierThread");
        ownership->virtual_owner = carrier ? 0 : owner;
        return (struct owner_marks){.thread = fields_long(jvm, carrier, "eetop")};
    }
    uint64_t thread = fields_long(jvm, owner, "eetop");
    if (!thread && status_of(jvm, owner) == STATUS_TERMINATED) {
        ownership->ended_owner = arena_allocate(arena, sizeof(struct thread));
        ownership->ended_owner->name =
            objects_string(&jvm->objects, fields_reference(jvm, owner, "name"), arena);
    }
    return (struct owner_marks){.thread = thread};
}

static bool is_being_initialized(const struct jvm *jvm, uint64_t class)
{
    const struct layout *layout = &jvm->layout;
    return memory_u8(jvm->memory, class + layout->class_state) == layout->class_being_initialized &&
           memory_u64(jvm->memory, memory_u64(jvm->memory, class + layout->class_constants) +
                                       layout->pool_holder) == class;
}

// From JDK 10 a class's mirror is behind a handle.
static bool has_init_lock(const struct jvm *jvm, uint64_t class, uint64_t lock)
{
    uint64_t field = class + jvm->layout.class_mirror;
    const uint64_t roots[] = {memory_u64(jvm->memory, field), field};
    uint32_t offset = memory_u32(jvm->memory, jvm_address(jvm, SYM_INIT_LOCK_OFFSET));
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (objects_field(&jvm->objects, objects_root(&jvm->objects, roots[i]), offset) == lock)
            return true;
    return false;
}

// Nothing leads from the lock to its class, but the native frames of the wait have the class among their
// words. It is told from stray words by its lock, where that has one and stays put.
static struct owner_marks initializer(const struct jvm *jvm, const struct thread_snapshot *waiter,
                                      uint64_t thread, uint64_t monitor, struct ownership *ownership,
                                      struct arena *arena)
{
    const struct layout *layout = &jvm->layout;
    uint64_t words[MAX_NATIVE_WORDS], sp = waiter->registers.sp;
    uint64_t size = memory_u64(jvm->memory, thread + layout->anchor) - sp;
    size_t count = jvm->memory->read(jvm->memory, sp, words, MIN(size, sizeof(words))) / sizeof(*words);
    uint64_t lock = monitor && !jvm_config(jvm)->moves_between_pauses
                        ? objects_handle(&jvm->objects, monitor + layout->monitor_object)
                        : 0;
    for (const uint64_t *class = words; class < words + count; class ++) {
        if (*class <= UINT16_MAX || *class % sizeof(*class) || !is_being_initialized(jvm, *class))
            continue;
        uint64_t runner = memory_u64(jvm->memory, *class + layout->class_initializer);
        if (runner == thread || (lock && !has_init_lock(jvm, *class, lock)))
            continue;
        ownership->proof = (struct sample_filter){*class + layout->class_initializer, UINT64_MAX, runner};
        ownership->lock = objects_class_name(&jvm->objects, *class, arena);
        return (struct owner_marks){.thread = runner};
    }
    return (struct owner_marks){0};
}

static struct owner_marks marks_of_owner(struct jvm *jvm, const struct thread_snapshot *waiter,
                                         struct ownership *ownership, struct arena *arena)
{
    uint64_t thread = threads_at(jvm, waiter->registers.thread_pointer);
    if (!jvm_config(jvm)->os_thread_offset || threads_role(jvm, thread) != ROLE_APPLICATION)
        return (struct owner_marks){0};
    uint32_t state = java_locks_wait_state(jvm, thread);
    uint64_t pending = memory_u64(jvm->memory, thread + jvm->layout.pending_monitor);
    if (pending && state == OS_THREAD_MONITOR_WAIT)
        return monitor_owner(jvm, pending, ownership, arena);
    uint64_t object = object_of(jvm, thread),
             waiting = memory_u64(jvm->memory, thread + jvm->layout.waiting_monitor);
    uint64_t blocker = state == OS_THREAD_CONDITION_WAIT ? java_locks_blocker(jvm, object) : 0;
    int32_t status = status_of(jvm, object);
    if (blocker) {
        ownership->may_give_up = !status || status & STATUS_TIMED;
        return blocker_owner(jvm, blocker, ownership, arena);
    }
    // One that has been notified wants its monitor back.
    if (waiting && status & STATUS_WANTS_MONITOR)
        return monitor_owner(jvm, waiting, ownership, arena);
    // To Java, a thread that waits for an initializer is running.
    bool may_wait_for_class =
        jvm_config(jvm)->initializers_wait_natively ? state == OS_THREAD_CONDITION_WAIT : waiting;
    return may_wait_for_class && status & STATUS_RUNNABLE
               ? initializer(jvm, waiter, thread, waiting, ownership, arena)
               : (struct owner_marks){0};
}

static void find_marked(struct jvm *jvm, const struct owner_marks *marks, struct ownership *ownership,
                        const struct thread_snapshot *threads, size_t thread_count)
{
    if (!marks->thread && !marks->stack_address && !marks->monitor_owner_id && !marks->locked_object &&
        !marks->java_id)
        return;
    for (size_t i = 0; i < thread_count && !ownership->owner; i++)
        ownership->owner = bears(jvm, &threads[i], marks) ? &threads[i] : NULL;
    if (!ownership->owner && marks->monitor_owner_id)
        ownership->virtual_owner = virtual_list_find(jvm, (int64_t)marks->monitor_owner_id);
}

struct ownership lock_owners_find(struct target *target, const struct thread_snapshot *waiter,
                                  const struct thread_snapshot *threads, size_t thread_count,
                                  struct arena *arena)
{
    struct ownership ownership = {0};
    struct owner_marks marks = marks_of_owner(target->runtime_state, waiter, &ownership, arena);
    find_marked(target->runtime_state, &marks, &ownership, threads, thread_count);
    // It has just got the lock, unless it is a reader that wants to write.
    if (ownership.owner && ownership.owner->identity.tid == waiter->identity.tid && !ownership.is_shared)
        ownership.owner = NULL;
    return ownership;
}

struct ownership lock_owners_find_for_virtual(struct target *target, const struct virtual_wait *wait,
                                              const struct thread_snapshot *threads, size_t thread_count,
                                              struct arena *arena)
{
    struct jvm *jvm = target->runtime_state;
    struct ownership ownership = {0};
    struct owner_marks marks = wait->type == LOCK_MONITOR
                                   ? monitor_owner(jvm, wait->address, &ownership, arena)
                                   : blocker_owner(jvm, wait->address, &ownership, arena);
    find_marked(jvm, &marks, &ownership, threads, thread_count);
    return ownership;
}

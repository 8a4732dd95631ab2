// A JVM's virtual threads: what they wait for, and their carriers.
#include "runtimes/hotspot/virtual_threads.h"

#include "frame_layout.h"
#include "runtimes/hotspot/fields.h"
#include "runtimes/hotspot/java_frames.h"
#include "runtimes/hotspot/java_locks.h"
#include "runtimes/hotspot/lock_owners.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/virtual_list.h"

// How far VirtualThread can be from Thread, in the JVM's table of the classes that it knows.
#define MAX_CLASSES_APART 16
#define THREADS_PER_SEARCH 256
#define MAX_QUEUES 4096
#define MAX_WAITERS 4096
#define MAX_CONTENTIONS 10000000
#define MAX_CHUNKS 4
// No table describes an ObjectWaiter. Its monitor follows two links, a thread and a handle.
#define WAITER_MONITOR_OFFSET 32

static bool are_in_use(struct target *target)
{
    struct jvm *jvm = target->runtime_state;
    struct virtual_threads *known = &jvm->virtual_threads;
    return known->are_in_use =
               known->are_in_use || memory_u8(jvm->memory, known->class + jvm->layout.class_state) ==
                                        jvm->layout.class_initialized;
}

static bool may_be_hidden(struct target *target)
{
    return jvm_meets_stale_references(target->runtime_state);
}

// The handle of a JavaThread's current thread follows that of its own, though only later releases say so.
static bool has_mounted(const struct jvm *jvm, uint64_t thread)
{
    uint64_t current = objects_handle(&jvm->objects, thread + jvm->layout.thread_object + sizeof(uint64_t));
    return thread && virtual_list_is_virtual(jvm, current);
}

static bool is_mounted_on(struct target *target, const struct thread_snapshot *snapshot)
{
    const struct jvm *jvm = target->runtime_state;
    uint64_t thread = threads_at(jvm, snapshot->registers.thread_pointer);
    return threads_role(jvm, thread) == ROLE_APPLICATION && has_mounted(jvm, thread);
}

static bool may_all_be_blocked(struct jvm *jvm, uint64_t pool, const struct java_array *queues)
{
    int32_t blocked = 0;
    for (uint32_t i = 0; i < MIN(queues->length, MAX_QUEUES); i++) {
        uint64_t owner = fields_reference(jvm, objects_element(&jvm->objects, queues, i), "owner");
        uint64_t thread = fields_long(jvm, owner, "eetop");
        if (!thread)
            continue;
        if (!java_thread_is_safe(jvm_config(jvm), memory_u32(jvm->memory, thread + jvm->layout.thread_state)))
            return false;
        blocked += has_mounted(jvm, thread);
    }
    return blocked && blocked >= fields_int(jvm, pool, "parallelism");
}

static struct carriers read_carriers(struct target *target)
{
    struct jvm *jvm = target->runtime_state;
    uint64_t pool = fields_static_reference(jvm, jvm->virtual_threads.class, "DEFAULT_SCHEDULER");
    struct java_array queues = objects_array(&jvm->objects, fields_reference(jvm, pool, "queues"));
    struct carriers carriers = {.activity = fields_long(jvm, pool, "ctl")};
    for (uint32_t i = 0; i < MIN(queues.length, MAX_QUEUES); i++) {
        uint64_t queue = objects_element(&jvm->objects, &queues, i);
        uint32_t top = fields_int(jvm, queue, "top"), base = fields_int(jvm, queue, "base");
        carriers.activity = site_path(carriers.activity, (uint64_t)top << 32 | base);
        carriers.backlog += MAX((int32_t)(top - base), 0);
    }
    carriers.may_be_blocked = carriers.backlog && may_all_be_blocked(jvm, pool, &queues);
    return carriers;
}

// A thread in Object.wait has a waiter too, but is no contention.
static uint64_t contended_monitor(struct jvm *jvm, uint64_t thread, uint32_t waiter_offset)
{
    uint64_t waiter = waiter_offset ? memory_u64(jvm->memory, thread + waiter_offset) : 0;
    if (!waiter)
        return 0;
    uint64_t class = jvm->virtual_threads.class,
             mirror = objects_root(&jvm->objects, memory_u64(jvm->memory, class + jvm->layout.class_mirror));
    int32_t blocked = (int32_t)memory_u32(jvm->memory, mirror + fields_offset(jvm, class, "BLOCKED"));
    return fields_int(jvm, thread, "state") == blocked
               ? memory_u64(jvm->memory, waiter + WAITER_MONITOR_OFFSET)
               : 0;
}

// Where a virtual thread keeps what it waits for.
struct wait_offsets {
    uint32_t blocker, waiter;
};

static struct wait_offsets find_wait_offsets(struct jvm *jvm)
{
    return (struct wait_offsets){fields_offset(jvm, jvm->virtual_threads.class, "parkBlocker"),
                                 memory_u32(jvm->memory, jvm_address(jvm, SYM_OBJECT_WAITER_OFFSET))};
}

// Its address is 0 if the thread waits for nothing.
static struct virtual_wait wait_of(struct jvm *jvm, uint64_t thread, struct wait_offsets offsets)
{
    uint64_t blocker = objects_field(&jvm->objects, thread, offsets.blocker);
    return (struct virtual_wait){blocker ? blocker : contended_monitor(jvm, thread, offsets.waiter),
                                 blocker ? LOCK_PARK_BLOCKER : LOCK_MONITOR, .thread = thread, .seen = 1};
}

static uint64_t class_of_lock(const struct jvm *jvm, const struct virtual_wait *wait)
{
    return objects_class_of(&jvm->objects,
                            wait->type == LOCK_MONITOR
                                ? objects_handle(&jvm->objects, wait->address + jvm->layout.monitor_object)
                                : wait->address);
}

static struct virtual_search search(struct target *target, uint64_t from, struct arena *arena)
{
    struct jvm *jvm = target->runtime_state;
    struct virtual_batch batch = virtual_list_read(jvm, from, THREADS_PER_SEARCH, arena);
    struct virtual_search found = {.share = batch.share, .next = batch.next, .failed = batch.failed};
    struct wait_offsets offsets = find_wait_offsets(jvm);
    uint64_t latest_class = 0;
    const char *name = NULL;
    list_for_each (thread, &batch.threads) {
        struct virtual_wait wait = wait_of(jvm, *thread, offsets);
        struct virtual_wait *same = NULL;
        list_for_each (other, &found.waits)
            same = other->address == wait.address ? other : same;
        if (same)
            same->seen++;
        if (same || !wait.address)
            continue;
        uint64_t class = class_of_lock(jvm, &wait);
        wait.class = name = class == latest_class ? name : objects_class_name(&jvm->objects, class, arena);
        latest_class = class;
        wait.sort = !name ? NO_LOCK : wait.type == LOCK_MONITOR ? A_LOCK : java_locks_sort(name);
        *list_append(arena, &found.waits) = wait;
    }
    return found;
}

// Platform threads are left out, since the kernel side counts those.
static optional count_waiters(struct target *target, const struct virtual_wait *wait)
{
    struct jvm *jvm = target->runtime_state;
    AUTO_ARENA struct arena arena = {0};
    uint64_t class = class_of_lock(jvm, wait);
    if (!text_equals(objects_class_name(&jvm->objects, class, &arena), wait->class))
        return known(0);
    if (wait->type == LOCK_MONITOR) {
        int32_t count = (int32_t)memory_u32(jvm->memory, wait->address + jvm->layout.monitor_contentions);
        int64_t others = count > 0 ? threads_count_entering(jvm, wait->address) : 0;
        return known(count > others && count < MAX_CONTENTIONS ? count - others : 0);
    }
    if (!text_ends_with(wait->class, "Sync"))
        return (optional){0};
    uint64_t node = fields_reference(jvm, wait->address, "tail"),
             node_class = objects_class_of(&jvm->objects, node);
    uint32_t waiter = fields_offset(jvm, node_class, "waiter"),
             previous = fields_offset(jvm, node_class, "prev");
    int64_t count = 0;
    for (int i = 0; node && i < MAX_WAITERS; i++, node = objects_field(&jvm->objects, node, previous))
        count += virtual_list_is_virtual(jvm, objects_field(&jvm->objects, node, waiter));
    return known(count);
}

// Empty if the chunk is. The saved pc and frame pointer of the innermost frame lie just below that frame.
static struct memory_copy copy_chunk(struct jvm *jvm, uint64_t chunk, struct arena *arena)
{
    uint64_t start = chunk + memory_u32(jvm->memory, jvm_address(jvm, SYM_CHUNK_STACK_OFFSET));
    uint64_t sp = start + (uint32_t)fields_int(jvm, chunk, "sp") * sizeof(uint64_t),
             end = start + (uint32_t)fields_int(jvm, chunk, "size") * sizeof(uint64_t),
             from = sp + ARCH_COMPILED_SAVED_FP;
    if (sp >= end || sp <= start || fields_int(jvm, chunk, "sp") == fields_int(jvm, chunk, "bottom"))
        return (struct memory_copy){0};
    size_t size = MIN(end - from, STACK_COPY_BYTES);
    uint8_t *bytes = arena_allocate(arena, size);
    return memory_copy_of(from, bytes, jvm->memory->read(jvm->memory, from, bytes, size));
}

static bool is_at_rest(struct jvm *jvm, uint64_t thread, uint64_t waits_for, struct wait_offsets offsets)
{
    return !fields_reference(jvm, thread, "carrierThread") &&
           (!waits_for || wait_of(jvm, thread, offsets).address == waits_for);
}

// The thread may run at any moment, and walking is slow, so only the copying lies between the two checks.
static const char *unwind(struct target *target, uint64_t thread, uint64_t waits_for, struct stack *stack,
                          struct arena *arena)
{
    struct jvm *jvm = target->runtime_state;
    AUTO_ARENA struct arena scratch = {0};
    struct memory_copy copies[MAX_CHUNKS] = {0};
    struct wait_offsets offsets = find_wait_offsets(jvm);
    // Its superclass has another field of this name.
    uint32_t continuation = objects_field_offset(&jvm->objects, jvm->virtual_threads.class, "cont");
    if (!is_at_rest(jvm, thread, waits_for, offsets))
        return NULL;
    uint64_t chunk = fields_reference(jvm, objects_field(&jvm->objects, thread, continuation), "tail");
    for (int i = 0; chunk && i < MAX_CHUNKS; i++, chunk = fields_reference(jvm, chunk, "parent"))
        copies[i] = copy_chunk(jvm, chunk, &scratch);
    if (!is_at_rest(jvm, thread, waits_for, offsets))
        return NULL;
    for (int i = 0; i < MAX_CHUNKS && !stack->complete; i++)
        if (copies[i].size)
            java_frames_walk_frozen(jvm, &copies[i].memory, copies[i].address - ARCH_COMPILED_SAVED_FP, stack,
                                    arena);
    const char *name = objects_string(&jvm->objects, fields_reference(jvm, thread, "name"), arena);
    return name && *name ? name : NULL;
}

static const struct runtime_virtual_threads functions = {
    .are_in_use = are_in_use,
    .may_be_hidden = may_be_hidden,
    .carriers = read_carriers,
    .is_mounted_on = is_mounted_on,
    .search = search,
    .count_waiters = count_waiters,
    .unwind = unwind,
    .find_owner = lock_owners_find_for_virtual,
};

void virtual_threads_prepare(struct jvm *jvm)
{
    if (!jvm_has(jvm, SYM_CHUNK_STACK_OFFSET) || !jvm_config(jvm)->os_thread_offset)
        return;
    AUTO_ARENA struct arena arena = {0};
    const struct layout *layout = &jvm->layout;
    for (size_t i = 0; i < MAX_CLASSES_APART; i++) {
        uint64_t class = memory_u64(jvm->memory, layout->thread_class + i * sizeof(uint64_t));
        if (text_equals(objects_class_name(&jvm->objects, class, &arena), "java.lang.VirtualThread"))
            jvm->virtual_threads.class = class;
    }
    if (jvm->virtual_threads.class &&
        (layout->class_state | layout->class_initialized | layout->class_loader_data |
         layout->loader_classes | layout->class_next | layout->monitor_contentions) <= UINT16_MAX)
        jvm->target->virtual_threads = &functions;
    else
        target_lacks(jvm->target, "virtual_threads",
                     "this version does not understand how this JVM keeps them");
}

// Works out what a thread that is going to sleep waits on, and whether that is a lock.
#pragma once

#include "bpf/java_objects.bpf.h"

#define MAX_SITES 16384

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_SITES);
    __type(key, struct site_key);
    __type(value, struct site_node);
} sites SEC(".maps");

static __always_inline struct site_node *site_at(const struct slot *slot, __u64 path)
{
    struct site_key key = {path, slot->owner};
    return bpf_map_lookup_elem(&sites, &key);
}

// glibc has no frame pointers, so the return addresses are read from where user space once found them.
static __always_inline enum site_verdict native_key(const struct slot *slot, struct site_memo *memo,
                                                    struct task_struct *task, const struct pt_regs *regs,
                                                    struct lock_key *key)
{
    __u64 path = site_path(SITE_ROOT_NATIVE, PROGRAM_COUNTER(regs)), sp = STACK_POINTER(regs);
    key->type = LOCK_NATIVE;
    key->address = SYSCALL_ARG0(regs);
    // A thread usually waits where it last did, and one read shows that.
    if (memo->futex == key->address && memo->sp == sp && memo->caller &&
        user_u64(memo->caller_slot) == memo->caller) {
        key->detail = memo->path;
        return memo->verdict;
    }
    __u64 caller_slot = 0, caller = 0;
    for (int depth = 0; depth < MAX_SITE_DEPTH; depth++) {
        const struct site_node *node = site_at(slot, path);
        if (!node)
            break;
        key->detail = path;
        if (node->verdict != SITE_LOOK_FURTHER) {
            *memo = (struct site_memo){key->address, sp, caller_slot, caller, path, node->verdict};
            return node->verdict;
        }
        caller_slot = sp + node->next_offset;
        caller = user_u64(caller_slot);
        path = site_path(path, caller);
    }
    // Until user space has decided, the depth of the stack keeps different callers apart.
    key->detail = site_path(path, THREAD_POINTER(task) - sp);
    return SITE_UNDECIDED;
}

// Between two pauses an address stays the same object's, so a thread that waits there again need not look
// further.
static __always_inline bool waits_again(const struct slot *slot, const struct thread *thread,
                                        struct lock_key *key)
{
    if (thread->wait.key.address != key->address || thread->wait.key.epoch != slot->epoch ||
        thread->wait.is_undecided)
        return false;
    key->detail = thread->wait.key.detail;
    return true;
}

static __always_inline enum site_verdict monitor_key(const struct hotspot_config *jvm,
                                                     const struct thread *thread, struct lock_key *key)
{
    key->type = LOCK_MONITOR;
    key->address = user_u64(thread->runtime_thread + jvm->pending_monitor_offset);
    // Without one, it has the monitor and is stopping for a safepoint.
    if (!key->address)
        return SITE_IDLE;
    __u64 field = key->address + jvm->monitor_object_offset;
    __u64 object = java_root(&jvm->references, jvm->references.by_handle ? user_u64(field) : field);
    key->detail = java_class_bits(&jvm->references, object);
    key->class_may_be_stale = jvm->references.shifted || ~jvm->references.identity_mask;
    return SITE_LOCK;
}

// Unless the collector is concurrent, only a pause moves a thread's object, and that saves a read at each
// park.
static __always_inline __u64 parked_thread_object(const struct slot *slot, struct thread *thread)
{
    const struct hotspot_config *jvm = &slot->config.hotspot;
    if (thread->object && thread->object_epoch == slot->epoch)
        return thread->object;
    thread->object_epoch = slot->epoch;
    bool stays = !jvm->moves_between_pauses && !is_paused(slot);
    __u64 object = java_thread_object(jvm, thread);
    thread->object = stays ? object : 0;
    return object;
}

// The class of a parked thread's blocker tells a lock from a condition, a queue or a future.
static __always_inline enum site_verdict blocker_key(struct slot *slot, struct thread *thread,
                                                     struct lock_key *key)
{
    const struct hotspot_config *jvm = &slot->config.hotspot;
    if (!slot->park_blocker_offset)
        slot->park_blocker_offset = user_u32(jvm->park_blocker_offset_variable);
    __u64 object = slot->park_blocker_offset ? parked_thread_object(slot, thread) : 0;
    __u64 blocker = object ? java_field(&jvm->references, object + slot->park_blocker_offset) : 0;
    if (!blocker)
        return SITE_IDLE;
    key->type = LOCK_PARK_BLOCKER;
    key->address = blocker & jvm->references.identity_mask;
    if (waits_again(slot, thread, key))
        return SITE_LOCK;
    key->detail = java_class_bits(&jvm->references, blocker);
    const struct site_node *node = site_at(slot, site_path(SITE_ROOT_CLASS, key->detail));
    return node ? node->verdict : SITE_UNDECIDED;
}

#define MARK_NOTHING 1

// A word that is the same at each sleep of one wait, and differs at the next wait. It is MARK_NOTHING if
// there was none to read, and 0 for a wait that ends when its thread wakes.
static __always_inline __u64 wait_mark(const struct hotspot_config *jvm, struct thread *thread,
                                       const struct pt_regs *regs, enum lock_type type)
{
    // A mutex retries in a loop that touches few registers. A semaphore's waiter that wakes has its turn.
    if (type == LOCK_NATIVE)
        return (SYSCALL_ARG1(regs) & FUTEX_COMMAND_MASK) == FUTEX_WAIT ? CALLER_REGISTERS_HASH(regs) | 1 : 0;
    // Each wait for one of these locks allocates a node for its queue.
    if (type == LOCK_PARK_BLOCKER)
        return jvm->allocation_mark_offset ? (user_u64(thread->runtime_thread + jvm->allocation_mark_offset) &
                                              jvm->references.identity_mask) |
                                                 1
                                           : 0;
    // The JVM counts each thread's waits for monitors.
    if (!thread->statistics && jvm->statistics_offset)
        thread->statistics = user_u64(thread->runtime_thread + jvm->statistics_offset);
    return thread->statistics ? user_u64(thread->statistics) << 1 | 1 : MARK_NOTHING;
}

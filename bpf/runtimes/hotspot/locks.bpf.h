// Which Java lock a thread that is going to sleep waits for.
#pragma once

#include "bpf/runtimes/hotspot/threads.bpf.h"

// Between two pauses an address stays the same object's, so a thread that waits there again need not look
// further.
static __always_inline bool waits_again(const struct process_state *process,
                                        const struct thread_state *thread, struct lock_key *key)
{
    if (thread->wait.key.address != key->address || thread->wait.key.pause_count != process->pause_count ||
        thread->wait.is_undecided || thread->wait.key.depth)
        return false;
    key->detail = thread->wait.key.detail;
    return true;
}

static __always_inline enum site_kind monitor_key(const struct hotspot_config *jvm,
                                                  const struct thread_state *thread, struct lock_key *key)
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

// A thread waits for a class's initializer in the same way as in Object.wait.
static __always_inline enum site_kind
waiting_monitor_key(const struct hotspot_config *jvm, const struct thread_state *thread, struct lock_key *key)
{
    key->address =
        jvm->waiting_monitor_offset ? user_u64(thread->runtime_thread + jvm->waiting_monitor_offset) : 0;
    return key->address ? SITE_LOOK_FURTHER : SITE_IDLE;
}

// Unless the collector is concurrent, only a pause moves a thread's object, and that saves a read at each
// park.
static __always_inline __u64 parked_thread_object(const struct process_state *process,
                                                  struct thread_state *thread)
{
    const struct hotspot_config *jvm = jvm_config(process);
    if (jvm_thread(thread)->object && jvm_thread(thread)->object_pause_count == process->pause_count)
        return jvm_thread(thread)->object;
    jvm_thread(thread)->object_pause_count = process->pause_count;
    bool stays = !jvm->moves_between_pauses && !is_paused(process);
    __u64 object = java_thread_object(jvm, thread);
    jvm_thread(thread)->object = stays ? object : 0;
    return object;
}

// The class of a parked thread's blocker tells a lock from a condition, a queue or a future.
static __always_inline enum site_kind blocker_key(struct process_state *process, struct thread_state *thread,
                                                  struct lock_key *key)
{
    const struct hotspot_config *jvm = jvm_config(process);
    if (!jvm_state(process)->park_blocker_offset)
        jvm_state(process)->park_blocker_offset = user_u32(jvm->park_blocker_offset_variable);
    __u64 object = jvm_state(process)->park_blocker_offset ? parked_thread_object(process, thread) : 0;
    __u64 blocker =
        object ? java_field(&jvm->references, object + jvm_state(process)->park_blocker_offset) : 0;
    if (!blocker)
        return jvm->initializers_wait_natively ? SITE_LOOK_FURTHER : SITE_IDLE;
    key->type = LOCK_PARK_BLOCKER;
    key->address = blocker & jvm->references.identity_mask;
    if (waits_for_same_condition(process, &thread->site, key))
        return SITE_LOOK_FURTHER;
    if (waits_again(process, thread, key))
        return SITE_LOCK;
    key->detail = java_class_bits(&jvm->references, blocker);
    const struct site_node *node = site_at(process, site_path(SITE_ROOT_CLASS, key->detail));
    return node ? node->kind : SITE_UNDECIDED;
}

static __always_inline bool jvm_wait_key(struct process_state *process, struct thread_state *thread,
                                         struct wait_reading *wait)
{
    __u32 state = os_thread_state(jvm_config(process), thread);
    if (sums_lock_waits && state == OS_THREAD_MONITOR_WAIT)
        wait->kind = monitor_key(jvm_config(process), thread, &wait->key);
    else if (sums_lock_waits && state == OS_THREAD_CONDITION_WAIT)
        wait->kind = blocker_key(process, thread, &wait->key);
    else if (sums_lock_waits && state == OS_THREAD_OBJECT_WAIT)
        wait->kind = waiting_monitor_key(jvm_config(process), thread, &wait->key);
    return state > OS_THREAD_RUNNABLE;
}

// A wait is as idle as the last if what jvm_wait_key() went by is the same. A thread has one futex for
// parking and another for monitors, so its futex stands for its state where only one state is possible.
static __always_inline void jvm_fill_note(const struct process_state *process, struct thread_state *thread,
                                          struct note *note)
{
    const struct hotspot_config *jvm = jvm_config(process);
    if (jvm->thread_state_offset)
        note->state_address = thread->runtime_thread + jvm->thread_state_offset;
    note->safe_states = jvm->safe_states;
    __u32 state = thread->in_runtime_wait ? os_thread_state(jvm, thread) : OS_THREAD_RUNNABLE;
    if (state <= OS_THREAD_RUNNABLE || (sums_lock_waits && state == OS_THREAD_MONITOR_WAIT))
        return;
    if (sums_lock_waits && state == OS_THREAD_CONDITION_WAIT) {
        __u64 object = jvm_state(process)->park_blocker_offset ? parked_thread_object(process, thread) : 0;
        note->proofs[0] = object ? object + jvm_state(process)->park_blocker_offset : 0;
        note->proofs[1] = jvm->moves_between_pauses ? jvm_thread(thread)->object_handle : 0;
        return;
    }
    note->proofs[0] = jvm_thread(thread)->os_thread + jvm->os_thread_state_offset;
    if (state == OS_THREAD_OBJECT_WAIT && jvm->waiting_monitor_offset)
        note->proofs[1] = thread->runtime_thread + jvm->waiting_monitor_offset;
}

static __always_inline __u64 jvm_wait_mark(const struct process_state *process, struct thread_state *thread,
                                           enum lock_type type)
{
    const struct hotspot_config *jvm = jvm_config(process);
    // Each wait for one of these locks allocates a node for its queue.
    if (type != LOCK_MONITOR)
        return jvm->allocation_mark_offset ? (user_u64(thread->runtime_thread + jvm->allocation_mark_offset) &
                                              jvm->references.identity_mask) |
                                                 1
                                           : 0;
    // The JVM counts each thread's waits for monitors.
    if (!jvm_thread(thread)->statistics && jvm->statistics_offset)
        jvm_thread(thread)->statistics = user_u64(thread->runtime_thread + jvm->statistics_offset);
    return jvm_thread(thread)->statistics ? MARK_OF_COUNT(user_u64(jvm_thread(thread)->statistics))
                                          : MARK_NOTHING;
}

// A .NET process's threads: which run managed code, and what one that is going to sleep waits for.
#pragma once

#include "bpf/runtimes/coreclr/state.bpf.h"

// The core has told the collector's threads by their names, and the one that runs a pause.
static __always_inline void clr_thread_role(const struct process_state *process, struct thread_state *thread,
                                            struct task_struct *task)
{
    const struct coreclr_config *clr = clr_config(process);
    if (!thread->runtime_thread && clr->thread.tid && thread->role != ROLE_GC) {
        __u64 blocks = user_u64(THREAD_POINTER(task) + sizeof(void *));
        __u64 found = user_u64(user_u64(blocks + clr->tls_entry) + clr->tls_offset);
        // Its table of TLS blocks can be too short to have the runtime's.
        if (found && user_u64(found + clr->thread.tid) == tid_in_own_namespace(untyped_pid_of(task)))
            thread->runtime_thread = found;
    }
    if (thread->role == ROLE_OTHER && thread->runtime_thread)
        thread->role = ROLE_APPLICATION;
    thread->role_is_settled = thread->role == ROLE_APPLICATION;
}

static __always_inline __u64 managed_mode_address(const struct process_state *process,
                                                  const struct thread_state *thread)
{
    return thread->runtime_thread + clr_config(process)->thread.state + CORECLR_MANAGED_MODE_OFFSET;
}

static __always_inline bool clr_delays_pause(const struct process_state *process,
                                             const struct thread_state *thread)
{
    return user_u32(managed_mode_address(process, thread));
}

// In a pause its object may be on the move.
static __always_inline enum site_kind clr_monitor_key(const struct process_state *process,
                                                      const struct thread_state *thread, struct lock_key *key)
{
    const struct coreclr_config *clr = clr_config(process);
    key->type = LOCK_MONITOR;
    key->class_may_be_stale = is_paused(process);
    if (thread->wait.key.address == key->address && thread->wait.key.pause_count == process->pause_count &&
        !thread->wait.key.depth && !thread->wait.key.class_may_be_stale) {
        key->detail = thread->wait.key.detail;
        return SITE_LOCK;
    }
    __u64 index = user_u32(key->address + clr->sync_index_offset) & CORECLR_SYNC_INDEX_MASK;
    __u64 entry = user_u64(clr->sync_table) + index * CORECLR_SYNC_ENTRY_BYTES;
    key->detail = user_u64(user_u64(entry + CORECLR_SYNC_OBJECT_OFFSET)) & CORECLR_CLASS_MASK;
    return SITE_LOCK;
}

static __always_inline enum coreclr_wait read_managed_wait(const struct process_state *process,
                                                           const struct thread_state *thread,
                                                           struct wait_reading *wait)
{
    __u64 item = user_u64(thread->runtime_thread + clr_config(process)->thread.blocking_item);
    wait->kind = SITE_LOOK_FURTHER;
    if (!item)
        return CORECLR_WAIT_OTHER;
    wait->key.address = user_u64(item);
    if (user_u32(item + offsetof(struct coreclr_blocking_item, is_waiting_for_pulse)))
        return CORECLR_WAIT_FOR_PULSE;
    wait->kind = clr_monitor_key(process, thread, &wait->key);
    return CORECLR_WAIT_IN_RUNTIME;
}

static __always_inline enum coreclr_wait read_initializer_wait(const struct process_state *process,
                                                               const struct thread_state *thread,
                                                               struct wait_reading *wait)
{
    __u64 lock = user_u64(thread->runtime_thread + clr_config(process)->thread.blocking_lock);
    __u64 class = lock ? user_u64(lock + offsetof(struct coreclr_blocking_lock, subject)) : 0;
    if (!class || !CORECLR_IS_CLASS(class))
        return CORECLR_NO_WAIT;
    wait->key.type = LOCK_MONITOR;
    wait->key.address = lock;
    wait->key.detail = class | CORECLR_INITIALIZER;
    wait->kind = SITE_LOCK;
    return CORECLR_WAIT_IN_RUNTIME;
}

static __always_inline __u64 last_frame(const struct process_state *process,
                                        const struct thread_state *thread)
{
    return user_u64(thread->runtime_thread + clr_config(process)->thread.state + CORECLR_LAST_FRAME_OFFSET);
}

// The end of such a wait shows only at a switch.
static __always_inline bool note_wait_for_memory(struct process_state *process, struct thread_state *thread)
{
    if (!clr_thread(thread)->allocating.sp)
        return false;
    if (clr_thread(thread)->allocating_frame != last_frame(process, thread) ||
        !call_is_going(&clr_thread(thread)->allocating, current_task())) {
        clr_thread(thread)->allocating.sp = 0;
        return false;
    }
    if (!clr_thread(thread)->needs_memory)
        follow_every_switch(process, 1);
    return clr_thread(thread)->needs_memory = true;
}

static __always_inline bool clr_wait_key(struct process_state *process, struct thread_state *thread,
                                         struct wait_reading *wait)
{
    const struct coreclr_config *clr = clr_config(process);
    clr_thread(thread)->wait = CORECLR_NO_WAIT;
    if (thread->role != ROLE_APPLICATION)
        return false;
    if (note_wait_for_memory(process, thread))
        return true;
    bool is_managed = user_u32(thread->runtime_thread + clr->thread.state) & CORECLR_THREAD_IS_IN_WAIT;
    if (!sums_lock_waits || !clr->sync_table)
        return is_managed;
    clr_thread(thread)->wait =
        is_managed ? read_managed_wait(process, thread, wait) : read_initializer_wait(process, thread, wait);
    return clr_thread(thread)->wait;
}

// The runtime counts each thread's waits for monitors. Any other wait ends when its thread wakes.
static __always_inline __u64 clr_wait_mark(const struct process_state *process, struct thread_state *thread,
                                           enum lock_type type)
{
    if (type != LOCK_MONITOR)
        return 0;
    return (__u64)user_u32(thread->runtime_thread + clr_config(process)->thread.contentions) << 2 | 2;
}

// A wait is as idle as the last if it is at the same place, and the thread has the same sort of item.
static __always_inline void clr_fill_note(const struct process_state *process, struct thread_state *thread,
                                          struct note *note)
{
    note->state_address = managed_mode_address(process, thread);
    note->safe_states = 1;
    if (SYSCALL_NUMBER(user_registers(current_task())) != SYSCALL_FUTEX)
        return;
    if (!sums_lock_waits)
        note->proofs[0] = note->state_address;
    else if (thread->site.sp == STACK_POINTER(user_registers(current_task())))
        note->proofs[0] = thread->site.caller_slot;
    // The runtime's own waits all pass through the same few functions.
    note->proofs[1] =
        thread->runtime_thread + (thread->in_runtime_wait ? clr_config(process)->thread.blocking_item
                                                          : clr_config(process)->thread.blocking_lock);
}

// A wait for memory runs until the thread last resumed.
static __noinline void end_wait_for_memory(struct process_state *process, struct thread_state *thread)
{
    __u64 began_ns = thread->allocation.began_ns, resumed_ns = thread->resumed_ns;
    follow_every_switch(process, -1);
    struct alloc_stall_event *event =
        alloc_stall_end(process, thread, resumed_ns, resumed_ns > began_ns ? resumed_ns - began_ns : 0);
    if (!event)
        return;
    event->is_held_up = event->thread_name.length = 0;
    bpf_ringbuf_submit(event, wakeup_for(EVENT_ALLOC_STALL));
}

static __always_inline void clr_on_switch_out(struct process_state *process, struct thread_state *thread,
                                              __attribute__((unused)) struct task_struct *task)
{
    if (thread->allocation.began_ns)
        end_wait_for_memory(process, thread);
    if (clr_thread(thread)->needs_memory)
        alloc_stall_begin(process, thread, bpf_ktime_get_ns());
    clr_thread(thread)->needs_memory = false;
}

static __always_inline void clr_fill_capture(__attribute__((unused)) const struct process_state *process,
                                             struct thread_state *thread, struct capture *capture)
{
    if (capture->registers.syscall == SYSCALL_FUTEX)
        capture->in_runtime_wait = clr_thread(thread)->wait;
}

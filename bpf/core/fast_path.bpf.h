// Most switches on a server are threads waiting for a peer, or for work. Those matter only while their
// runtime is held up. At other times they are passed over, and the thread's account says that it is still
// running.
//
// A thread that has been passed over leaves a note, from which its next such switches are recognised with
// next to no reading. Threads share the table's places. One that finds no note of its own takes the full
// path, so a collision costs time but loses nothing.
#pragma once

#include "bpf/core/thread.bpf.h"

#define NOTES 4096
// No pid is longer, and the rest of a word holds any process's index.
#define PID_BITS 22
#define ONE_PAUSE 4096

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE); // which aligns it
    __uint(max_entries, NOTES);
    __type(key, __u32);
    __type(value, struct note);
} notes SEC(".maps");

// The sum of every process's reasons_to_follow.
__u64 reasons_to_follow = 0;

// At a process's id modulo the size, the low bits count the traced processes, and the rest their pauses. It
// is among the globals because each further page that a switch touches is likely to be cold.
__u32 by_process_id[PROCESS_PLACES] = {0};

// Since when the switch program has been attached, or 0 while --light leaves it out.
__u64 switches_since_ns = 0;

static __always_inline __u32 *counts_for(const struct task_struct *task)
{
    return &by_process_id[(__u32)KERNEL(task->tgid) % PROCESS_PLACES];
}

// This runs for every task on the host, and most get no further.
static __always_inline bool may_be_armed(const struct task_struct *task)
{
    return *counts_for(task) % ONE_PAUSE;
}

// Before it is armed. User space takes it off the count.
static __always_inline void count_as_traced(struct process_state *process, const struct task_struct *task)
{
    __u64 before = process->place_plus_one, place_plus_one = (__u32)KERNEL(task->tgid) % PROCESS_PLACES + 1;
    if (before != place_plus_one && swap_if(&process->place_plus_one, before, place_plus_one))
        __sync_fetch_and_add(counts_for(task), 1);
}

// For the current process.
static __always_inline void count_pause(struct process_state *process)
{
    process->pause_count++;
    __sync_fetch_and_add(counts_for(current_task()), ONE_PAUSE);
}

static __always_inline void follow_every_switch(struct process_state *process, __s64 change)
{
    __sync_fetch_and_add(&process->reasons_to_follow, change);
    __sync_fetch_and_add(&reasons_to_follow, change);
}

// In .NET, two threads can race to begin or end a pause.
static __always_inline void follow_pause(struct process_state *process, bool is_open)
{
    if (swap_if(&process->pause_is_followed, !is_open, is_open))
        follow_every_switch(process, is_open ? 1 : -1);
}

static __always_inline bool can_leave_as_running(const struct process_state *process,
                                                 const struct thread_state *thread)
{
    return !process->reasons_to_follow && thread->is_on_cpu && thread->role == ROLE_APPLICATION;
}

// For an idle futex wait. No pause waits for the runtime's housekeeping threads, or for one that has left
// managed code.
static __always_inline bool can_pass_over_wait(const struct process_state *process,
                                               const struct thread_state *thread, enum lock_type type)
{
    if (thread->in_runtime_wait)
        return can_leave_as_running(process, thread);
    if (process->reasons_to_follow || !thread->is_on_cpu || !thread->runtime_thread || type != LOCK_NATIVE)
        return false;
    return thread->role == ROLE_OTHER ||
           (thread->role == ROLE_APPLICATION && !CALL_HOOK(delays_pause, process, thread));
}

// The thread's account says that it has been running, but it has slept since.
static __always_inline void forget_latest_run(struct thread_state *thread)
{
    thread->left_unsafe = false;
    thread->off_since_ns = 0;
}

static __always_inline struct note *place_for_note(const struct task_struct *task)
{
    __u32 place = (__u32)KERNEL(task->pid) % NOTES;
    return bpf_map_lookup_elem(&notes, &place);
}

static __always_inline struct note *note_of(const struct task_struct *task)
{
    struct note *note = place_for_note(task);
    return note && note->owner % (1U << PID_BITS) == (__u32)KERNEL(task->pid) ? note : NULL;
}

static __always_inline void drop_note(struct note *note)
{
    if (note)
        note->owner = note->left_unsafe = 0;
}

// False while every switch of the thread's process is wanted.
static __always_inline bool is_at_ease(const struct note *note)
{
    if (!reasons_to_follow)
        return true;
    const struct process_state *process = process_at(note->owner >> PID_BITS);
    return process && !process->reasons_to_follow;
}

// The same for two waits only if they are at one futex and depth, no pause has moved objects between them,
// and the words that showed the first to be idle are unchanged. A condition variable uses two neighbouring
// futexes by turns. It is 0 if a word cannot be read.
static __always_inline __u32 hash_of_wait(const struct task_struct *task, const struct note *note,
                                          const struct pt_regs *regs)
{
    __u64 hash = site_path(site_path(SYSCALL_ARG0(regs) >> 3, STACK_POINTER(regs)),
                           (__u64)*counts_for(task) << 32 | note->owner);
    for (int i = 0; i < MAX_PROOFS && note->proofs[i]; i++) {
        __u64 word;
        if (bpf_probe_read_user(&word, sizeof(word), (void *)note->proofs[i]))
            return 0;
        hash = site_path(hash, word);
    }
    return (__u32)(hash ^ hash >> 32) | 1;
}

// For the current thread, as its switch is passed over.
static __always_inline void leave_note(const struct process_state *process, struct thread_state *thread,
                                       const struct task_struct *task, const struct pt_regs *regs)
{
    struct note *note = place_for_note(task);
    // Only its note knows that a preempted thread may be holding a pause up, so that one is not replaced.
    if (!note || note->left_unsafe || !thread->is_on_cpu || thread->woken.woke_ns ||
        (thread->role != ROLE_APPLICATION && thread->role != ROLE_OTHER))
        return;
    forget_latest_run(thread);
    *note = (struct note){.owner = (__u32)process->index << PID_BITS | KERNEL(task->pid)};
    if (thread->role == ROLE_APPLICATION && thread->role_is_settled)
        CALL_HOOK(fill_note, process, thread, note);
    else if (SYSCALL_NUMBER(regs) == SYSCALL_FUTEX && !thread->in_runtime_wait)
        note->proofs[0] = thread->site.caller_slot;
    note->idle_wait = note->proofs[0] ? hash_of_wait(task, note, regs) : 0;
}

// It changes a few times a second or more, and is cheaper than the time.
static __always_inline __u32 coarse_time(void)
{
    return bpf_jiffies64() >> 5;
}

// Whether its note is enough for the current thread's leaving the CPU.
static __always_inline bool note_covers(struct note *note, struct task_struct *task, bool sleeps)
{
    if (!is_at_ease(note))
        return false;
    if (!sleeps) {
        const struct process_state *process = process_at(note->owner >> PID_BITS);
        // Throttling looks like preemption, and only the full path reports it.
        if (!process || !note->state_address || process->quota_look_time != coarse_time())
            return false;
        __u32 state = user_u32(note->state_address);
        note->left_unsafe = state >= 32 || !(note->safe_states >> state & 1);
        return true;
    }
    note->left_unsafe = false;
    if (!(task_state(task) & TASK_STATE_INTERRUPTIBLE))
        return false;
    const struct pt_regs *regs = user_registers(task);
    if (SYSCALL_NUMBER(regs) != SYSCALL_FUTEX)
        return syscall_waits_for_peer(SYSCALL_NUMBER(regs));
    return note->idle_wait && note->idle_wait == hash_of_wait(task, note, regs);
}

// Most switches on a server are threads waiting for a peer, or for work. Those matter only while a runtime is
// held up. At other times they are passed over, and the thread's account says that it is still running.
#pragma once

#include "bpf/core/thread.bpf.h"

// The sum of every process's reasons_to_follow.
__u64 reasons_to_follow;

static __always_inline void follow_every_switch(struct process_state *process, __s64 change)
{
    __sync_fetch_and_add(&process->reasons_to_follow, change);
    __sync_fetch_and_add(&reasons_to_follow, change);
}

// In .NET, two threads can race to begin or end a pause.
static __always_inline void follow_pause(struct process_state *process, bool is_open)
{
    if (__sync_lock_test_and_set(&process->pause_is_followed, is_open) != is_open)
        follow_every_switch(process, is_open ? 1 : -1);
}

// This needs no map.
static __always_inline bool can_pass_over(const struct pt_regs *regs)
{
    return !reasons_to_follow && syscall_waits_for_peer(SYSCALL_NUMBER(regs));
}

static __always_inline bool can_leave_as_running(const struct thread_state *thread)
{
    return !reasons_to_follow && thread->is_on_cpu && thread->role == ROLE_APPLICATION;
}

// The thread's account says that it has been running, but it has slept since.
static __always_inline void forget_latest_run(struct thread_state *thread)
{
    thread->left_unsafe = false;
    thread->off_since_ns = 0;
}

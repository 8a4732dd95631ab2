// A Go process's threads. Any of them may run goroutines, mark the heap or stop the world.
#pragma once

#include "bpf/core/runtime.bpf.h"

static __always_inline void go_thread_role(const struct process_state *process, struct thread_state *thread,
                                           __attribute__((unused)) struct task_struct *task)
{
    thread->role = runs_the_pause(process) ? ROLE_PAUSE_RUNNER : ROLE_APPLICATION;
    thread->role_is_settled = thread->role == ROLE_APPLICATION;
}

// Goroutines wait inside the runtime. A thread sleeps on a futex only when it has none to run.
static __always_inline bool go_wait_key(__attribute__((unused)) struct process_state *process,
                                        __attribute__((unused)) struct thread_state *thread,
                                        __attribute__((unused)) struct wait_reading *wait)
{
    return true;
}

// The runtime does not wait for a thread that sleeps in a system call.
static __always_inline bool go_delays_pause(__attribute__((unused)) const struct process_state *process,
                                            __attribute__((unused)) const struct thread_state *thread)
{
    struct task_struct *task = current_task();
    return task_state(task) == TASK_STATE_RUNNABLE || SYSCALL_NUMBER(user_registers(task)) < 0;
}

// Every futex wait is idle, and no state is safe, so any word that can be read will do for both.
static __always_inline void go_fill_note(__attribute__((unused)) const struct process_state *process,
                                         __attribute__((unused)) struct thread_state *thread,
                                         struct note *note)
{
    note->proofs[0] = note->state_address = STACK_POINTER(user_registers(current_task()));
}

// Brings up to date how the current thread has spent the open pause. Only a probe shows that the pause was
// waiting for it, so the core is told that it has stopped.
static __always_inline void go_follow_thread(struct process_state *process, struct thread_state *thread,
                                             __u64 now_ns)
{
    if (thread->lateness.pause_begin_ns != process->pause.begin_ns) {
        __builtin_memset(&thread->lateness, 0, sizeof(thread->lateness));
        thread->lateness.pause_begin_ns = process->pause.begin_ns;
        thread->lateness.has_stopped = true;
        // Its sleep was passed over. If it is one that must stop, it was given work before the pause began.
        if (!thread->off_since_ns && thread->resumed_ns > process->pause.begin_ns)
            queue_since_pause_began(process, thread);
    }
    account(process->index, HANDLE_OF(thread), now_ns);
}

static __always_inline void go_on_switch_out(struct process_state *process, struct thread_state *thread,
                                             __attribute__((unused)) struct task_struct *task)
{
    if (thread->role == ROLE_APPLICATION && is_paused(process))
        go_follow_thread(process, thread, bpf_ktime_get_ns());
}

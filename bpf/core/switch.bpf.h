// All that happens when a thread of a traced process leaves a CPU, and when it gets one.
#pragma once

#include "bpf/core/evidence.bpf.h"
#include "bpf/core/locks.bpf.h"
#include "bpf/core/neighbours.bpf.h"
#include "bpf/core/throttling.bpf.h"

const volatile bool locks_from_scheduler = 0;

static __always_inline bool is_pause_thread(const struct process_state *process,
                                            const struct task_struct *task)
{
    return process->pause.begin_ns && process->pause.task_id == (__u32)KERNEL(task->pid);
}

static __always_inline void resume(struct process_state *process, struct thread_state *thread,
                                   struct task_struct *task, __u64 now_ns)
{
    thread->is_on_cpu = true;
    thread->resumed_ns = thread->running_since_ns = now_ns;
    if (thread->off_activity != ACTIVITY_QUEUED)
        end_blocked_span(process, thread, task, now_ns);
    if (locks_from_scheduler)
        lock_sleep_end(process, thread, task, now_ns, true);
    if (thread->role == ROLE_APPLICATION && !is_paused(process))
        return;
    start_running(thread, task, now_ns);
    count_running(process, thread, true, now_ns);
    if (is_pause_thread(process, task))
        CALL_HOOK(runner_resumes, process, now_ns);
}

// The scheduler's tracepoint does not report every switch on every kernel, and some are passed over. The
// kernel's own count of the thread's CPU time then says when it came back. `sleeps` is its count of sleeps
// before the present one.
static __always_inline void resume_if_missed(struct process_state *process, struct thread_state *thread,
                                             struct task_struct *task, __u64 sleeps, __u64 now_ns)
{
    bool is_new = is_unswitched(thread);
    if (!thread->is_on_cpu) {
        __u64 ran_ns = is_new ? 0 : KERNEL(task->se.sum_exec_runtime) - thread->exec_ns;
        resume(process, thread, task,
               ran_ns < now_ns - thread->off_since_ns ? now_ns - ran_ns : thread->off_since_ns);
    }
    // Nothing is known of a thread that was running at the attach, so it may be late for a pause.
    if (is_new) {
        thread->left_unsafe = true;
    } else if (sleeps != thread->sleeps) {
        __u64 ran_ns = KERNEL(task->se.sum_exec_runtime) - KERNEL(task->se.prev_sum_exec_runtime);
        forget_latest_run(thread);
        if (ran_ns < now_ns - thread->resumed_ns)
            thread->resumed_ns = thread->running_since_ns = now_ns - ran_ns;
    }
    thread->sleeps = sleeps;
}

static __always_inline void wake_tracer_if_due(struct process_state *process, __u64 now_ns)
{
    struct pause_state *pause = &process->pause;
    bool is_slow = is_paused(process) && !pause->synchronized_ns && !pause->is_slow &&
                   now_ns > pause->begin_ns + SLOW_TO_STOP_NS;
    if (is_slow)
        pause->is_slow = true;
    if (is_slow || (wakeup_request == WAKEUP_DUE && !is_paused(process)))
        wake_tracer(process);
}

// Returns the time, or 0 if it had no need of it.
static __always_inline __u64 on_switch_out(struct task_struct *task, bool preempted)
{
    if (!may_be_armed(task))
        return 0;
    bool sleeps = !preempted && task_state(task) != TASK_STATE_RUNNABLE;
    struct note *note = note_of(task);
    if (note && note_covers(note, task, sleeps))
        return 0;
    // It is still set if the thread's return to the CPU was not reported.
    bool left_unsafe = note && note->left_unsafe;
    drop_note(note);
    struct process_state *process;
    struct thread_state *thread = traced_thread(task, &process);
    if (!thread)
        return 0;
    if (!thread->role_is_settled)
        learn_role(process, thread, task);
    const struct pt_regs *regs = user_registers(task);
    bool waits = sleeps && task_state(task) & TASK_STATE_INTERRUPTIBLE;
    bool waits_for_peer = waits && syscall_waits_for_peer(SYSCALL_NUMBER(regs));
    struct wait_reading wait = {.kind = SITE_IDLE};
    thread->in_runtime_wait = false;
    if (locks_from_scheduler && waits)
        lock_wait_read(process, thread, task, regs, &wait);
    if (wait.kind == SITE_IDLE) {
        finish_wait_if_over(process, thread, task, waits_for_peer || (sleeps && !may_be_a_detour(thread)));
        if (waits_for_peer ? !process->reasons_to_follow
                           : can_pass_over_wait(process, thread, wait.key.type)) {
            leave_note(process, thread, task, regs);
            return 0;
        }
    }

    __u64 now_ns = bpf_ktime_get_ns();
    resume_if_missed(process, thread, task, KERNEL(task->nvcsw) - sleeps, now_ns);
    thread->left_unsafe |= left_unsafe;
    thread->sleeps = KERNEL(task->nvcsw);
    CALL_HOOK(on_switch_out, process, thread, task);
    lock_wait_begin(process, thread, task, regs, &wait, now_ns);

    bool unsafe = is_unsafe(process, thread);
    if (thread->role == ROLE_PAUSE_RUNNER || thread->role == ROLE_GC)
        account(process->index, HANDLE_OF(thread), now_ns);
    else if (thread->role == ROLE_APPLICATION && may_have_waited_for(process, thread, now_ns))
        follow_lateness(process, thread, unsafe, now_ns);
    count_running(process, thread, false, now_ns);
    count_cpu(process, thread, task);
    if (is_pause_thread(process, task))
        CALL_HOOK(runner_leaves, process, task, now_ns);

    thread->is_on_cpu = false;
    thread->left_unsafe = unsafe;
    thread->off_since_ns = now_ns;
    thread->exec_ns = KERNEL(task->se.sum_exec_runtime);
    thread->run_delay_ns = run_delay_ns(task);
    enum activity reason = sleeps ? reason_for_sleep(task, regs) : ACTIVITY_QUEUED;
    thread->off_activity = reason == ACTIVITY_IDLE && thread->wait.key.type && !thread->wait.is_undecided
                               ? ACTIVITY_LOCK
                               : reason;
    if (sleeps)
        begin_blocked_span(process, thread, regs, now_ns);
    report_throttling_if_due(process, now_ns);
    wake_tracer_if_due(process, now_ns);
    return now_ns;
}

// It was preempted before the pause, and only the part of its wait that is in the pause matters.
static __always_inline void queue_since_pause_began(const struct process_state *process,
                                                    struct thread_state *thread)
{
    thread->left_unsafe = true;
    thread->off_activity = ACTIVITY_QUEUED;
    thread->off_since_ns = process->pause.begin_ns;
}

static __always_inline void on_switch_in(struct task_struct *task, __u64 now_ns)
{
    if (!may_be_armed(task))
        return;
    struct note *note = note_of(task);
    bool left_unsafe = note && note->left_unsafe;
    if (left_unsafe)
        note->left_unsafe = false;
    if (note && is_at_ease(note))
        return;
    drop_note(note);
    struct process_state *process;
    struct thread_state *thread = traced_thread(task, &process);
    if (!thread || can_leave_as_running(process, thread))
        return;
    if (thread->sleeps != KERNEL(task->nvcsw))
        forget_latest_run(thread);
    if (left_unsafe && is_paused(process))
        queue_since_pause_began(process, thread);
    thread->sleeps = KERNEL(task->nvcsw);
    now_ns = now_ns ? now_ns : bpf_ktime_get_ns();
    note_queuing(process, thread, task, now_ns);
    resume(process, thread, task, now_ns);
}

// Leaves a thread as if it had not been switched since the attach. A wait in progress is not counted.
static __always_inline void forget_switches(struct process_state *process, struct thread_state *thread,
                                            struct task_struct *task, __u64 now_ns)
{
    end_runtime_io(process, thread);
    lock_sleep_end(process, thread, task, now_ns, false);
    finish_woken_wait(process->index, HANDLE_OF(thread));
    count_running(process, thread, false, now_ns);
    forget_latest_run(thread);
    thread->is_on_cpu = false;
    thread->running_since_ns = 0;
    thread->off_activity = ACTIVITY_IDLE;
}

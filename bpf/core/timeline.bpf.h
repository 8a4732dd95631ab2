// Accounts for the time of the threads that a pause can wait for, as they are switched, so that no probe has
// to walk a process's threads. A stretch off the CPU is accounted for only once the thread is running again,
// because only then has the kernel added its time on the run queue.
#pragma once

#include "bpf/core/capture.bpf.h"

// A shorter wait for a CPU is not worth looking for a quota.
#define SHORTEST_THROTTLING_NS 200000
// The VM thread can see that a thread has stopped a little before that thread leaves the CPU.
#define STOPPING_GRACE_NS 500000

// gc_running is one word, so that it can be read whole. Its low bits count the GC threads that are on a CPU.
// The rest is their finished time less the times at which those began, so that adding now for each gives the
// total.
#define RUNNING_COUNT_BITS 12
#define RUNNING_NS_MASK (~0ULL >> RUNNING_COUNT_BITS)

static __always_inline __u64 gc_running_ns(const struct process_state *process, __u64 now_ns)
{
    __u64 word = *(volatile const __u64 *)&process->gc_running;
    return ((word >> RUNNING_COUNT_BITS) + (word & ((1 << RUNNING_COUNT_BITS) - 1)) * now_ns) &
           RUNNING_NS_MASK;
}

static __always_inline void count_running(struct process_state *process, struct thread_state *thread,
                                          bool running, __u64 now_ns)
{
    if (thread->is_counted_running == running || (running && thread->role != ROLE_GC))
        return;
    thread->is_counted_running = running;
    __u64 change = (now_ns << RUNNING_COUNT_BITS) - 1;
    __sync_fetch_and_add(&process->gc_running, running ? -change : change);
}

static __always_inline __u64 overlap_ns(__u64 from_ns, __u64 to_ns, __u64 window_from_ns, __u64 window_to_ns)
{
    from_ns = from_ns > window_from_ns ? from_ns : window_from_ns;
    to_ns = window_to_ns && window_to_ns < to_ns ? window_to_ns : to_ns;
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

// A thread that has been seen to be late is followed until it next leaves the CPU, however long that takes.
static __always_inline bool may_have_waited_for(const struct process_state *process,
                                                const struct thread_state *thread, __u64 now_ns)
{
    return is_paused(process) &&
           (!process->pause.synchronized_ns || thread->lateness.pause_begin_ns == process->pause.begin_ns ||
            now_ns < process->pause.synchronized_ns + STOPPING_GRACE_NS);
}

// These two are global so that each is verified only once.
__noinline int charge(__u32 process_index, HANDLE(struct thread_state) handle, __u32 activity, __u64 from_ns,
                      __u64 to_ns)
{
    struct thread_state *thread = VALUE_OF(&threads, handle);
    struct process_state *process = process_at(process_index);
    if (!process || !thread || to_ns <= from_ns)
        return 0;
    activity %= ACTIVITY_COUNT;
    struct pause_state *pause = &process->pause;
    if (thread->role == ROLE_GC && activity > ACTIVITY_RUNNING)
        __sync_fetch_and_add(&process->gc_times.ns[activity], to_ns - from_ns);
    if (!pause->begin_ns || pause->is_postponed)
        return 0;
    __u64 stopping_ns = overlap_ns(from_ns, to_ns, pause->begin_ns, pause->synchronized_ns);
    __u64 stopped_ns =
        pause->synchronized_ns ? overlap_ns(from_ns, to_ns, pause->synchronized_ns, pause->released_ns) : 0;
    if (thread->role == ROLE_APPLICATION) {
        thread->lateness.times.ns[activity] += stopping_ns;
    } else if (thread->role == ROLE_PAUSE_RUNNER) {
        pause->event.runner_stopping.ns[activity] += stopping_ns;
        pause->event.runner.ns[activity] += stopped_ns;
    } else if (stopped_ns && activity != ACTIVITY_IDLE) {
        __sync_fetch_and_add(&pause->event.workers.ns[activity], stopped_ns);
    }
    return 0;
}

static __always_inline void account_time_off(struct process_state *process, struct thread_state *thread,
                                             struct task_struct *task)
{
    __u64 off_ns = thread->off_since_ns, resumed_ns = thread->resumed_ns, woke_ns = off_ns;
    __u64 delay_ns = run_delay_ns(task) - thread->run_delay_ns;
    if (thread->off_activity != ACTIVITY_QUEUED && delay_ns < resumed_ns - off_ns)
        woke_ns = resumed_ns - delay_ns;
    __u64 released_ns = resumed_ns - woke_ns > SHORTEST_THROTTLING_NS
                            ? throttled_until_ns(process->index, woke_ns, resumed_ns)
                            : woke_ns;
    charge(process->index, HANDLE_OF(thread), thread->off_activity, off_ns, woke_ns);
    if (released_ns > woke_ns)
        charge(process->index, HANDLE_OF(thread), ACTIVITY_THROTTLED, woke_ns, released_ns);
    charge(process->index, HANDLE_OF(thread), ACTIVITY_QUEUED, released_ns, resumed_ns);
}

static __always_inline void account_gc_cpu(struct process_state *process, struct task_struct *task,
                                           __u64 since_ns, __u64 now_ns)
{
    // A worker that is slow to go to sleep must not bring one collection's time into the next.
    if (CALL_HOOK(is_in_old_pool, process, task) || is_named_for_pool(process, task, POOL_OLD))
        __sync_fetch_and_add(&process->gc_cpu_ns[POOL_OLD], now_ns - since_ns);
    else
        __sync_fetch_and_add(&process->gc_cpu_ns[POOL_MAIN],
                             overlap_ns(since_ns, now_ns, process->collection_began_ns, 0));
}

static __always_inline void account_kernel_counters(struct process_state *process,
                                                    struct thread_state *thread, struct task_struct *task)
{
    struct pause_event *event = &process->pause.event;
    if (!is_paused(process) || thread->running_since_ns < process->pause.begin_ns)
        return;
    if (thread->role == ROLE_APPLICATION) {
        thread->lateness.major_faults += KERNEL(task->maj_flt) - thread->major_faults;
        return;
    }
    __sync_fetch_and_add(&event->sampled_user_ns, KERNEL(task->utime) - thread->user_ns);
    __sync_fetch_and_add(&event->sampled_system_ns, KERNEL(task->stime) - thread->system_ns);
    __sync_fetch_and_add(&event->major_faults, KERNEL(task->maj_flt) - thread->major_faults);
}

static __always_inline void start_running(struct thread_state *thread, struct task_struct *task, __u64 now_ns)
{
    thread->running_since_ns = now_ns;
    thread->stolen_ns = stolen_ns(task);
    thread->user_ns = KERNEL(task->utime);
    thread->system_ns = KERNEL(task->stime);
    thread->major_faults = KERNEL(task->maj_flt);
}

// A thread does not run while its CPU is stolen. When that happened is not known, so it is put last.
static __always_inline __u64 ran_until_ns(const struct thread_state *thread, struct task_struct *task,
                                          __u64 now_ns)
{
    // An application thread's counters are noted only if it resumes in a pause.
    if (thread->role == ROLE_APPLICATION)
        return now_ns;
    __u64 lost_ns = stolen_ns(task) - thread->stolen_ns;
    return lost_ns < now_ns - thread->running_since_ns ? now_ns - lost_ns : thread->running_since_ns;
}

// Brings the current task's account up to now.
__noinline int account(__u32 process_index, HANDLE(struct thread_state) handle, __u64 now_ns)
{
    struct thread_state *thread = VALUE_OF(&threads, handle);
    struct process_state *process = process_at(process_index);
    struct task_struct *task = current_task();
    // A probe can itself be preempted, and then the thread has been accounted for past `now_ns`.
    if (!process || !thread || !thread->running_since_ns || thread->running_since_ns > now_ns)
        return 0;
    if (thread->off_since_ns)
        account_time_off(process, thread, task);
    thread->off_since_ns = 0;
    __u64 until_ns = ran_until_ns(thread, task, now_ns);
    charge(process_index, HANDLE_OF(thread), ACTIVITY_RUNNING, thread->running_since_ns, until_ns);
    charge(process_index, HANDLE_OF(thread), ACTIVITY_QUEUED, until_ns, now_ns);
    if (thread->role == ROLE_GC)
        account_gc_cpu(process, task, thread->running_since_ns, until_ns);
    account_kernel_counters(process, thread, task);
    start_running(thread, task, now_ns);
    return 0;
}

static __always_inline struct thread_state *account_current(struct process_state *process, __u64 now_ns)
{
    struct thread_state *thread = current_thread(process);
    if (thread && (thread->role == ROLE_PAUSE_RUNNER || thread->role == ROLE_GC))
        account(process->index, HANDLE_OF(thread), now_ns);
    return thread;
}

// How much of a process's CPU time goes to its collector, by the kernel's own count for each thread.
static __always_inline void count_cpu(struct process_state *process, struct thread_state *thread,
                                      struct task_struct *task)
{
    if (!process->config.counts_cpu && thread->role != ROLE_GC && thread->role != ROLE_PAUSE_RUNNER)
        return;
    __u64 ns = KERNEL(task->se.sum_exec_runtime) - thread->counted_cpu_ns;
    thread->counted_cpu_ns = KERNEL(task->se.sum_exec_runtime);
    if (process->config.counts_cpu)
        __sync_fetch_and_add(&process->cpu_use.process_ns, ns);
    if (works_for_collector(process, thread->role))
        __sync_fetch_and_add(&process->cpu_use.gc_ns, ns);
}

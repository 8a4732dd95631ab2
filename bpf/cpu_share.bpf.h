// How much of a process's CPU time goes to its collector, by the kernel's own count for each thread.
#pragma once

#include "bpf/cpu_share.h"
#include "bpf/thread.bpf.h"

// A thread with no count yet has been on its CPU since the attach, or since it started.
static __always_inline __u64 uncounted_cpu_ns(const struct slot *slot, const struct thread *thread,
                                              struct task_struct *task, __u64 now_ns)
{
    __u64 cpu_ns = task->se.sum_exec_runtime;
    if (thread && thread->counted_cpu_ns)
        return cpu_ns - thread->counted_cpu_ns;
    return cpu_ns < now_ns - slot->attached_ns ? cpu_ns : now_ns - slot->attached_ns;
}

static __always_inline void count_cpu(struct slot *slot, struct thread *thread, struct task_struct *task,
                                      __u64 now_ns)
{
    if (!slot->config.counts_cpu && thread->role != ROLE_GC && thread->role != ROLE_VM)
        return;
    __u64 ns = uncounted_cpu_ns(slot, thread, task, now_ns);
    thread->counted_cpu_ns = task->se.sum_exec_runtime;
    if (slot->config.counts_cpu)
        __sync_fetch_and_add(&slot->cpu_use.process_ns, ns);
    if (works_for_collector(slot, thread->role))
        __sync_fetch_and_add(&slot->cpu_use.gc_ns, ns);
}

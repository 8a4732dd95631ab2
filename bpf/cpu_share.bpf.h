// How much of a process's CPU time goes to its collector, by the kernel's own count for each thread.
#pragma once

#include "bpf/cpu_share.h"
#include "bpf/thread.bpf.h"

static __always_inline void count_cpu(struct slot *slot, struct thread *thread, struct task_struct *task)
{
    if (!slot->config.counts_cpu && thread->role != ROLE_GC && thread->role != ROLE_VM)
        return;
    __u64 ns = task->se.sum_exec_runtime - thread->counted_cpu_ns;
    thread->counted_cpu_ns = task->se.sum_exec_runtime;
    if (slot->config.counts_cpu)
        __sync_fetch_and_add(&slot->cpu_use.process_ns, ns);
    if (works_for_collector(slot, thread->role))
        __sync_fetch_and_add(&slot->cpu_use.gc_ns, ns);
}

// The CPU time of the VM thread and the GC threads, counted as they are switched, so that no probe has to
// walk a process's threads.
#pragma once

#include "bpf/thread.bpf.h"

static __always_inline void cpu_restart(struct thread *thread, struct task_struct *task, __u64 now_ns)
{
    thread->running_since_ns = now_ns;
    if (thread->role == ROLE_APPLICATION)
        return;
    thread->user_ns = task->utime;
    thread->system_ns = task->stime;
}

// Both generations' workers are of one class: "ZWorkerOld#0" and "ZDriverMajor" differ only by name.
static __always_inline enum gc_pool pool_of(const struct task_struct *task)
{
    return task->comm[0] == 'Z' && (task->comm[7] == 'O' || (task->comm[7] == 'M' && task->comm[8] == 'a'))
               ? POOL_OLD
               : POOL_MAIN;
}

// Counts what the current task has run since it was last counted.
static __always_inline void cpu_flush(struct slot *slot, struct thread *thread, struct task_struct *task,
                                      __u64 now_ns)
{
    __u64 since_ns = thread->running_since_ns, pause_ns = slot->pause.begin_ns;
    if (thread->role != ROLE_GC && thread->role != ROLE_VM)
        return;
    if (since_ns && thread->role == ROLE_GC) {
        // A worker that is slow to go to sleep must not bring one collection's time into the next.
        enum gc_pool pool = pool_of(task);
        __u64 from_ns =
            pool == POOL_MAIN && since_ns < slot->collection_began_ns ? slot->collection_began_ns : since_ns;
        if (from_ns < now_ns)
            __sync_fetch_and_add(pool == POOL_MAIN ? &slot->gc_cpu_ns[POOL_MAIN] : &slot->gc_cpu_ns[POOL_OLD],
                                 now_ns - from_ns);
    }
    if (since_ns && since_ns < now_ns && pause_ns && pause_ns < now_ns) {
        struct pause_cpu *cpu = &slot->pause.cpu;
        __sync_fetch_and_add(thread->role == ROLE_GC ? &cpu->gc_ns : &cpu->vm_ns,
                             now_ns - (since_ns > pause_ns ? since_ns : pause_ns));
        if (since_ns >= pause_ns) {
            __sync_fetch_and_add(&cpu->sampled_user_ns, task->utime - thread->user_ns);
            __sync_fetch_and_add(&cpu->sampled_system_ns, task->stime - thread->system_ns);
        }
    }
    cpu_restart(thread, task, now_ns);
}

static __always_inline struct thread *cpu_flush_current(struct slot *slot, __u64 now_ns)
{
    struct thread *thread = current_thread(slot);
    // A probe can itself be preempted, and then the thread has been counted past `now_ns`.
    if (thread && thread->running_since_ns <= now_ns)
        cpu_flush(slot, thread, bpf_get_current_task_btf(), now_ns);
    return thread;
}

// Why a thread is off the CPU.
#pragma once

#include "bpf/core/thread.bpf.h"

#define NO_QUOTA (~0ULL)

static __always_inline enum activity reason_for_sleep(struct task_struct *task, const struct pt_regs *regs)
{
    if (task_state(task) & TASK_STOPPED_OR_FROZEN || KERNEL(task->flags) & PF_FROZEN ||
        KERNEL(task->jobctl) & JOBCTL_TRAP_FREEZE)
        return ACTIVITY_SUSPENDED;
    long syscall = SYSCALL_NUMBER(regs);
    // Outside a system call, only a fault can put a thread to sleep.
    if (syscall < 0)
        return ACTIVITY_FAULT;
    // Those that change mappings sleep for mmap_lock.
    return syscall_is_io(syscall)              ? ACTIVITY_IO
           : syscall_changes_mappings(syscall) ? ACTIVITY_LOCK
                                               : ACTIVITY_IDLE;
}

// The kernel counts time on a run queue, throttled time included, if it was built to.
static __always_inline __u64 run_delay_ns(struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info) ? KERNEL(task->sched_info.run_delay) : 0;
}

// For how long a hypervisor has kept the task's CPU from running, if the kernel was built to count that.
static __always_inline __u64 stolen_ns(struct task_struct *task)
{
    bool is_counted = bpf_core_field_exists(task->se.cfs_rq) && bpf_core_field_exists(task->se.cfs_rq->rq) &&
                      bpf_core_field_exists(task->se.cfs_rq->rq->prev_steal_time_rq);
    return is_counted ? KERNEL(KERNEL(KERNEL(task->se.cfs_rq)->rq)->prev_steal_time_rq) : 0;
}

// The CPU controller's group, on cgroup v1 and v2 alike. NULL on a kernel without quotas.
static __always_inline struct task_group *cpu_group_of(struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_task_group->cfs_bandwidth.quota) ? KERNEL(task->sched_task_group)
                                                                              : NULL;
}

#define for_each_cpu_group(group, level, task)                                                               \
    for (group = cpu_group_of(task), level = 0; group && level < MAX_CGROUP_LEVELS;                          \
         group = KERNEL(group->parent), level++)

static __always_inline void remember_throttling(struct process_state *process, struct task_struct *task)
{
    struct task_group *group;
    int level;
    for_each_cpu_group (group, level, task)
        process->throttled_before_ns[level] = KERNEL(group->cfs_bandwidth.throttled_time);
}

// Gives the quota of the group that has been throttled most.
static __always_inline __u64 total_throttled_ns(struct task_struct *task, struct cpu_quota *quota)
{
    struct task_group *group;
    int level;
    __u64 total_ns = 0, most_ns = 0;
    for_each_cpu_group (group, level, task) {
        __u64 throttled_ns = KERNEL(group->cfs_bandwidth.throttled_time);
        total_ns += throttled_ns;
        if (KERNEL(group->cfs_bandwidth.quota) != NO_QUOTA && throttled_ns >= most_ns) {
            most_ns = throttled_ns;
            *quota =
                (struct cpu_quota){KERNEL(group->cfs_bandwidth.quota), KERNEL(group->cfs_bandwidth.period)};
        }
    }
    return total_ns;
}

// Until when the current task, which waited for a CPU between these times, was held back by a quota.
// Throttling always ends when a period does, and a group's total grows only then. The total is over all CPUs,
// so it is no more than a bound.
__noinline __u64 throttled_until_ns(__u32 process_index, __u64 from_ns, __u64 to_ns)
{
    struct process_state *process = process_at(process_index);
    struct task_group *group;
    int level;
    if (!process)
        return from_ns;
    for_each_cpu_group (group, level, current_task()) {
        __u64 period_ns = KERNEL(group->cfs_bandwidth.period),
              next_ns = KERNEL(group->cfs_bandwidth.period_timer._softexpires);
        __u64 throttled_ns =
            KERNEL(group->cfs_bandwidth.throttled_time) - process->throttled_before_ns[level];
        if (KERNEL(group->cfs_bandwidth.quota) == NO_QUOTA || !throttled_ns || !period_ns)
            continue;
        __u64 refilled_ns =
            next_ns > to_ns ? next_ns - (next_ns - to_ns + period_ns - 1) / period_ns * period_ns : next_ns;
        if (refilled_ns > from_ns) {
            process->quota = (struct cpu_quota){KERNEL(group->cfs_bandwidth.quota), period_ns};
            return refilled_ns - from_ns < throttled_ns ? refilled_ns : from_ns + throttled_ns;
        }
    }
    return from_ns;
}

// Which processes had the CPUs that a pause wanted. Nothing is counted until one of the pause's threads has
// queued for a CPU. From then until the pause ends, that CPU's time is put down to whoever runs there.
#pragma once

#include "bpf/core/evidence.bpf.h"

#define SHORTEST_QUEUING_NS (NS_PER_MS / 2)
// Shorter turns would only crowd the table.
#define SHORTEST_TURN_NS 50000

struct wanted_cpu {
    __u64 pause_begin_ns; // 0 if no pause wants it
    __u64 switched_ns;
    __u32 process_index;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct wanted_cpu);
} wanted_cpus SEC(".maps");

static __always_inline struct wanted_cpu *this_cpu(void)
{
    __u32 only = 0;
    return bpf_map_lookup_elem(&wanted_cpus, &only);
}

// Counts the turn that the current task is ending, but no more than `most_ns` of it. In a full table, the
// process with the least gives way.
__noinline int count_turn(__u32 process_index, __u64 most_ns)
{
    struct process_state *process = process_at(process_index);
    struct task_struct *task = current_task();
    __u64 ns = KERNEL(task->se.sum_exec_runtime) - KERNEL(task->se.prev_sum_exec_runtime);
    ns = ns < most_ns ? ns : most_ns;
    if (!process || !KERNEL(task->pid) || ns < SHORTEST_TURN_NS)
        return 0;
    struct task_struct *leader = KERNEL(task->group_leader);
    struct cpu_user *users = process->neighbours.users, *least = users;
    for (int i = 0; i < MAX_CPU_USERS; i++) {
        if (users[i].task_id == (__u32)KERNEL(leader->pid)) {
            __sync_fetch_and_add(&users[i].ns, ns);
            return 0;
        }
        least = users[i].ns < least->ns ? &users[i] : least;
    }
    __u64 least_ns = least->ns;
    if (least_ns >= ns || !swap_if(&least->ns, least_ns, ns))
        return 0;
    least->task_id = KERNEL(leader->pid);
    least->pid = tid_in_our_namespace(untyped_pid_of(leader));
    bpf_core_read_str(least->comm, sizeof(least->comm), &leader->comm);
    return 0;
}

// For every switch while any process is paused.
static __always_inline void follow_wanted_cpu(struct task_struct *from)
{
    struct wanted_cpu *cpu = this_cpu();
    if (!cpu || !cpu->pause_begin_ns)
        return;
    const struct process_state *process = process_at(cpu->process_index);
    if (!process || !is_paused(process) || process->pause.begin_ns != cpu->pause_begin_ns) {
        cpu->pause_begin_ns = 0;
        return;
    }
    __u64 now_ns = bpf_ktime_get_ns();
    if (!may_be_traced(from) || process_of(from) != process)
        count_turn(cpu->process_index, now_ns - cpu->switched_ns);
    cpu->switched_ns = now_ns;
}

// A thread of the paused process is about to take the CPU from the current task.
__noinline int want_cpu(__u32 process_index, __u64 queued_ns, __u64 now_ns)
{
    struct process_state *process = process_at(process_index);
    struct wanted_cpu *cpu = this_cpu();
    __u64 begin_ns = process ? process->pause.begin_ns : 0;
    if (!process || !cpu || !begin_ns || begin_ns > now_ns)
        return 0;
    if (process->neighbours.header.time_ns != begin_ns) {
        __builtin_memset(&process->neighbours, 0, sizeof(process->neighbours));
        process->neighbours.header.time_ns = begin_ns;
    }
    // The process's own turns count only when they are known to have kept one of its threads waiting.
    if (cpu->pause_begin_ns != begin_ns || process_of(current_task()) == process)
        count_turn(process_index, queued_ns < now_ns - begin_ns ? queued_ns : now_ns - begin_ns);
    *cpu = (struct wanted_cpu){begin_ns, now_ns, process_index};
    return 0;
}

// For a task that is about to run. It needs a kernel that was built to count that.
static __always_inline __u64 queued_for_ns(struct task_struct *task)
{
    bool is_counted = bpf_core_field_exists(task->sched_info) && bpf_core_field_exists(task->se.cfs_rq) &&
                      bpf_core_field_exists(task->se.cfs_rq->rq);
    if (!is_counted || !KERNEL(task->sched_info.last_queued))
        return 0;
    __s64 ns = KERNEL(KERNEL(KERNEL(task->se.cfs_rq)->rq)->clock) - KERNEL(task->sched_info.last_queued);
    return ns > 0 ? ns : 0;
}

static __always_inline void note_queuing(const struct process_state *process,
                                         const struct thread_state *thread, struct task_struct *task,
                                         __u64 now_ns)
{
    if (!is_paused(process) ||
        !(is_runtime_worker(thread) || (thread->left_unsafe && !process->pause.synchronized_ns)))
        return;
    __u64 queued_ns = queued_for_ns(task);
    if (queued_ns >= SHORTEST_QUEUING_NS)
        want_cpu(process->index, queued_ns, now_ns);
}

static __always_inline void send_neighbours(struct process_state *process)
{
    if (process->pause.begin_ns && process->neighbours.header.time_ns == process->pause.begin_ns)
        emit(process, EVENT_NEIGHBOURS, &process->neighbours, sizeof(process->neighbours));
}

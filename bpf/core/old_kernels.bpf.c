// The programs that do what task storage would. Only the build for old kernels has them.
#include "bpf/core/thread.bpf.h"

SEC("iter/task")
int enrol_processes(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || task->pid != task->tgid)
        return 0;
    __u64 pid = tid_in_our_namespace(untyped_pid_of(task));
    const __u32 *enrolment = bpf_map_lookup_elem(&enrolled, &pid);
    if (enrolment && bpf_map_update_elem(&enrolled, &task, enrolment, BPF_ANY) == 0)
        bpf_map_delete_elem(&enrolled, &pid);
    return 0;
}

#define FORGET_TASK(name, task)                                                                              \
    if (name##_hooks.task_map)                                                                               \
        bpf_map_delete_elem(name##_hooks.task_map, &(task));

// This comes before its address can be another task's.
SEC("tp_btf/sched_process_free")
int on_task_free(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    bpf_map_delete_elem(&enrolled, &task);
    bpf_map_delete_elem(&threads, &task);
    FOR_EACH_RUNTIME(FORGET_TASK, task)
    return 0;
}

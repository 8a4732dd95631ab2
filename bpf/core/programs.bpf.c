// The programs that serve every runtime. Each runtime adds one of its own, for its uprobes.
#include "bpf/core/switch.bpf.h"

// The kernel lets only GPL-compatible programs read a process's memory.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

// These two give storage to the threads that start after a process is enrolled, and to those from before.
SEC("tp_btf/task_newtask")
int on_new_task(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct process_state *process = may_be_traced(task) ? process_of(task) : NULL;
    if (!process)
        return 0;
    drop_note(note_of(task)); // of an earlier thread with its pid
    allocate_thread(process, task);
    return 0;
}

SEC("iter/task")
int allocate_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct process_state *process = task && may_be_traced(task) ? process_of(task) : NULL;
    if (!process || process->armed)
        return 0;
    count_as_traced(process, task);
    drop_note(note_of(task));
    struct thread_state *thread = allocate_thread(process, task);
    if (thread)
        thread->counted_cpu_ns = KERNEL(task->se.sum_exec_runtime);
    return 0;
}

// For --light, while on_switch is not attached.
SEC("iter/task")
int reset_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct process_state *process = task && may_be_traced(task) ? process_of(task) : NULL;
    if (!process)
        return 0;
    drop_note(note_of(task));
    struct thread_state *thread = task_value(&threads, task, false);
    if (thread && thread->generation == process->generation)
        forget_switches(process, thread, task, bpf_ktime_get_ns());
    return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct task_struct *from = (struct task_struct *)arguments[1], *to = (struct task_struct *)arguments[2];
    if (reasons_to_follow)
        follow_wanted_cpu(from);
    // Half of all switches are to or from the idle task.
    __u64 now_ns = from->pid ? on_switch_out(from, (bool)arguments[0]) : 0;
    if (to->pid)
        on_switch_in(to, now_ns);
    return 0;
}

// A fault that has to read a file puts a page in the cache first. A folio starts as its first page does.
SEC("tp_btf/mm_filemap_add_to_page_cache")
int on_page_cache_miss(__u64 *arguments)
{
    struct process_state *process;
    struct task_struct *task = current_task();
    struct thread_state *thread = traced_thread(task, &process);
    if (thread && SYSCALL_NUMBER(user_registers(task)) < 0)
        thread->blocked.inode = BPF_CORE_READ((struct page *)arguments[0], mapping, host, i_ino);
    return 0;
}

SEC("tp_btf/task_rename")
int on_rename(__u64 *arguments)
{
    struct process_state *process;
    struct task_struct *task = current_task();
    struct thread_state *thread = traced_thread(task, &process);
    if (thread && KERNEL(task->pid) == ((struct task_struct *)arguments[0])->pid) {
        learn_role(process, thread, task);
        CALL_HOOK(on_rename, process, thread, (const char *)arguments[1]);
    }
    return 0;
}

// The other source of futex waits. User space attaches these two itself.
SEC("tracepoint")
int on_futex_enter(__attribute__((unused)) void *context)
{
    struct process_state *process;
    struct task_struct *task = current_task();
    const struct pt_regs *regs = user_registers(task);
    struct thread_state *thread = is_futex_wait(regs) ? traced_thread(task, &process) : NULL;
    struct wait_reading wait = {.kind = SITE_IDLE};
    if (!thread)
        return 0;
    lock_wait_read(process, thread, task, regs, &wait);
    lock_wait_begin(process, thread, task, regs, &wait, bpf_ktime_get_ns());
    return 0;
}

SEC("tracepoint")
int on_futex_exit(__attribute__((unused)) void *context)
{
    struct process_state *process;
    struct task_struct *task = current_task();
    struct thread_state *thread = is_futex_wait(user_registers(task)) ? traced_thread(task, &process) : NULL;
    if (thread)
        lock_sleep_end(process, thread, task, bpf_ktime_get_ns(),
                       SYSCALL_RESULT(user_registers(task)) != -EAGAIN ||
                           thread->wait.since_ns == thread->woken.since_ns);
    return 0;
}

// Only a process's parent is told how it ended, but each of its threads passes here with that on record.
static __always_inline void note_death(struct task_struct *task)
{
    struct process_state *process =
        may_be_traced(task) && KERNEL(KERNEL(task->signal)->flags) & SIGNAL_GROUP_EXIT ? process_of(task)
                                                                                       : NULL;
    if (!process)
        return;
    process->death.wait_status = KERNEL(KERNEL(task->signal)->group_exit_code);
    if (KERNEL(KERNEL(task->signal)->oom_mm))
        process->death.was_oom_victim = true;
    process->death.is_known = true;
}

SEC("tp_btf/sched_process_exit")
int on_thread_exit(__attribute__((unused)) __u64 *arguments)
{
    struct process_state *process;
    struct thread_state *thread = traced_thread(current_task(), &process);
    if (thread) {
        finish_woken_wait(process->index, HANDLE_OF(thread));
        count_cpu(process, thread, current_task());
    }
    note_death(current_task());
    return 0;
}

// Returning 0 drops the sample.
SEC("perf_event")
int on_profile_sample(__attribute__((unused)) void *context)
{
    const struct process_state *process = process_of(current_task());
    if (!process)
        return 0;
    const struct sample_filter *filter = &process->sample_filter;
    return !filter->address || (user_u64(filter->address) & filter->mask) == filter->value;
}

// Which threads the iterator is to describe: a process's, and if `snapshot_tid` is set, only that one.
__u32 snapshot_generation = 0;
__u32 snapshot_tid = 0;
// If it has a key, that thread's wait, for as long as the thread has not run.
struct adoption adoption = {0};
// The stack is too small for it, and user space runs one of these iterators at a time.
struct thread_snapshot snapshot = {0};

SEC("iter/task")
int snapshot_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct process_state *process = task && may_be_traced(task) ? process_of(task) : NULL;
    if (!process || process->generation != snapshot_generation)
        return 0;
    struct thread_state *thread = task_value(&threads, task, false);
    struct thread_state *followed = thread && thread->generation == process->generation ? thread : NULL;
    asm volatile(
        ""
        : "+r"(followed)); // or the compiler tests the generations again, where the verifier needs this
    // Once a process is disarmed, the sums are no longer collected.
    if (followed && process->armed)
        finish_wait_if_over(process, followed, task,
                            task_state(task) != TASK_STATE_RUNNABLE &&
                                !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) && !is_paused(process));
    take_snapshot(followed, task, &snapshot);
    snapshot.waits_on.across_pause |= followed && waited_across_pause(process, followed);
    snapshot.uncounted_cpu_ns = thread ? KERNEL(task->se.sum_exec_runtime) - thread->counted_cpu_ns : 0;
    if (snapshot_tid && snapshot.identity.tid != snapshot_tid)
        return 0;
    bpf_seq_write(context->meta->seq, &snapshot, sizeof(snapshot));
    if (adoption.key.type && snapshot.is_untouched && snapshot.activity == ACTIVITY_IDLE &&
        snapshot.switches == adoption.switches && (thread = thread_of(process, task)))
        adopt_wait(process, thread, &adoption);
    return 0;
}

// Uprobes outlive an exec, but the addresses in its config do not.
SEC("tp_btf/sched_process_exec")
int on_exec(__attribute__((unused)) __u64 *arguments)
{
    struct process_state *process = process_of(current_task());
    if (!process)
        return 0;
    process->generation = 0;
    wake_tracer(process);
    return 0;
}

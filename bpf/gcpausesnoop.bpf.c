// The kernel side's entry points. Each concern is in a header of its own.
#include "bpf/alloc_stall.bpf.h"
#include "bpf/locks.bpf.h"
#include "bpf/safepoint.bpf.h"

// The kernel lets only GPL-compatible programs read a process's memory.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile bool locks_from_scheduler;

SEC("uprobe")
int on_uprobe(struct pt_regs *regs)
{
    __u64 now_ns = bpf_ktime_get_ns();
    __u64 cookie = bpf_get_attach_cookie(regs);
    struct slot *slot = slot_at(COOKIE_SLOT(cookie));
    if (!slot || !slot->armed)
        return 0;
    switch (COOKIE_KIND(cookie)) {
    case PROBE_SAFEPOINT_BEGIN:
        on_safepoint_begin(slot, now_ns);
        break;
    case PROBE_SAFEPOINT_SYNCHRONIZED:
        on_safepoint_synchronized(slot, now_ns);
        break;
    case PROBE_SAFEPOINT_END:
        on_safepoint_end(slot, now_ns);
        break;
    case PROBE_TIMER_START:
        on_timer_start(slot, regs);
        break;
    case PROBE_G1_TIMES:
        slot->pause.g1_times = CALL_ARG0(regs);
        break;
    case PROBE_Z_STALL_END:
        on_z_stall_end(slot, CALL_ARG0(regs), CALL_ARG1(regs), CALL_ARG2(regs), now_ns);
        break;
    case PROBE_Z_GENERATIONAL_STALL_END:
        on_z_stall_end(slot, CALL_ARG0(regs), CALL_ARG2(regs), CALL_ARG3(regs), now_ns);
        break;
    case PROBE_ALLOCATION_FAILURE:
        on_allocation_failure(slot, regs, now_ns);
        break;
    default:
        on_gc_report(slot, COOKIE_KIND(cookie), regs, now_ns);
    }
    return 0;
}

static __always_inline void on_switch_out(struct task_struct *task, bool preempted)
{
    struct slot *slot;
    struct thread *thread = traced_thread(task, &slot);
    if (!thread)
        return;
    __u64 now_ns = bpf_ktime_get_ns();
    if (!thread->runtime_thread)
        learn_role(slot, thread, task);
    cpu_flush(slot, thread, task, now_ns);
    if (thread->allocation.began_ns)
        alloc_stall_check(slot, thread, task);
    if (locks_from_scheduler && !preempted && (task->__state & TASK_STATE_INTERRUPTIBLE))
        lock_wait_begin(slot, thread, task, now_ns);
    if (doorbell == DOORBELL_DUE && !slot->pause.begin_ns)
        wake_tracer(slot);
}

static __always_inline void on_switch_in(struct task_struct *task)
{
    struct slot *slot;
    struct thread *thread = traced_thread(task, &slot);
    if (!thread)
        return;
    __u64 now_ns = bpf_ktime_get_ns();
    cpu_restart(thread, task, now_ns);
    if (thread->allocation.began_ns)
        thread->allocation.resumed_ns = now_ns;
    if (locks_from_scheduler)
        lock_wait_end(slot, thread, now_ns, true);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    on_switch_out((struct task_struct *)arguments[1], (bool)arguments[0]);
    on_switch_in((struct task_struct *)arguments[2]);
    return 0;
}

// The other source of futex waits. User space attaches these two itself.
SEC("tracepoint")
int on_futex_enter(__attribute__((unused)) void *context)
{
    struct slot *slot;
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = is_futex_wait(user_registers(task)) ? traced_thread(task, &slot) : NULL;
    if (thread)
        lock_wait_begin(slot, thread, task, bpf_ktime_get_ns());
    return 0;
}

SEC("tracepoint")
int on_futex_exit(__attribute__((unused)) void *context)
{
    struct slot *slot;
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = is_futex_wait(user_registers(task)) ? traced_thread(task, &slot) : NULL;
    if (thread)
        lock_wait_end(slot, thread, bpf_ktime_get_ns(), SYSCALL_RESULT(user_registers(task)) != -EAGAIN);
    return 0;
}

// Returning 0 drops the sample.
SEC("perf_event")
int on_profile_sample(__attribute__((unused)) void *context)
{
    const struct slot *slot = slot_of(bpf_get_current_task_btf());
    if (!slot)
        return 0;
    const struct sample_filter *filter = &slot->sample_filter;
    return !filter->address || (user_u64(filter->address) & filter->mask) == filter->value;
}

// Which threads the iterator is to describe: a slot's, and if `snapshot_tid` is set, only that one.
__u32 snapshot_owner;
__u32 snapshot_tid;

SEC("iter/task")
int snapshot_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct slot *slot = task && task->group_leader->bpf_storage ? slot_of(task) : NULL;
    if (!slot || slot->owner != snapshot_owner)
        return 0;
    const struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    struct thread_snapshot snapshot;
    take_snapshot(thread && thread->owner == slot->owner ? thread : NULL, task, &snapshot);
    if (!snapshot_tid || snapshot.identity.tid == snapshot_tid)
        bpf_seq_write(context->meta->seq, &snapshot, sizeof(snapshot));
    return 0;
}

// Uprobes outlive an exec, but the addresses in the slot do not.
SEC("tp_btf/sched_process_exec")
int on_exec(__attribute__((unused)) __u64 *arguments)
{
    struct slot *slot = slot_of(bpf_get_current_task_btf());
    if (!slot)
        return 0;
    slot->owner = 0;
    wake_tracer(slot);
    return 0;
}

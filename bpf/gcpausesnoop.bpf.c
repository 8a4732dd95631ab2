// The kernel side's entry points. Each concern is in a header of its own.
#include "bpf/alloc_stall.bpf.h"
#include "bpf/safepoint.bpf.h"

// The kernel lets only GPL-compatible programs read a process's memory.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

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

static __always_inline void on_switch_out(struct task_struct *task)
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
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    on_switch_out((struct task_struct *)arguments[1]);
    on_switch_in((struct task_struct *)arguments[2]);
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

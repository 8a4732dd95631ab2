// The kernel side's entry points. Each concern is in a header of its own.
#include "bpf/common.bpf.h"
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
    }
    return 0;
}

// Uprobes outlive an exec, but the addresses in the slot do not.
SEC("tp_btf/sched_process_exec")
int on_exec(__attribute__((unused)) __u64 *arguments)
{
    struct slot *slot = slot_of(bpf_get_current_task_btf());
    if (!slot)
        return 0;
    struct event_header event = {.time_ns = bpf_ktime_get_ns()};
    emit(slot, EVENT_EXEC, &event, sizeof(event));
    slot->owner = 0;
    return 0;
}

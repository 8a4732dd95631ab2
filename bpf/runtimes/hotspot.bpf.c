// HotSpot's probes and hooks. Each concern is in a header of its own.
#include "bpf/runtimes/hotspot/gc_locker.bpf.h"
#include "bpf/runtimes/hotspot/locks.bpf.h"
#include "bpf/runtimes/hotspot/requests.bpf.h"
#include "bpf/runtimes/hotspot/safepoint.bpf.h"

// With no return probes, the end of a call in which a thread waits is noticed at its next switch.
static __always_inline void check_waiting_calls(struct process_state *process, struct thread_state *thread,
                                                struct task_struct *task)
{
    if (jvm_thread(thread)->is_in_locker)
        gc_locker_check(process, thread, task);
    else
        alloc_stall_check(process, thread, task);
    handshake_check(process, thread, task);
}

static const struct runtime_hooks hotspot_hooks = {
    .task_map = &java_names,
    .thread_role = jvm_thread_role,
    .is_in_old_pool = jvm_is_in_old_pool,
    .thread_object = jvm_thread_object,
    .on_rename = on_thread_named,
    .wait_key = jvm_wait_key,
    .wait_mark = jvm_wait_mark,
    .delays_pause = jvm_delays_pause,
    .fill_note = jvm_fill_note,
    .on_switch_out = check_waiting_calls,
    .runner_leaves = pause_thread_leaves,
    .runner_resumes = pause_thread_resumes,
    .fill_capture = jvm_fill_capture,
};

SEC("uprobe")
int hotspot_probe(struct pt_regs *regs)
{
    __u64 now_ns = bpf_ktime_get_ns(), cookie = probe_cookie(regs);
    struct process_state *process = probe_enter(cookie, now_ns);
    if (!process)
        return 0;
    enum hotspot_probe probe = COOKIE_KIND(cookie);
    switch (probe) {
    case PROBE_SAFEPOINT_BEGIN:
        on_safepoint_begin(process, regs, now_ns);
        break;
    case PROBE_SAFEPOINT_SYNCHRONIZED:
        on_safepoint_synchronized(process, now_ns);
        break;
    case PROBE_SAFEPOINT_END:
        on_safepoint_end(process, regs, now_ns);
        break;
    case PROBE_G1_TIMES:
        jvm_state(process)->safepoint.g1_times = CALL_ARG0(regs);
        break;
    case PROBE_Z_STALL_START:
    case PROBE_Z_STALL_END:
    case PROBE_Z_GENERATIONAL_STALL_END:
    case PROBE_ALLOCATION_FAILURE:
        on_stall_probe(process, probe, regs, now_ns);
        break;
    case PROBE_OPERATION_REQUEST:
    case PROBE_CYCLE_REQUEST:
    case PROBE_CLASS_SPACE_REQUEST:
    case PROBE_HUMONGOUS_REQUEST:
    case PROBE_HANDSHAKE:
        on_request_probe(process, probe, regs, now_ns);
        break;
    case PROBE_LOCKER_WAIT:
    case PROBE_LOCKER_LEAVE:
        on_locker_probe(process, probe, regs, now_ns);
        break;
    case PROBE_GC_START:
    case PROBE_GC_END:
        on_gc_report(process, probe, account_current(process, now_ns), regs, now_ns);
        break;
    default:
        on_gc_report(process, probe, NULL, regs, now_ns);
    }
    return 0;
}

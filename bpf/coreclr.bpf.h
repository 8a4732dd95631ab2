// CoreCLR's suspensions and collections. Any thread can suspend the others. It announces that before it has
// the lock that lets it, and announces the restart after letting go, so two suspensions' reports can overlap.
#pragma once

#include "bpf/safepoint.bpf.h"

static __always_inline void open_suspension(struct slot *slot, struct thread *thread, __u64 now_ns)
{
    struct pause_state *pause = &slot->pause;
    // Until the last pause ended, the time was that one's.
    __u64 begin_ns = thread->suspension.begin_ns > slot->coreclr.restarted_ns ? thread->suspension.begin_ns
                                                                              : slot->coreclr.restarted_ns;
    count_cpu(slot, thread, bpf_get_current_task_btf());
    account(slot->index, thread, now_ns);
    reset_pause(slot, thread);
    pause->event.operation = thread->suspension.reason;
    pause->is_for_gc = CORECLR_SUSPENDS_FOR_GC(thread->suspension.reason);
    thread->role = ROLE_VM;
    pause->begin_ns = begin_ns < now_ns ? begin_ns : now_ns;
}

static __always_inline void close_suspension(struct slot *slot, __u64 now_ns)
{
    slot->coreclr.restarted_ns = slot->pause.released_ns = now_ns;
    send_pause_timed_by_probes(slot);
}

static __always_inline void on_suspend_begin(struct slot *slot, struct thread *thread, __u32 reason,
                                             __u64 now_ns)
{
    thread->suspension.begin_ns = now_ns;
    thread->suspension.reason = reason;
    // If its own last one is still open, the end of that was missed, and its length is unknown.
    bool missed_end = runs_the_pause(slot);
    if (missed_end)
        __sync_fetch_and_add(&slot->lost[EVENT_PAUSE], 1);
    if (missed_end || !slot->pause.begin_ns)
        open_suspension(slot, thread, now_ns);
}

static __always_inline void on_suspend_end(struct slot *slot, struct thread *thread, __u64 now_ns)
{
    if (!thread->suspension.begin_ns)
        return;
    if (slot->pause.begin_ns && slot->pause.synchronized_ns)
        close_suspension(slot, now_ns);
    if (!runs_the_pause(slot))
        open_suspension(slot, thread, now_ns);
    thread->suspension.begin_ns = 0;
    thread->suspension.owes_restart = true;
    on_safepoint_synchronized(slot, now_ns);
}

// The thread that suspended the others is the one to restart them, in a background or server GC too. It
// speaks only of its own suspension, which the next may have ended already.
static __always_inline void on_restart_end(struct slot *slot, struct thread *thread, __u64 now_ns)
{
    bool is_late = thread->suspension.owes_restart && !runs_the_pause(slot);
    thread->suspension.owes_restart = false;
    if (!is_late && slot->pause.begin_ns && slot->pause.synchronized_ns) {
        account_current(slot, now_ns);
        count_cpu(slot, thread, bpf_get_current_task_btf());
        close_suspension(slot, now_ns);
    }
}

// Only the copy of the collector that is in use has counted any collections.
static __always_inline void on_coreclr_collection(struct slot *slot, bool is_end, __u64 now_ns)
{
    const __u64 *settings = slot->config.coreclr.gc_settings;
    struct coreclr_gc_event event;
    __builtin_memset(&event, 0, sizeof(event));
    account_current(slot, now_ns);
    event.header.time_ns = now_ns;
    event.is_end = is_end;
    event.background_cpu_ns = slot->gc_cpu_ns[POOL_OLD];
    bpf_probe_read_user(&event.settings, sizeof(event.settings),
                        (void *)(user_u64(settings[0]) ? settings[0] : settings[1]));
    emit(slot, EVENT_GC, &event, sizeof(event));
}

static __always_inline void on_coreclr_probe(struct slot *slot, enum probe_kind probe, __u32 argument,
                                             __u64 now_ns)
{
    struct thread *thread = current_thread(slot);
    if (!thread) {
        __sync_fetch_and_add(&slot->lost[EVENT_PAUSE], probe == PROBE_SUSPEND_END);
    } else if (probe == PROBE_SUSPEND_BEGIN) {
        on_suspend_begin(slot, thread, argument, now_ns);
    } else if (probe == PROBE_SUSPEND_END) {
        on_suspend_end(slot, thread, now_ns);
    } else if (probe == PROBE_RESTART_END) {
        on_restart_end(slot, thread, now_ns);
    } else {
        on_coreclr_collection(slot, probe == PROBE_CORECLR_GC_END, now_ns);
    }
}

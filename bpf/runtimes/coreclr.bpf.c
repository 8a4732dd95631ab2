// CoreCLR's suspensions and collections. Any thread can suspend the others. It announces that before it has
// the lock that lets it, and announces the restart after letting go, so two suspensions' reports can overlap.
#include "bpf/core/runtime.bpf.h"
#include "user/runtimes/coreclr/shared.h"

// Its threads are known by their names, and its locks are native ones.
static const struct runtime_hooks coreclr_hooks = {0};

struct coreclr_state {
    __u64 restarted_ns; // the latest
};

// One that a thread has announced.
struct coreclr_suspension {
    __u64 begin_ns;
    __u32 reason;
    __u32 owes_restart; // it has suspended the others, and has not yet announced their restart
};

_Static_assert(sizeof(struct coreclr_state) <= sizeof(((struct slot *)0)->runtime_data), "too large");
_Static_assert(sizeof(struct coreclr_suspension) <= sizeof(((struct thread *)0)->runtime_data), "too large");

static __always_inline struct coreclr_state *coreclr_state(struct slot *slot)
{
    return (struct coreclr_state *)slot->runtime_data;
}

static __always_inline struct coreclr_suspension *suspension_of(struct thread *thread)
{
    return (struct coreclr_suspension *)thread->runtime_data;
}

static __always_inline void open_suspension(struct slot *slot, struct thread *thread, __u64 now_ns)
{
    struct pause_state *pause = &slot->pause;
    // Until the last pause ended, the time was that one's.
    __u64 begin_ns = suspension_of(thread)->begin_ns > coreclr_state(slot)->restarted_ns
                         ? suspension_of(thread)->begin_ns
                         : coreclr_state(slot)->restarted_ns;
    count_cpu(slot, thread, bpf_get_current_task_btf());
    account(slot->index, thread, now_ns);
    pause_begin(slot, thread);
    pause->event.operation = suspension_of(thread)->reason;
    pause->is_for_gc = CORECLR_SUSPENDS_FOR_GC(suspension_of(thread)->reason);
    thread->role = ROLE_VM;
    pause->begin_ns = begin_ns < now_ns ? begin_ns : now_ns;
}

static __always_inline void close_suspension(struct slot *slot, __u64 now_ns)
{
    coreclr_state(slot)->restarted_ns = slot->pause.released_ns = now_ns;
    pause_end(slot);
}

static __always_inline void on_suspend_begin(struct slot *slot, struct thread *thread, __u32 reason,
                                             __u64 now_ns)
{
    suspension_of(thread)->begin_ns = now_ns;
    suspension_of(thread)->reason = reason;
    // If its own last one is still open, the end of that was missed, and its length is unknown.
    bool missed_end = runs_the_pause(slot);
    if (missed_end)
        __sync_fetch_and_add(&slot->lost[EVENT_PAUSE], 1);
    if (missed_end || !slot->pause.begin_ns)
        open_suspension(slot, thread, now_ns);
}

static __always_inline void on_suspend_end(struct slot *slot, struct thread *thread, __u64 now_ns)
{
    if (!suspension_of(thread)->begin_ns)
        return;
    if (slot->pause.begin_ns && slot->pause.synchronized_ns)
        close_suspension(slot, now_ns);
    if (!runs_the_pause(slot))
        open_suspension(slot, thread, now_ns);
    suspension_of(thread)->begin_ns = 0;
    suspension_of(thread)->owes_restart = true;
    pause_all_stopped(slot, now_ns);
}

// The thread that suspended the others is the one to restart them, in a background or server GC too. It
// speaks only of its own suspension, which the next may have ended already.
static __always_inline void on_restart_end(struct slot *slot, struct thread *thread, __u64 now_ns)
{
    bool is_late = suspension_of(thread)->owes_restart && !runs_the_pause(slot);
    suspension_of(thread)->owes_restart = false;
    if (!is_late && slot->pause.begin_ns && slot->pause.synchronized_ns) {
        account_current(slot, now_ns);
        count_cpu(slot, thread, bpf_get_current_task_btf());
        close_suspension(slot, now_ns);
    }
}

// Only the copy of the collector that is in use has counted any collections.
static __always_inline void on_coreclr_collection(struct slot *slot, bool is_end, __u64 now_ns)
{
    const __u64 *settings = ((const struct coreclr_config *)slot->config.runtime_data)->gc_settings;
    struct coreclr_gc_event event;
    __builtin_memset(&event, 0, sizeof(event));
    account_current(slot, now_ns);
    event.header.time_ns = now_ns;
    event.is_end = is_end;
    event.background_cpu_ns = slot->gc_cpu_ns[POOL_OLD];
    bpf_probe_read_user(&event.settings, sizeof(event.settings),
                        (void *)(user_u64(settings[0]) ? settings[0] : settings[1]));
    emit(slot, EVENT_RUNTIME, &event, sizeof(event));
}

SEC("uprobe")
int coreclr_probe(struct pt_regs *regs)
{
    __u64 now_ns = bpf_ktime_get_ns(), cookie = bpf_get_attach_cookie(regs);
    struct slot *slot = probe_enter(cookie, now_ns);
    if (!slot)
        return 0;
    enum coreclr_probe probe = COOKIE_KIND(cookie);
    struct thread *thread = current_thread(slot);
    if (!thread) {
        __sync_fetch_and_add(&slot->lost[EVENT_PAUSE], probe == PROBE_SUSPEND_END);
        return 0;
    }
    switch (probe) {
    case PROBE_SUSPEND_BEGIN:
        on_suspend_begin(slot, thread, CALL_ARG0(regs), now_ns);
        break;
    case PROBE_SUSPEND_END:
        on_suspend_end(slot, thread, now_ns);
        break;
    case PROBE_RESTART_END:
        on_restart_end(slot, thread, now_ns);
        break;
    default:
        on_coreclr_collection(slot, probe == PROBE_CORECLR_GC_END, now_ns);
    }
    return 0;
}

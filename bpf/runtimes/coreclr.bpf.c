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

_Static_assert(sizeof(struct coreclr_state) <= sizeof(((struct process_state *)0)->runtime_data),
               "too large");
_Static_assert(sizeof(struct coreclr_suspension) <= sizeof(((struct thread_state *)0)->runtime_data),
               "too large");

static __always_inline struct coreclr_state *coreclr_state(struct process_state *process)
{
    return (struct coreclr_state *)process->runtime_data;
}

static __always_inline struct coreclr_suspension *suspension_of(struct thread_state *thread)
{
    return (struct coreclr_suspension *)thread->runtime_data;
}

static __always_inline void open_suspension(struct process_state *process, struct thread_state *thread,
                                            __u64 now_ns)
{
    struct pause_state *pause = &process->pause;
    // Until the last pause ended, the time was that one's.
    __u64 begin_ns = suspension_of(thread)->begin_ns > coreclr_state(process)->restarted_ns
                         ? suspension_of(thread)->begin_ns
                         : coreclr_state(process)->restarted_ns;
    count_cpu(process, thread, current_task());
    account(process->index, HANDLE_OF(thread), now_ns);
    pause_begin(process, thread);
    pause->event.operation = suspension_of(thread)->reason;
    pause->is_for_gc = CORECLR_SUSPENDS_FOR_GC(suspension_of(thread)->reason);
    thread->role = ROLE_PAUSE_RUNNER;
    pause->begin_ns = begin_ns < now_ns ? begin_ns : now_ns;
}

static __always_inline void close_suspension(struct process_state *process, __u64 now_ns)
{
    coreclr_state(process)->restarted_ns = process->pause.released_ns = now_ns;
    pause_end(process);
}

static __always_inline void on_suspend_begin(struct process_state *process, struct thread_state *thread,
                                             __u32 reason, __u64 now_ns)
{
    suspension_of(thread)->begin_ns = now_ns;
    suspension_of(thread)->reason = reason;
    // If its own last one is still open, the end of that was missed, and its length is unknown.
    bool missed_end = runs_the_pause(process);
    if (missed_end)
        __sync_fetch_and_add(&process->lost[EVENT_PAUSE], 1);
    if (missed_end || !process->pause.begin_ns)
        open_suspension(process, thread, now_ns);
}

static __always_inline void on_suspend_end(struct process_state *process, struct thread_state *thread,
                                           __u64 now_ns)
{
    if (!suspension_of(thread)->begin_ns)
        return;
    if (process->pause.begin_ns && process->pause.synchronized_ns)
        close_suspension(process, now_ns);
    if (!runs_the_pause(process))
        open_suspension(process, thread, now_ns);
    suspension_of(thread)->begin_ns = 0;
    suspension_of(thread)->owes_restart = true;
    pause_all_stopped(process, now_ns);
}

// The thread that suspended the others is the one to restart them, in a background or server GC too. It
// speaks only of its own suspension, which the next may have ended already.
static __always_inline void on_restart_end(struct process_state *process, struct thread_state *thread,
                                           __u64 now_ns)
{
    bool is_late = suspension_of(thread)->owes_restart && !runs_the_pause(process);
    suspension_of(thread)->owes_restart = false;
    if (!is_late && process->pause.begin_ns && process->pause.synchronized_ns) {
        account_current(process, now_ns);
        count_cpu(process, thread, current_task());
        close_suspension(process, now_ns);
    }
}

// Only the copy of the collector that is in use has counted any collections.
static __always_inline void on_coreclr_collection(struct process_state *process, bool is_end, __u64 now_ns)
{
    const __u64 *settings = ((const struct coreclr_config *)process->config.runtime_data)->gc_settings;
    struct coreclr_gc_event event;
    __builtin_memset(&event, 0, sizeof(event));
    account_current(process, now_ns);
    event.header.time_ns = now_ns;
    event.is_end = is_end;
    event.background_cpu_ns = process->gc_cpu_ns[POOL_OLD];
    bpf_probe_read_user(&event.settings, sizeof(event.settings),
                        (void *)(user_u64(settings[0]) ? settings[0] : settings[1]));
    emit(process, EVENT_RUNTIME, &event, sizeof(event));
}

static __always_inline void on_coreclr_request(struct process_state *process, struct thread_state *thread,
                                               __u64 now_ns)
{
    struct coreclr_request_event event;
    __builtin_memset(&event, 0, sizeof(event));
    event.header.kind = EVENT_CORECLR_REQUEST;
    event.header.time_ns = now_ns;
    identify_current(process, thread, &event.thread);
    emit(process, EVENT_RUNTIME, &event, sizeof(event));
}

SEC("uprobe")
int coreclr_probe(struct pt_regs *regs)
{
    __u64 now_ns = bpf_ktime_get_ns(), cookie = probe_cookie(regs);
    struct process_state *process = probe_enter(cookie, now_ns);
    if (!process)
        return 0;
    enum coreclr_probe probe = COOKIE_KIND(cookie);
    struct thread_state *thread = current_thread(process);
    if (!thread) {
        __sync_fetch_and_add(&process->lost[EVENT_PAUSE], probe == PROBE_SUSPEND_END);
        return 0;
    }
    switch (probe) {
    case PROBE_SUSPEND_BEGIN:
        on_suspend_begin(process, thread, CALL_ARG0(regs), now_ns);
        break;
    case PROBE_SUSPEND_END:
        on_suspend_end(process, thread, now_ns);
        break;
    case PROBE_RESTART_END:
        on_restart_end(process, thread, now_ns);
        break;
    case PROBE_CORECLR_COLLECT:
        on_coreclr_request(process, thread, now_ns);
        break;
    default:
        on_coreclr_collection(process, probe == PROBE_CORECLR_GC_END, now_ns);
    }
    return 0;
}

// CoreCLR's probes and hooks.
#include "bpf/runtimes/coreclr/suspensions.bpf.h"
#include "bpf/runtimes/coreclr/threads.bpf.h"

static const struct runtime_hooks coreclr_hooks = {
    .thread_role = clr_thread_role,
    .wait_key = clr_wait_key,
    .wait_mark = clr_wait_mark,
    .delays_pause = clr_delays_pause,
    .fill_note = clr_fill_note,
    .on_switch_out = clr_on_switch_out,
    .fill_capture = clr_fill_capture,
};

// It is global so that its loop is verified only once.
__noinline __u64 clr_allocated_bytes(__u32 process_index)
{
    const struct process_state *process = process_at(process_index);
    if (!process || !clr_config(process)->allocation_counters)
        return 0;
    const struct coreclr_config *clr = clr_config(process);
    __u64 heaps = clr->heaps ? user_u64(clr->heaps) : 0, total = 0;
    __u32 count = clr->heaps ? user_u32(clr->heap_count) : 1;
    for (__u32 i = 0; i < CORECLR_MAX_HEAPS; i++) {
        __u64 counters[2] = {0};
        asm volatile("" : "+r"(count)); // see tid_in_our_namespace()
        if (i >= count)
            break;
        bpf_probe_read_user(
            counters, sizeof(counters),
            (void *)((heaps ? user_u64(heaps + i * sizeof(heaps)) : 0) + clr->allocation_counters));
        total += counters[0] + counters[1];
    }
    return total;
}

// Only the copy of the collector that is in use has counted any collections.
static __always_inline void on_coreclr_collection(struct process_state *process, bool is_end, __u64 now_ns)
{
    const __u64 *settings = clr_config(process)->gc_settings;
    struct coreclr_gc_event event;
    __builtin_memset(&event, 0, sizeof(event));
    account_current(process, now_ns);
    event.header.time_ns = now_ns;
    event.is_end = is_end;
    event.background_cpu_ns = process->gc_cpu_ns[POOL_OLD];
    event.allocated_bytes = is_end ? clr_allocated_bytes(process->index) : 0;
    bpf_probe_read_user(&event.settings, sizeof(event.settings),
                        (void *)(user_u64(settings[0]) ? settings[0] : settings[1]));
    if (is_end && !event.settings.concurrent)
        clr_state(process)->has_collected = true;
    emit(process, EVENT_RUNTIME, &event, sizeof(event));
}

static __always_inline void begin_request(struct process_state *process, struct thread_state *thread,
                                          struct coreclr_request_event *event, bool is_for_large_object,
                                          __u64 now_ns)
{
    event->header = (struct event_header){.kind = EVENT_CORECLR_REQUEST, .time_ns = now_ns};
    event->is_for_large_object = is_for_large_object;
    event->has_capture = false;
    stamp(process, EVENT_RUNTIME, &event->header);
    identify_current(process, thread, &event->thread);
}

static __noinline void on_coreclr_request(struct process_state *process, struct thread_state *thread,
                                          bool is_for_large_object, __u64 now_ns)
{
    struct coreclr_request_event *event;
    if (is_for_large_object ? afford_sample(process, PURPOSE_REQUEST, now_ns)
                            : afford_sample(process, PURPOSE_REQUEST + 1, now_ns)) {
        if (!(event = bpf_ringbuf_reserve(&events, sizeof(*event) + sizeof(*event->capture), 0)))
            return;
        begin_request(process, thread, event, is_for_large_object, now_ns);
        event->has_capture = true;
        capture_current(process, thread, event->capture);
        event->capture->in_runtime_wait = CORECLR_WAIT_IN_RUNTIME; // its managed frames say all that matters
    } else {
        if (!has_room_for(EVENT_RUNTIME) || !(event = bpf_ringbuf_reserve(&events, sizeof(*event), 0)))
            return;
        begin_request(process, thread, event, is_for_large_object, now_ns);
    }
    bpf_ringbuf_submit(event, wakeup_for(EVENT_RUNTIME));
}

static __always_inline void on_background_wait(const struct process_state *process,
                                               struct thread_state *thread, const struct pt_regs *regs,
                                               __u64 reason)
{
    clr_thread(thread)->allocating =
        (__s32)reason == CORECLR_WAIT_WITHOUT_REASON ? (struct call){0} : call_at_entry(regs);
    clr_thread(thread)->allocating_frame = last_frame(process, thread);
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
        on_coreclr_request(process, thread, false, now_ns);
        break;
    case PROBE_CORECLR_TRIGGER:
        if (CORECLR_GC_FOR_LARGE_OBJECT((__u32)CALL_ARG2(regs)))
            on_coreclr_request(process, thread, true, now_ns);
        break;
    case PROBE_CORECLR_WAIT:
        on_background_wait(process, thread, regs, CALL_ARG0(regs));
        break;
    case PROBE_CORECLR_SERVER_WAIT:
        on_background_wait(process, thread, regs, CALL_ARG1(regs));
        break;
    default:
        on_coreclr_collection(process, probe == PROBE_CORECLR_GC_END, now_ns);
    }
    return 0;
}

// Go's probes and hooks. A function that has to grow its stack starts again, so a probe may fire twice.
#include "bpf/runtimes/go/stops.bpf.h"

static const struct runtime_hooks go_hooks = {
    .thread_role = go_thread_role,
    .wait_key = go_wait_key,
    .delays_pause = go_delays_pause,
    .fill_note = go_fill_note,
    .on_switch_out = go_on_switch_out,
};

// It follows frame pointers between two addresses. It is global so that its loop is verified only once.
__noinline int go_emit_frames(__u32 process_index, __u64 return_address, __u64 frame, __u64 low, __u64 high)
{
    struct process_state *process = process_at(process_index);
    struct go_callers_event *event =
        process && has_room_for(EVENT_RUNTIME) ? bpf_ringbuf_reserve(&events, sizeof(*event), 0) : NULL;
    if (!event)
        return 0;
    event->header = (struct event_header){.kind = EVENT_GO_CALLERS, .time_ns = process->pause.begin_ns};
    stamp(process, EVENT_RUNTIME, &event->header);
    event->return_addresses[0] = return_address;
    event->count = 1;
    for (int i = 1; i < GO_MAX_CALLERS; i++) {
        __u64 words[2];
        if (frame <= low || frame >= high || bpf_probe_read_user(words, sizeof(words), (void *)frame))
            break;
        frame = words[0];
        event->return_addresses[i] = words[1];
        event->count++;
    }
    bpf_ringbuf_submit(event, wakeup_for(EVENT_RUNTIME));
    return 0;
}

// On arm64 an older runtime loses the frame pointer when it moves to the system stack, and before 1.21 it
// leaves stale ones in a stack that has grown.
static __always_inline void go_emit_callers(struct process_state *process, const struct pt_regs *regs)
{
    __u64 frame = FRAME_POINTER(regs), bounds[2] = {0, ~0ULL};
    if (go_config(process)->minor_version < GO_LINKS_STACKS) {
        __u64 owner = STACK_OWNER(regs);
        __u64 goroutine = user_u64(user_u64(owner + GO_THREAD_OFFSET) + GO_GOROUTINE_OFFSET);
        frame = goroutine == owner ? frame : user_u64(goroutine + GO_SAVED_FRAME_OFFSET);
        bpf_probe_read_user(bounds, sizeof(bounds), (void *)goroutine);
    }
    go_emit_frames(process->index, RETURN_ADDRESS_AT_ENTRY(regs), frame, bounds[0], bounds[1]);
}

// Until the runtime gave reasons, only the collector's own calls told its stops from others.
static __always_inline void go_note_collection(struct process_state *process, __u8 reason, __u64 asked_ns,
                                               __u64 now_ns)
{
    process->pause.event.operation = reason;
    go_stop(process)->start_ns = asked_ns;
    go_note_all_stopped(process, now_ns);
}

static __noinline void go_emit_cycle_start(struct process_state *process, __u64 asked_ns, __u32 trigger)
{
    __u64 cycle_count = go_config(process)->cycle_count;
    struct go_cycle_start_event event = {
        .header = {.kind = EVENT_GO_CYCLE_START, .time_ns = process->pause.begin_ns},
        .mark_start_ns = asked_ns,
        .heap_bytes = go_stop(process)->heap_bytes,
        .trigger = trigger,
        .number = cycle_count ? user_u32(cycle_count) : 0};
    emit(process, EVENT_RUNTIME, &event, sizeof(event));
}

static __noinline void go_emit_marked(struct process_state *process, __u64 live_bytes)
{
    struct go_marked_event *event =
        has_room_for(EVENT_RUNTIME) ? bpf_ringbuf_reserve(&events, sizeof(*event), 0) : NULL;
    if (!event) {
        __sync_fetch_and_add(&process->lost[EVENT_RUNTIME], 1);
        return;
    }
    event->header = (struct event_header){.kind = EVENT_GO_MARKED, .time_ns = process->pause.begin_ns};
    stamp(process, EVENT_RUNTIME, &event->header);
    event->live_bytes = live_bytes;
    bpf_probe_read_user(&event->pacer, sizeof(event->pacer), (void *)go_config(process)->pacer);
    bpf_ringbuf_submit(event, wakeup_for(EVENT_RUNTIME));
}

SEC("uprobe")
int go_probe(struct pt_regs *regs)
{
    __u64 now_ns = bpf_ktime_get_ns(), cookie = probe_cookie(regs);
    struct process_state *process = probe_enter(cookie, now_ns);
    if (!process)
        return 0;
    enum go_probe probe = COOKIE_KIND(cookie);
    struct thread_state *thread = current_thread(process);
    if (!thread) {
        __sync_fetch_and_add(&process->lost[EVENT_PAUSE], probe == PROBE_GO_STOP_WORLD);
        return 0;
    }
    if (probe != PROBE_GO_STOP_WORLD && !process->pause.begin_ns)
        return 0;
    __u64 arguments[] = {ORDERED_ARG0(regs), ORDERED_ARG1(regs), ORDERED_ARG2(regs), ORDERED_ARG3(regs)};
    // Or the compiler picks a register by its address, which the verifier forbids.
    asm volatile("" : "+r"(arguments[0]), "+r"(arguments[1]), "+r"(arguments[2]), "+r"(arguments[3]));
    bool wants_callers = false;
    switch (probe) {
    case PROBE_GO_STOP_WORLD: { // (reason)
        __u8 reason =
            go_config(process)->minor_version >= GO_PASSES_REASON ? arguments[0] : GO_REASON_UNKNOWN;
        go_open_stop(process, thread, reason, now_ns);
        wants_callers = !GO_REASON_IS_GC(reason);
        break;
    }
    case PROBE_GO_STOP_THREAD:
        go_on_stop_thread(process, thread, now_ns);
        return 0;
    case PROBE_GO_START_WORLD: // (now, reason, start, stopped)
        go_on_start_world(process, arguments[2], arguments[3], now_ns);
        break;
    case PROBE_GO_START_CYCLE: // (controller, now, processors, trigger)
        go_note_collection(process, GO_REASON_SWEEP_TERMINATION, arguments[1], now_ns);
        go_stop(process)->starts_cycle = true;
        go_emit_cycle_start(process, arguments[1], arguments[3]);
        wants_callers = arguments[3] == GO_TRIGGER_CALL;
        break;
    case PROBE_GO_END_CYCLE: // (controller, now)
        go_note_collection(process, GO_REASON_MARK_TERMINATION, arguments[1], now_ns);
        break;
    case PROBE_GO_RESET_LIVE: // (controller, live bytes)
        go_note_all_stopped(process, now_ns);
        go_emit_marked(process, arguments[1]);
        break;
    default: // (limiter, now)
        go_stop(process)->end_ns = arguments[1];
    }
    if (wants_callers)
        go_emit_callers(process, regs);
    if (go_stop_is_over(process))
        go_close_stop(process, now_ns);
    return 0;
}

// Node.js's probes and hooks. Each thread that runs JavaScript collects its own heap. Only the main thread's
// collections are pauses of the process.
#include "bpf/core/runtime.bpf.h"
#include "user/runtimes/node/shared.h"

struct node_thread {
    __u64 began_ns; // of its open collection, or 0
    __u64 tracer;
    __u64 own_begin_us;
    __u64 run_delay_ns;
};

_Static_assert(sizeof(struct node_thread) <= sizeof(((struct thread_state *)0)->runtime_data), "too large");

static __always_inline struct node_config *node_config(const struct process_state *process)
{
    return (struct node_config *)process->config.runtime_data;
}

static __always_inline struct node_thread *node_thread(struct thread_state *thread)
{
    return (struct node_thread *)thread->runtime_data;
}

// It is global so that its loop is verified only once.
__noinline int node_is_helper(__u32 process_index, __u32 tid)
{
    const struct process_state *process = process_at(process_index);
    if (!process || !tid)
        return false;
    for (int i = 0; i < NODE_MAX_HELPERS; i++)
        if (node_config(process)->helper_tids[i] == tid)
            return true;
    return false;
}

static __always_inline void node_thread_role(const struct process_state *process, struct thread_state *thread,
                                             struct task_struct *task)
{
    (void)task;
    if (thread->tid == node_config(process)->main_tid) {
        thread->role = runs_the_pause(process) ? ROLE_PAUSE_RUNNER : ROLE_APPLICATION;
        thread->role_is_settled = thread->role == ROLE_APPLICATION;
    } else if (node_config(process)->knows_helpers) {
        thread->role = node_is_helper(process->index, thread->tid) ? ROLE_GC : ROLE_OTHER;
        thread->role_is_settled = true;
    }
}

static const struct runtime_hooks node_hooks = {.thread_role = node_thread_role};

// There is no other thread to wait for.
static __always_inline void node_open_pause(struct process_state *process, struct thread_state *thread,
                                            __u64 now_ns)
{
    account(process->index, HANDLE_OF(thread), now_ns);
    pause_begin(process, thread);
    thread->role = ROLE_PAUSE_RUNNER;
    thread->role_is_settled = false;
    drop_note(note_of(current_task()));
    process->pause.is_for_gc = true;
    process->pause.begin_ns = process->pause.synchronized_ns = now_ns;
    count_pause(process);
}

static __noinline void node_emit_request(struct process_state *process, struct thread_state *thread)
{
    struct node_request_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event)
        return;
    event->header =
        (struct event_header){.kind = EVENT_NODE_REQUEST, .time_ns = node_thread(thread)->began_ns};
    stamp(process, EVENT_RUNTIME, &event->header);
    capture_current(process, thread, &event->capture);
    bpf_ringbuf_submit(event, wakeup_for(EVENT_RUNTIME));
}

static __noinline void node_emit_collection(struct process_state *process, struct thread_state *thread,
                                            __u64 own_end_us, __u64 now_ns)
{
    const struct node_thread *open = node_thread(thread);
    struct node_collection_event *event =
        has_room_for(EVENT_RUNTIME) ? bpf_ringbuf_reserve(&events, sizeof(*event), 0) : NULL;
    if (!event) {
        __sync_fetch_and_add(&process->lost[runs_the_pause(process) ? EVENT_RUNTIME : EVENT_PAUSE], 1);
        return;
    }
    event->header = (struct event_header){.kind = EVENT_NODE_COLLECTION, .time_ns = open->began_ns};
    stamp(process, EVENT_RUNTIME, &event->header);
    identify_current(process, thread, &event->thread);
    event->ended_ns = now_ns;
    event->own_begin_us = open->own_begin_us;
    event->own_end_us = own_end_us;
    bpf_probe_read_user(event->tracer, sizeof(event->tracer), (void *)open->tracer);
    bpf_ringbuf_submit(event, wakeup_for(EVENT_RUNTIME));
}

static __always_inline void node_end_collection(struct process_state *process, struct thread_state *thread,
                                                __u64 own_end_us, __u64 now_ns)
{
    __u32 reason = user_u32(node_thread(thread)->tracer + NODE_REASON_OFFSET);
    if ((reason == NODE_REASON_TESTING || reason == NODE_REASON_HEAP_PROFILER) &&
        afford_sample(process, PURPOSE_REQUEST, now_ns))
        node_emit_request(process, thread);
    node_emit_collection(process, thread, own_end_us, now_ns);
    node_thread(thread)->began_ns = 0;
    if (!runs_the_pause(process))
        return;
    account(process->index, HANDLE_OF(thread), now_ns);
    __u64 total_ns = now_ns - process->pause.begin_ns,
          queued_ns = run_delay_ns(current_task()) - node_thread(thread)->run_delay_ns;
    node_config(process)->paused_ns += queued_ns < total_ns ? total_ns - queued_ns : 0;
    node_config(process)->resumed_ns = process->pause.released_ns = now_ns;
    pause_end(process);
}

SEC("uprobe")
int node_probe(struct pt_regs *regs)
{
    __u64 now_ns = bpf_ktime_get_ns(), cookie = probe_cookie(regs);
    struct process_state *process = probe_enter(cookie, now_ns);
    if (!process)
        return 0;
    bool is_begin = COOKIE_KIND(cookie) == PROBE_NODE_PAUSE_BEGIN;
    struct thread_state *thread = current_thread(process);
    // If its last one is still open, the end of that was missed.
    if (is_begin && (!thread || node_thread(thread)->began_ns))
        __sync_fetch_and_add(&process->lost[EVENT_PAUSE], 1);
    if (!thread)
        return 0;
    if (is_begin) {
        *node_thread(thread) =
            (struct node_thread){now_ns, CALL_ARG0(regs), CALL_ARG1(regs), run_delay_ns(current_task())};
        if (thread->tid == node_config(process)->main_tid)
            node_open_pause(process, thread, now_ns);
    } else if (node_thread(thread)->began_ns && node_thread(thread)->tracer == CALL_ARG0(regs)) {
        node_end_collection(process, thread, CALL_ARG2(regs), now_ns);
    }
    return 0;
}

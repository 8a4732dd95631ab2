// Sends the stack of a thread that asks the JVM for something.
#pragma once

#include "bpf/runtimes/hotspot/threads.bpf.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

// Where the current thread left Java code; 0 for one that never runs any.
static __always_inline __u64 last_java_sp(const struct process_state *process,
                                          const struct thread_state *thread)
{
    __u32 offset = jvm_config(process)->anchor_offset;
    return thread->role == ROLE_APPLICATION && offset ? user_u64(thread->runtime_thread + offset) : 0;
}

// Each `sort` of request has an allowance, so that a flood of one seldom hides another.
static __always_inline bool afford_caller(struct process_state *process, __u64 sort, __u64 now_ns)
{
    return afford_sample(process, PURPOSE_REQUEST + (sort * GOLDEN_RATIO >> (64 - REQUEST_PURPOSE_BITS)),
                         now_ns);
}

static __noinline void emit_caller(struct process_state *process, struct thread_state *thread,
                                   enum hotspot_event kind, const struct caller_request *request,
                                   __u64 now_ns)
{
    struct caller_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event)
        return;
    event->header = (struct event_header){.kind = kind, .time_ns = now_ns};
    stamp(process, EVENT_RUNTIME, &event->header);
    event->request = *request;
    capture_current(process, thread, &event->capture);
    event->capture.in_runtime_wait = true; // its Java frames say all that matters
    bpf_ringbuf_submit(event, wakeup_for(EVENT_RUNTIME));
}

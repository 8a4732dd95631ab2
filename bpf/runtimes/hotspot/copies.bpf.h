// Sends pieces of a JVM's memory to user space.
#pragma once

#include "bpf/runtimes/hotspot/state.bpf.h"

struct copy_request {
    __u64 address;
    __u64 size;
    __u64 titles[2];
    __u32 position;
};

// A reservation's size must be a constant, so there are a few to choose from.
static __always_inline void emit_copy_within(struct process_state *process, enum hotspot_event kind,
                                             const struct copy_request *request, __u64 capacity)
{
    struct event_header header = {.kind = kind};
    stamp(process, EVENT_RUNTIME, &header);
    struct copy_event *event =
        has_room_for(EVENT_RUNTIME) ? bpf_ringbuf_reserve(&events, sizeof(*event) + capacity, 0) : NULL;
    if (!event) {
        __sync_fetch_and_add(&process->lost[EVENT_RUNTIME], 1);
        return;
    }
    __u64 size = request->size;
    asm volatile("" : "+r"(size)); // or the compiler drops the check that the verifier needs
    if (size > capacity || bpf_probe_read_user(event->bytes, size, (void *)request->address))
        size = 0;
    event->header = header;
    event->titles[0] = request->titles[0];
    event->titles[1] = request->titles[1];
    event->size = size;
    event->position = request->position;
    bpf_ringbuf_submit(event, wakeup_for(EVENT_RUNTIME));
}

// Sends a piece of the current process's memory. It arrives empty if that is unreadable or too large. The
// function is global so that it is verified once, and not at each turn of its callers' loops.
VERIFIED_ONCE int emit_copy(__u32 process_index, enum hotspot_event kind, const struct copy_request *request)
{
    struct process_state *process = process_at(process_index);
    if (!process || !request)
        return 0;
    if (request->size <= 32)
        emit_copy_within(process, kind, request, 32);
    else if (request->size <= 128)
        emit_copy_within(process, kind, request, 128);
    else if (request->size <= 640)
        emit_copy_within(process, kind, request, 640);
    else if (request->size <= 2048)
        emit_copy_within(process, kind, request, 2048);
    else
        emit_copy_within(process, kind, request, MAX_COPY_BYTES);
    return 0;
}

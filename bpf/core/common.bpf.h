// The maps and helpers that every part of the kernel side uses.
#pragma once

#include "arch.bpf.h"

const volatile __u32 page_bytes = 0;

#include "compat.bpf.h"

#include "bpf/shared/process_state.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, MAX_PROCESSES);
    __type(key, __u32);
    __type(value, struct process_state);
} processes SEC(".maps");

__u32 wakeup_request = 0;

static __always_inline struct process_state *process_at(__u32 index)
{
    struct process_state *process = bpf_map_lookup_elem(&processes, &index);
    return process && process->generation ? process : NULL;
}

static __always_inline struct process_state *process_of(struct task_struct *task)
{
    __u32 *enrolment = task_value(&enrolled, KERNEL(task->group_leader), false);
    struct process_state *process = enrolment ? process_at(enrolment[0]) : NULL;
    return process && process->generation == enrolment[1] ? process : NULL;
}

// These give 0 for memory that cannot be read.
static __always_inline __u64 user_u64(__u64 address)
{
    __u64 value = 0;
    bpf_probe_read_user(&value, sizeof(value), (void *)address);
    return value;
}

static __always_inline __u32 user_u32(__u64 address)
{
    __u32 value = 0;
    bpf_probe_read_user(&value, sizeof(value), (void *)address);
    return value;
}

static __always_inline bool is_paused(const struct process_state *process)
{
    return process->pause.begin_ns && !process->pause.released_ns && !process->pause.is_postponed;
}

static __always_inline bool runs_the_pause(const struct process_state *process)
{
    return process->pause.begin_ns && process->pause.task_id == (__u32)bpf_get_current_pid_tgid();
}

// Waking the tracer would lengthen the pause being measured, so that is done only if the ring is filling up.
// A stalled thread's name is best read at once, while the thread is still there.
static __always_inline __u64 wakeup_for(enum event_type type)
{
    if (wakeup_request == WAKEUP_WANTED && type != EVENT_LOCK_WAITS && type != EVENT_BLOCKED &&
        type != EVENT_BLOCKED_STACK)
        wakeup_request = WAKEUP_DUE;
    bool urgent = type == EVENT_WAKE || type == EVENT_ALLOC_STALL ||
                  bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > RING_BYTES / 8;
    return urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

// A pause counts its details whether or not they fit, so that user space can tell when it has them all.
static __always_inline void stamp(struct process_state *process, enum event_type type,
                                  struct event_header *header)
{
    header->type = type;
    header->process_index = process->index;
    header->generation = process->generation;
    header->pause_serial = 0;
    if (runs_the_pause(process)) {
        header->pause_serial = process->pause.serial;
        process->pause.event.details += type == EVENT_RUNTIME;
    }
}

// The end of the ring is kept for pauses, so that one whose details are lost is still counted and timed.
static __always_inline bool has_room_for(enum event_type type)
{
    return type == EVENT_PAUSE || type == EVENT_ALLOC_STALL || type == EVENT_WAKE ||
           bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) < RING_BYTES / 8 * 7;
}

static __always_inline void emit(struct process_state *process, enum event_type type, void *event, __u64 size)
{
    stamp(process, type, event);
    if (!has_room_for(type) || bpf_ringbuf_output(&events, event, size, wakeup_for(type)))
        __sync_fetch_and_add(&process->lost[type], 1);
}

static __always_inline void wake_tracer(struct process_state *process)
{
    struct event_header event = {0};
    wakeup_request = WAKEUP_OFF;
    emit(process, EVENT_WAKE, &event, sizeof(event));
}

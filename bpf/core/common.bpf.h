// The maps and helpers that every part of the kernel side uses.
#pragma once

#include "arch.bpf.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/shared/process_state.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, MAX_TARGETS);
    __type(key, __u32);
    __type(value, struct slot);
} slots SEC(".maps");

// Kept on a process's main thread and set through a pidfd, so that neither PID namespaces nor reused pids
// can confuse it. It holds the slot's index and owner.
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u32[2]);
} enrolled SEC(".maps");

__u32 doorbell;

static __always_inline struct slot *slot_at(__u32 index)
{
    struct slot *slot = bpf_map_lookup_elem(&slots, &index);
    return slot && slot->owner ? slot : NULL;
}

static __always_inline struct slot *slot_of(struct task_struct *task)
{
    __u32 *enrolment = bpf_task_storage_get(&enrolled, task->group_leader, NULL, 0);
    struct slot *slot = enrolment ? slot_at(enrolment[0]) : NULL;
    return slot && slot->owner == enrolment[1] ? slot : NULL;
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

static __always_inline bool is_paused(const struct slot *slot)
{
    return slot->pause.begin_ns && !slot->pause.released_ns && !slot->pause.is_postponed;
}

static __always_inline bool runs_the_pause(const struct slot *slot)
{
    return slot->pause.begin_ns && slot->pause.task_id == (__u32)bpf_get_current_pid_tgid();
}

// Waking the tracer would lengthen the pause being measured, so that is done only if the ring is filling up.
// A stalled thread's name is best read at once, while the thread is still there.
static __always_inline __u64 wakeup_for(enum event_type type)
{
    if (doorbell == DOORBELL_WANTED && type != EVENT_LOCK_WAITS && type != EVENT_BLOCKED &&
        type != EVENT_BLOCKED_STACK)
        doorbell = DOORBELL_DUE;
    bool urgent = type == EVENT_WAKE || type == EVENT_ALLOC_STALL ||
                  bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > RING_BYTES / 8;
    return urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

// A pause counts its details whether or not they fit, so that user space can tell when it has them all.
static __always_inline void stamp(struct slot *slot, enum event_type type, struct event_header *header)
{
    header->type = type;
    header->slot = slot->index;
    header->owner = slot->owner;
    header->pause_serial = 0;
    if (runs_the_pause(slot)) {
        header->pause_serial = slot->pause.serial;
        slot->pause.event.details += type == EVENT_RUNTIME;
    }
}

// The end of the ring is kept for pauses, so that one whose details are lost is still counted and timed.
static __always_inline bool has_room_for(enum event_type type)
{
    return type == EVENT_PAUSE || type == EVENT_ALLOC_STALL || type == EVENT_WAKE ||
           bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) < RING_BYTES / 8 * 7;
}

static __always_inline void emit(struct slot *slot, enum event_type type, void *event, __u64 size)
{
    stamp(slot, type, event);
    if (!has_room_for(type) || bpf_ringbuf_output(&events, event, size, wakeup_for(type)))
        __sync_fetch_and_add(&slot->lost[type], 1);
}

static __always_inline void wake_tracer(struct slot *slot)
{
    struct event_header event = {0};
    doorbell = DOORBELL_OFF;
    emit(slot, EVENT_WAKE, &event, sizeof(event));
}

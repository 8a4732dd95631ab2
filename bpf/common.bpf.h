// The maps and helpers that every part of the kernel side uses.
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/shared.h"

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

// Waking the tracer would lengthen the pause being measured, so it polls unless the ring is filling up.
static __always_inline void emit(struct slot *slot, enum event_type type, void *event, __u64 size)
{
    struct event_header *header = event;
    header->type = type;
    header->slot = slot->index;
    header->owner = slot->owner;
    bool urgent = type == EVENT_EXEC || bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > RING_BYTES / 4;
    if (bpf_ringbuf_output(&events, event, size, urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&slot->lost[type], 1);
}

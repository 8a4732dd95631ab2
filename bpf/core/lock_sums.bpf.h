// Sums the waits for each lock, once they are over.
#pragma once

#include "bpf/core/thread.bpf.h"

#define SWAP_RETRIES 4

// User space empties one while we fill the other.
struct wait_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_LOCK_KEYS);
    __type(key, struct lock_key);
    __type(value, struct lock_waits);
} first_waits SEC(".maps"), second_waits SEC(".maps");

__u32 uses_second_wait_map = 0;
__u32 has_lock_waits = 0;

const struct lock_waits no_waits = {0};

// The k of (2^(k-1), 2^k].
static __always_inline __u32 power_of(__u64 ns)
{
    __u64 rest = ns ? ns - 1 : 0;
    __u32 power = 0;
    for (int bits = 32; bits; bits /= 2) {
        __u32 shift = (__u64)(-(rest >> bits)) >> 63 ? bits : 0;
        rest >>= shift;
        power += shift;
    }
    return power + rest;
}

// It is global so that the verifier need not follow each way through power_of() for each way to get here.
VERIFIED_ONCE int add_wait(struct lock_waits *waits, __u64 since_ns, __u64 until_ns, __u32 ordinal)
{
    if (!waits)
        return 0;
    __u64 ns = until_ns - since_ns, power = power_of(ns);
    asm volatile("" : "+r"(power)); // or the compiler drops the check that the verifier needs
    if (power >= WAIT_POWERS)
        power = WAIT_POWERS - 1;
    __sync_fetch_and_add(&waits->counts[power], 1);
    __sync_fetch_and_add(&waits->total_ns, ns);
    for (int tries = 0; tries < SWAP_RETRIES; tries++) {
        __u64 max_ns = waits->max_ns;
        if (ns <= max_ns || swap_if(&waits->max_ns, max_ns, ns))
            break;
    }
    if (!waits->from_ns || since_ns < waits->from_ns)
        waits->from_ns = since_ns;
    if (until_ns > waits->until_ns)
        waits->until_ns = until_ns;
    __u64 *word = &waits->waiters[ordinal / 64 % (WAITER_BITS / 64)], bit = 1ULL << ordinal % 64;
    for (int tries = 0; tries < SWAP_RETRIES; tries++) {
        __u64 bits = *word;
        if (bits & bit || swap_if(word, bits, bits | bit))
            break;
    }
    return 0;
}

// When the map is full, a wait goes through the ring by itself.
static __noinline void emit_single_wait(struct process_state *process, const struct thread_state *thread,
                                        const struct lock_key *key, __u64 since_ns, __u64 until_ns)
{
    struct lock_waits_event *event =
        has_room_for(EVENT_LOCK_WAITS) ? bpf_ringbuf_reserve(&events, sizeof(*event), 0) : NULL;
    if (!event) {
        __sync_fetch_and_add(&process->lost[EVENT_LOCK_WAITS], 1);
        return;
    }
    __builtin_memset(event, 0, sizeof(*event));
    stamp(process, EVENT_LOCK_WAITS, &event->header);
    event->key = *key;
    event->waits.depth = thread->wait.depth;
    add_wait(&event->waits, since_ns, until_ns, thread->ordinal);
    bpf_ringbuf_submit(event, wakeup_for(EVENT_LOCK_WAITS));
}

static __always_inline struct lock_waits *sums_in(void *map, const struct lock_key *key)
{
    struct lock_waits *waits = bpf_map_lookup_elem(map, key);
    if (waits)
        return waits;
    bpf_map_update_elem(map, key, &no_waits, BPF_NOEXIST);
    return bpf_map_lookup_elem(map, key);
}

// The kernel makes a lookup direct only if it is always in the same map, so the compiler must not merge
// these.
static __always_inline struct lock_waits *sums_for(const struct lock_key *key)
{
    struct lock_waits *waits;
    if (uses_second_wait_map) {
        waits = sums_in(&second_waits, key);
        asm volatile("" : "+r"(waits));
    } else {
        waits = sums_in(&first_waits, key);
    }
    return waits;
}

static __always_inline void sum_wait(struct process_state *process, const struct thread_state *thread,
                                     const struct lock_key *key, __u64 since_ns, __u64 until_ns)
{
    struct lock_waits *waits = sums_for(key);
    if (waits) {
        waits->depth = thread->wait.depth;
        add_wait(waits, since_ns, until_ns, thread->ordinal);
    } else {
        emit_single_wait(process, thread, key, since_ns, until_ns);
    }
    if (!has_lock_waits)
        has_lock_waits = true;
}

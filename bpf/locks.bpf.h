// Sums every futex wait that is, or may be, for a lock, and copies the stacks of a few.
#pragma once

#include "bpf/capture.bpf.h"
#include "bpf/lock_keys.bpf.h"

const volatile bool sums_lock_waits;

// A lock is sampled at once, then at gaps that double, so that its start-up does not stand for it for good.
#define FIRST_SAMPLE_GAP_NS (50 * NS_PER_MS)
#define LONGEST_SAMPLE_GAP_NS (6400 * NS_PER_MS)

// User space empties one while we fill the other.
struct wait_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_LOCK_KEYS);
    __type(key, struct lock_key);
    __type(value, struct lock_waits);
} first_waits SEC(".maps"), second_waits SEC(".maps");

__u32 uses_second_wait_map;
__u32 has_lock_waits;

struct sampling {
    __u64 next_ns;
    __u64 gap_ns;
    __u64 epoch;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_LOCK_KEYS);
    __type(key, struct lock_key);
    __type(value, struct sampling);
} sampled SEC(".maps");

const struct lock_waits no_waits = {0};

static __always_inline bool is_futex_wait(const struct pt_regs *regs)
{
    if (SYSCALL_NUMBER(regs) != SYSCALL_FUTEX)
        return false;
    __u32 command = SYSCALL_ARG1(regs) & FUTEX_COMMAND_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_LOCK_PI2;
}

static __noinline void emit_lock_sample(struct slot *slot, struct thread *thread, bool is_new, bool learning)
{
    struct lock_sample_event *event = NULL;
    __u64 now_ns = thread->wait.began_ns;
    if (learning ? afford_sample(slot, PURPOSE_LEARNING, now_ns) : afford_sample(slot, PURPOSE_LOCK, now_ns))
        event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event) {
        __sync_fetch_and_add(&slot->samples_skipped, 1);
        return;
    }
    stamp(slot, EVENT_LOCK_SAMPLE, &event->header);
    event->header.time_ns = thread->wait.began_ns;
    event->key = thread->wait.key;
    event->is_new = is_new;
    capture_current(slot, thread, &event->capture);
    // The sooner that user space learns a new site, the fewer waits are counted in vain.
    bpf_ringbuf_submit(event,
                       learning && !is_paused(slot) ? BPF_RB_FORCE_WAKEUP : wakeup_for(EVENT_LOCK_SAMPLE));
}

static __always_inline void sample_if_due(struct slot *slot, struct thread *thread, bool learning,
                                          __u64 now_ns)
{
    if (now_ns < thread->wait.next_sample_ns)
        return;
    struct lock_key key = thread->wait.key;
    __u64 epoch = key.epoch;
    key.epoch = key.across_pause = 0;
    struct sampling *state = bpf_map_lookup_elem(&sampled, &key);
    // An address that was not waited on between the last two pauses may be another object's by now.
    if (!state || state->epoch + 1 < epoch) {
        struct sampling first = {now_ns + FIRST_SAMPLE_GAP_NS, FIRST_SAMPLE_GAP_NS, epoch};
        bpf_map_update_elem(&sampled, &key, &first, BPF_ANY);
        emit_lock_sample(slot, thread, true, learning);
        return;
    }
    if (state->epoch != epoch)
        state->epoch = epoch;
    thread->wait.next_sample_ns = state->next_ns;
    if (now_ns < state->next_ns)
        return;
    state->gap_ns = state->gap_ns < LONGEST_SAMPLE_GAP_NS ? 2 * state->gap_ns : LONGEST_SAMPLE_GAP_NS;
    state->next_ns = now_ns + state->gap_ns;
    emit_lock_sample(slot, thread, false, learning);
}

// One of a monitor's waiters wakes now and then to look again. For a hang, that is still one wait.
static __always_inline void note_start(struct thread *thread, const struct lock_key *key,
                                       const struct pt_regs *regs, __u64 now_ns)
{
    bool goes_on =
        thread->wait.timed_out && key->type == LOCK_MONITOR && thread->wait.key.address == key->address;
    __u64 timeout[2] = {0, 0}, timeout_address = SYSCALL_ARG3(regs);
    if (key->type == LOCK_MONITOR && timeout_address)
        bpf_probe_read_user(timeout, sizeof(timeout), (void *)timeout_address);
    thread->wait.deadline_ns = timeout[0] * 1000 * NS_PER_MS + timeout[1];
    thread->wait.since_ns =
        goes_on && now_ns - thread->resumed_ns < 100 * NS_PER_MS ? thread->wait.since_ns : now_ns;
    thread->wait.began_ns = now_ns;
    if (thread->wait.key.address != key->address || thread->wait.key.detail != key->detail ||
        thread->wait.key.epoch != key->epoch)
        thread->wait.next_sample_ns = 0;
    thread->wait.key = *key;
}

struct wait_reading {
    struct lock_key key;
    enum site_verdict verdict;
    bool is_new_class;
};

// What a thread that is going to sleep waits for. Without lock reports, the runtime's own threads are still
// followed, since a pause can wait for their locks.
static __always_inline void lock_wait_read(struct slot *slot, struct thread *thread, struct task_struct *task,
                                           const struct pt_regs *regs, struct wait_reading *wait)
{
    if (!is_futex_wait(regs))
        return;
    __u32 state = os_thread_state(&slot->config.hotspot, thread);
    thread->in_java_wait = state > OS_THREAD_RUNNABLE;
    if (!sums_lock_waits && thread->role != ROLE_VM && thread->role != ROLE_GC)
        return;
    wait->key = (struct lock_key){.owner = slot->owner, .slot = slot->index};
    if (state == OS_THREAD_MONITOR_WAIT)
        wait->verdict = monitor_key(&slot->config.hotspot, thread, &wait->key);
    else if (state == OS_THREAD_CONDITION_WAIT)
        wait->verdict = blocker_key(slot, thread, &wait->key, &wait->is_new_class);
    else if (state <= OS_THREAD_RUNNABLE)
        wait->verdict = native_key(slot, &thread->site, task, regs, &wait->key);
}

static __always_inline void lock_wait_begin(struct slot *slot, struct thread *thread,
                                            const struct pt_regs *regs, struct wait_reading *wait,
                                            __u64 now_ns)
{
    struct lock_key *key = &wait->key;
    if (wait->verdict == SITE_IDLE)
        return;
    if (key->type == LOCK_NATIVE)
        key->across_pause = thread->role == ROLE_APPLICATION && is_paused(slot);
    else
        key->epoch = slot->epoch;
    note_start(thread, key, regs, now_ns);
    thread->wait.epoch = slot->epoch;
    thread->wait.is_undecided = wait->verdict != SITE_LOCK;
    count_wait(slot, thread->wait.since_ns, 1);
    if (key->type == LOCK_PARK_BLOCKER ? wait->verdict == SITE_LOCK || wait->is_new_class
                                       : sums_lock_waits || wait->verdict != SITE_LOCK)
        sample_if_due(slot, thread, wait->verdict != SITE_LOCK, now_ns);
}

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
__noinline int add_wait(struct lock_waits *waits, __u64 ns, __u32 ordinal)
{
    if (!waits)
        return 0;
    __u64 power = power_of(ns);
    asm volatile("" : "+r"(power)); // or the compiler drops the check that the verifier needs
    if (power >= WAIT_POWERS)
        power = WAIT_POWERS - 1;
    __sync_fetch_and_add(&waits->counts[power], 1);
    __sync_fetch_and_add(&waits->total_ns, ns);
    for (int tries = 0; tries < 4; tries++) {
        __u64 max_ns = waits->max_ns;
        if (ns <= max_ns || __sync_val_compare_and_swap(&waits->max_ns, max_ns, ns) == max_ns)
            break;
    }
    __u64 *word = &waits->waiters[ordinal / 64 % (WAITER_BITS / 64)], bit = 1ULL << ordinal % 64;
    if (!(*word & bit))
        __sync_fetch_and_or(word, bit);
    return 0;
}

// When the map is full, a wait goes through the ring by itself.
static __noinline void emit_single_wait(struct slot *slot, const struct thread *thread, __u64 ns)
{
    struct lock_waits_event *event =
        has_room_for(EVENT_LOCK_WAITS) ? bpf_ringbuf_reserve(&events, sizeof(*event), 0) : NULL;
    if (!event) {
        __sync_fetch_and_add(&slot->lost[EVENT_LOCK_WAITS], 1);
        return;
    }
    __builtin_memset(event, 0, sizeof(*event));
    stamp(slot, EVENT_LOCK_WAITS, &event->header);
    event->key = thread->wait.key;
    add_wait(&event->waits, ns, thread->ordinal);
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

static __always_inline void lock_wait_end(struct slot *slot, struct thread *thread, __u64 now_ns, bool slept)
{
    struct lock_key *key = &thread->wait.key;
    if (!key->type)
        return;
    count_wait(slot, thread->wait.since_ns, -1);
    thread->wait.timed_out = thread->wait.deadline_ns && now_ns >= thread->wait.deadline_ns;
    if (key->type == LOCK_NATIVE && thread->role == ROLE_APPLICATION && thread->wait.epoch != slot->epoch)
        key->across_pause = true;
    if (slept && sums_lock_waits) {
        struct lock_waits *waits = sums_for(key);
        if (waits)
            add_wait(waits, now_ns - thread->wait.began_ns, thread->ordinal);
        else
            emit_single_wait(slot, thread, now_ns - thread->wait.began_ns);
        if (!has_lock_waits)
            has_lock_waits = true;
    }
    key->type = LOCK_NONE;
}

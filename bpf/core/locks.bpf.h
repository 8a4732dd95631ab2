// Follows every futex wait that is, or may be, for a lock, and copies the stacks of a few.
//
// One wait can be many sleeps: the thread wakes to look again, or another takes the lock first. So a wait
// whose thread has woken is summed only once that thread is seen to have gone on to something else.
#pragma once

#include "bpf/core/capture.bpf.h"
#include "bpf/core/lock_keys.bpf.h"
#include "bpf/core/lock_sums.bpf.h"

const volatile bool sums_lock_waits = 0;

// A lock is sampled at once, then at gaps that double, so that its start-up does not stand for it for good.
#define FIRST_SAMPLE_GAP_NS (50 * NS_PER_MS)
#define LONGEST_SAMPLE_GAP_NS (6400 * NS_PER_MS)

// A thread that has run for longer since it woke has its lock. A JVM's thread spins first; a C library's does
// not.
#define LONGEST_RETRY_NS (10 * NS_PER_MS)
#define LONGEST_NATIVE_RETRY_NS 10000

struct sampling {
    __u64 next_ns;
    __u64 gap_ns;
    __u64 pause_count;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_LOCK_KEYS);
    __type(key, struct lock_key);
    __type(value, struct sampling);
} sampled SEC(".maps");

static __always_inline bool is_futex_wait(const struct pt_regs *regs)
{
    if (SYSCALL_NUMBER(regs) != SYSCALL_FUTEX)
        return false;
    __u32 command = SYSCALL_ARG1(regs) & FUTEX_COMMAND_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_LOCK_PI2;
}

static __noinline bool emit_lock_sample(struct process_state *process, struct thread_state *thread,
                                        bool is_new, __u64 now_ns)
{
    struct lock_sample_event *event = NULL;
    bool learning = thread->wait.is_undecided;
    if (learning ? afford_sample(process, PURPOSE_LEARNING, now_ns)
                 : afford_sample(process, PURPOSE_LOCK, now_ns))
        event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event) {
        __sync_fetch_and_add(&process->lost[EVENT_LOCK_SAMPLE], 1);
        return false;
    }
    stamp(process, EVENT_LOCK_SAMPLE, &event->header);
    event->header.time_ns = now_ns;
    event->key = thread->wait.key;
    event->is_new = is_new;
    capture_current(process, thread, &event->capture);
    // The sooner that user space learns a new site, the fewer waits are counted in vain.
    bpf_ringbuf_submit(event,
                       learning && !is_paused(process) ? BPF_RB_FORCE_WAKEUP : wakeup_for(EVENT_LOCK_SAMPLE));
    return true;
}

static __always_inline void sample_if_due(struct process_state *process, struct thread_state *thread,
                                          __u64 now_ns)
{
    if (now_ns < thread->wait.next_sample_ns)
        return;
    struct lock_key key = thread->wait.key;
    __u64 pause_count = key.type == LOCK_CONDITION ? 0 : key.pause_count;
    key.pause_count = key.across_pause = 0;
    // One object shows what all of its class are, and one condition what all at its site are.
    if (key.type == LOCK_CONDITION || (key.type == LOCK_PARK_BLOCKER && thread->wait.is_undecided))
        key.address = 0;
    struct sampling *state = bpf_map_lookup_elem(&sampled, &key);
    // An address that was not waited on between the last two pauses may be another object's by now.
    if (!state || state->pause_count + 1 < pause_count) {
        struct sampling first = {now_ns + FIRST_SAMPLE_GAP_NS, FIRST_SAMPLE_GAP_NS, pause_count};
        bpf_map_update_elem(&sampled, &key, &first, BPF_ANY);
        emit_lock_sample(process, thread, true, now_ns);
        return;
    }
    if (state->pause_count != pause_count)
        state->pause_count = pause_count;
    thread->wait.next_sample_ns = state->next_ns;
    if (now_ns < state->next_ns)
        return;
    state->next_ns = now_ns + state->gap_ns;
    // Only a sample that was taken lengthens the gap.
    if (emit_lock_sample(process, thread, false, now_ns) && state->gap_ns < LONGEST_SAMPLE_GAP_NS) {
        state->next_ns += state->gap_ns;
        state->gap_ns *= 2;
    }
}

// What a thread that is going to sleep waits for. Without lock reports, the runtime's own threads are still
// followed, since a pause can wait for their locks.
static __always_inline void lock_wait_read(struct process_state *process, struct thread_state *thread,
                                           struct task_struct *task, const struct pt_regs *regs,
                                           struct wait_reading *wait)
{
    if (!is_futex_wait(regs))
        return;
    wait->key = (struct lock_key){.generation = process->generation, .process_index = process->index};
    thread->in_runtime_wait = CALL_HOOK(wait_key, process, thread, wait);
    if (!thread->in_runtime_wait &&
        (sums_lock_waits || thread->role == ROLE_PAUSE_RUNNER || thread->role == ROLE_GC))
        wait->kind = native_key(process, &thread->site, task, regs, &wait->key);
    if (!thread->in_runtime_wait || wait->kind == SITE_IDLE || wait->kind == SITE_LOCK)
        return;
    // A class that is undecided may turn out to be a condition's.
    wait->key.depth = site_depth(THREAD_POINTER(task), STACK_POINTER(regs));
    if (wait->kind == SITE_LOOK_FURTHER)
        wait->kind = condition_key(process, &thread->site, STACK_POINTER(regs), &wait->key);
}

// Both the thread itself and an iterator can get here, and only one may count the wait. It is global so that
// it is verified only once.
__noinline int finish_woken_wait(__u32 process_index, HANDLE(struct thread_state) handle)
{
    struct thread_state *thread = VALUE_OF(&threads, handle);
    struct process_state *process = process_at(process_index);
    if (!process || !thread)
        return 0;
    struct woken_wait wait = thread->woken;
    if (!wait.woke_ns || !swap_if(&thread->woken.woke_ns, wait.woke_ns, 0))
        return 0;
    count_wait(process, wait.since_ns, -1);
    sum_wait(process, thread, &wait.key, wait.since_ns, wait.woke_ns);
    return 0;
}

static __always_inline __u64 cpu_since_waking_ns(const struct thread_state *thread,
                                                 const struct task_struct *task)
{
    return KERNEL(task->se.sum_exec_runtime) - thread->at_waking.cpu_ns;
}

static __always_inline void finish_wait_if_over(struct process_state *process, struct thread_state *thread,
                                                const struct task_struct *task, bool has_moved_on)
{
    if (thread->woken.woke_ns && (has_moved_on || cpu_since_waking_ns(thread, task) > LONGEST_RETRY_NS))
        finish_woken_wait(process->index, HANDLE_OF(thread));
}

// On its way back to sleep for a runtime's lock, a thread can sleep inside the runtime: for a pause, say.
static __always_inline bool may_be_a_detour(const struct thread_state *thread)
{
    return thread->woken.woke_ns && thread->woken.key.type != LOCK_NATIVE && !thread->in_runtime_wait;
}

// A thread that has read or written since it woke had its lock, however briefly.
static __always_inline __u64 io_calls(const struct task_struct *task)
{
    return bpf_core_field_exists(task->ioac.syscw) ? KERNEL(task->ioac.syscr) + KERNEL(task->ioac.syscw) : 0;
}

static __always_inline bool resumes_wait(const struct thread_state *thread, const struct task_struct *task,
                                         const struct lock_key *key, __u64 mark, __u64 now_ns)
{
    const struct lock_key *before = &thread->woken.key;
    if (before->type != key->type || cpu_since_waking_ns(thread, task) > LONGEST_RETRY_NS)
        return false;
    // A collection moves the object, and takes the thread's allocation buffer away.
    if (key->type == LOCK_PARK_BLOCKER || key->type == LOCK_CONDITION)
        return before->detail == key->detail && (mark == thread->at_waking.mark || mark == MARK_NOTHING);
    if (before->address != key->address || mark != thread->at_waking.mark)
        return false;
    return (key->type == LOCK_MONITOR && mark != MARK_NOTHING) ||
           (now_ns - thread->woken.woke_ns < LONGEST_NATIVE_RETRY_NS &&
            io_calls(task) == thread->at_waking.io_calls &&
            KERNEL(task->nvcsw) + KERNEL(task->nivcsw) <= thread->at_waking.switches + 1);
}

static __always_inline void lock_wait_begin(struct process_state *process, struct thread_state *thread,
                                            struct task_struct *task, const struct pt_regs *regs,
                                            struct wait_reading *wait, __u64 now_ns)
{
    struct lock_key *key = &wait->key;
    if (wait->kind == SITE_IDLE)
        return;
    if (key->type == LOCK_NATIVE)
        key->across_pause = thread->role == ROLE_APPLICATION && is_paused(process);
    else
        key->pause_count = process->pause_count;
    bool is_detour = may_be_a_detour(thread);
    __u64 mark = sums_lock_waits && !is_detour ? wait_mark(process, thread, regs, key->type) : 0;
    __u64 woke_ns = thread->woken.woke_ns;
    if (woke_ns && resumes_wait(thread, task, key, mark, now_ns) &&
        swap_if(&thread->woken.woke_ns, woke_ns, 0)) {
        thread->wait.since_ns = thread->woken.since_ns;
    } else {
        finish_wait_if_over(process, thread, task, !is_detour);
        thread->wait.since_ns = now_ns;
        count_wait(process, now_ns, 1);
    }
    if (thread->wait.key.address != key->address || thread->wait.key.detail != key->detail ||
        thread->wait.key.pause_count != key->pause_count)
        thread->wait.next_sample_ns = 0;
    thread->wait.key = *key;
    thread->wait.mark = mark;
    if (!is_detour) // or the wait before it, which is summed later, would get this depth
        thread->wait.depth = THREAD_POINTER(task) - STACK_POINTER(regs);
    thread->wait.pause_count = process->pause_count;
    thread->wait.is_undecided = wait->kind != SITE_LOCK;
    if (sums_lock_waits || wait->kind != SITE_LOCK)
        sample_if_due(process, thread, now_ns);
}

static __always_inline bool waited_across_pause(const struct process_state *process,
                                                const struct thread_state *thread)
{
    return thread->wait.key.type == LOCK_NATIVE && thread->role == ROLE_APPLICATION &&
           thread->wait.pause_count != process->pause_count;
}

// `counts` is false for a call that returned without sleeping, unless its wait had slept before.
static __always_inline void lock_sleep_end(struct process_state *process, struct thread_state *thread,
                                           const struct task_struct *task, __u64 now_ns, bool counts)
{
    struct lock_key *key = &thread->wait.key;
    if (!key->type)
        return;
    key->across_pause |= waited_across_pause(process, thread);
    if (counts && thread->wait.mark) {
        thread->woken.key = *key;
        thread->woken.since_ns = thread->wait.since_ns;
        thread->at_waking.mark = thread->wait.mark;
        thread->at_waking.cpu_ns = KERNEL(task->se.sum_exec_runtime);
        thread->at_waking.switches = KERNEL(task->nvcsw) + KERNEL(task->nivcsw);
        thread->at_waking.io_calls = io_calls(task);
        asm volatile("" ::: "memory"); // an iterator goes by this one
        thread->woken.woke_ns = now_ns;
    } else {
        count_wait(process, thread->wait.since_ns, -1);
        if (counts && sums_lock_waits)
            sum_wait(process, thread, key, thread->wait.since_ns, now_ns);
    }
    key->type = LOCK_NONE;
}

// For a thread that was asleep for a lock before the attach, once user space has worked out which.
static __always_inline void adopt_wait(struct process_state *process, struct thread_state *thread,
                                       const struct adoption *wait)
{
    count_wait(process, wait->since_ns, 1);
    thread->wait.since_ns = wait->since_ns;
    thread->wait.mark = sums_lock_waits ? wait->mark : 0;
    thread->wait.pause_count = process->pause_count;
    thread->wait.key = wait->key;
}

// The GCLocker: no collection may start while a thread is in a JNI critical region.
#pragma once

#include "bpf/runtimes/hotspot/alloc_stall.bpf.h"
#include "bpf/runtimes/hotspot/callers.bpf.h"

// Programs that compress or decompress meet briefer waits at most collections.
#define SHORTEST_LOCKER_WAIT_NS NS_PER_MS
#define SLOW_LOCKER_NS (10 * NS_PER_MS)
// A thread that has left its CPU fewer times was only preempted.
#define FEWEST_POLLS 3

// The wait is over when the last region ends. The collection that follows is a pause, with its own record.
static __always_inline void finish_locker_wait(struct process_state *process, struct thread_state *thread)
{
    struct jvm_thread *own = jvm_thread(thread);
    __u64 began_ns = thread->allocation.began_ns, end_ns = thread->resumed_ns;
    // Only the first waiter polls. The others queue behind it, and go by when it finished.
    if (own->locker.sleeps >= FEWEST_POLLS)
        jvm_state(process)->locker_left_ns = end_ns;
    else if (jvm_state(process)->locker_left_ns < end_ns)
        end_ns = jvm_state(process)->locker_left_ns;
    own->is_in_locker = false;
    end_stall(process, thread, end_ns, end_ns >= began_ns + SHORTEST_LOCKER_WAIT_NS ? end_ns - began_ns : 0,
              true);
}

static __always_inline void on_locker_wait(struct process_state *process, struct thread_state *thread,
                                           const struct pt_regs *regs, __u64 now_ns)
{
    struct jvm_thread *own = jvm_thread(thread);
    if (own->is_in_locker)
        finish_locker_wait(process, thread);
    alloc_stall_begin(process, thread, now_ns);
    __builtin_memset(&own->locker, 0, sizeof(own->locker));
    own->is_in_locker = true;
    own->stalled_call = call_at_entry(regs);
    follow_every_switch(process, 1);
    if (!jvm_state(process)->locker_wanted_ns)
        jvm_state(process)->locker_wanted_ns = now_ns;
}

// The JVM calls this only while a collection is wanted. The last to leave is the one that held it up.
static __always_inline void on_locker_leave(struct process_state *process, struct thread_state *thread,
                                            __u64 now_ns)
{
    struct jvm_state *state = jvm_state(process);
    __u64 wanted_ns = state->locker_wanted_ns;
    state->locker_left_ns = now_ns;
    if (user_u32(jvm_config(process)->locker_count) > 1)
        return;
    state->locker_wanted_ns = 0;
    if (wanted_ns && now_ns >= wanted_ns + SHORTEST_LOCKER_WAIT_NS &&
        afford_caller(process, PROBE_LOCKER_LEAVE, now_ns))
        emit_caller(process, thread, EVENT_LOCKER_LEFT, &(struct caller_request){0}, now_ns);
}

static __noinline void on_locker_probe(struct process_state *process, enum hotspot_probe probe,
                                       const struct pt_regs *regs, __u64 now_ns)
{
    struct thread_state *thread = current_thread(process);
    if (!thread)
        __sync_fetch_and_add(&process->lost[EVENT_ALLOC_STALL], probe == PROBE_LOCKER_WAIT);
    else if (probe == PROBE_LOCKER_LEAVE)
        on_locker_leave(process, thread, now_ns);
    else if (thread->role == ROLE_APPLICATION && switches_since_ns)
        on_locker_wait(process, thread, regs, now_ns);
}

// Where the waiter polls, the end of a region has no function to probe. So user space is asked to look for it
// meanwhile.
static __always_inline void gc_locker_check(struct process_state *process, struct thread_state *thread,
                                            struct task_struct *task)
{
    struct jvm_thread *own = jvm_thread(thread);
    bool polls =
        jvm_config(process)->locker_is_polled && SYSCALL_NUMBER(user_registers(task)) != SYSCALL_FUTEX;
    if (!call_is_going(&own->stalled_call, task)) {
        finish_locker_wait(process, thread);
    } else if (polls && ++own->locker.sleeps >= FEWEST_POLLS && !own->locker.is_slow &&
               thread->resumed_ns > thread->allocation.began_ns + SLOW_LOCKER_NS) {
        struct event_header event = {.kind = EVENT_LOCKER_IS_SLOW, .time_ns = thread->resumed_ns};
        own->locker.is_slow = true;
        emit(process, EVENT_RUNTIME, &event, sizeof(event));
        wake_tracer(process);
    }
}

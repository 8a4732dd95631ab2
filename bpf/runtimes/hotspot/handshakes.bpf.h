// An application thread's wait for a handshake, which stops other threads one by one.
#pragma once

#include "bpf/runtimes/hotspot/callers.bpf.h"

// A closure has its name after its vtable.
#define CLOSURE_NAME_OFFSET 8
#define FIRST_HANDSHAKE_LOOK_NS (25 * NS_PER_MS)

// It ran until the thread last resumed inside the call. One that never slept was too brief to matter, and one
// that met a pause waited for that.
static __noinline void finish_handshake(struct process_state *process, struct thread_state *thread)
{
    struct jvm_thread *own = jvm_thread(thread);
    own->is_in_handshake = false;
    jvm_state(process)->handshakes_since_ns = 0;
    follow_every_switch(process, -1);
    if (thread->resumed_ns <= own->handshake.began_ns || own->handshake.pause_count != process->pause_count)
        return;
    struct handshake_event event;
    __builtin_memset(&event, 0, sizeof(event));
    event.header.kind = EVENT_HANDSHAKE;
    event.header.time_ns = own->handshake.began_ns;
    event.total_ns = thread->resumed_ns - own->handshake.began_ns;
    event.name = own->handshake.name;
    identify_current(process, thread, &event.thread);
    emit(process, EVENT_RUNTIME, &event, sizeof(event));
}

static __always_inline void on_handshake(struct process_state *process, struct thread_state *thread,
                                         const struct pt_regs *regs, __u64 closure, __u64 now_ns)
{
    struct jvm_thread *own = jvm_thread(thread);
    if (!switches_since_ns)
        return;
    if (own->is_in_handshake)
        finish_handshake(process, thread);
    own->handshake.java_sp = last_java_sp(process, thread);
    if (!own->handshake.java_sp)
        return;
    own->handshake.call = call_at_entry(regs);
    own->handshake.began_ns = now_ns;
    own->handshake.name = user_u64(closure + CLOSURE_NAME_OFFSET);
    own->handshake.pause_count = process->pause_count;
    own->is_in_handshake = true;
    follow_every_switch(process, 1); // its end shows only at a switch
    if (!jvm_state(process)->handshakes_since_ns) {
        jvm_state(process)->handshakes_since_ns = now_ns;
        jvm_state(process)->handshakes_look_ns = now_ns + FIRST_HANDSHAKE_LOOK_NS;
    }
    if (afford_caller(process, own->handshake.name, now_ns))
        emit_caller(process, thread, EVENT_HANDSHAKE_REQUEST,
                    &(struct caller_request){.subject = own->handshake.name}, now_ns);
}

// Each time that the wait has doubled.
static __noinline void ask_for_a_look(struct process_state *process, __u64 now_ns)
{
    struct jvm_state *state = jvm_state(process);
    struct event_header event = {.kind = EVENT_HANDSHAKE_IS_SLOW, .time_ns = state->handshakes_since_ns};
    if (!event.time_ns || now_ns < state->handshakes_look_ns)
        return;
    state->handshakes_look_ns = 2 * now_ns - event.time_ns;
    if (!afford_caller(process, PROBE_HANDSHAKE, now_ns))
        return;
    emit(process, EVENT_RUNTIME, &event, sizeof(event));
    wake_tracer(process);
}

// The caller polls for a handshake with one thread, and the VM thread for one with all.
static __always_inline void handshake_check(struct process_state *process, struct thread_state *thread,
                                            struct task_struct *task)
{
    struct jvm_thread *own = jvm_thread(thread);
    if (own->is_in_handshake && (!call_is_going(&own->handshake.call, task) ||
                                 last_java_sp(process, thread) != own->handshake.java_sp))
        finish_handshake(process, thread);
    else if (own->is_in_handshake || (thread->role == ROLE_PAUSE_RUNNER && !is_paused(process)))
        ask_for_a_look(process, thread->resumed_ns);
}

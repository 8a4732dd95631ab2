// An application thread's wait for a handshake, which stops other threads one by one.
#pragma once

#include "bpf/runtimes/hotspot/callers.bpf.h"

// A closure has its name after its vtable.
#define CLOSURE_NAME_OFFSET 8

// It ran until the thread last resumed inside the call. One that never slept was too brief to matter, and one
// that met a pause waited for that.
static __noinline void finish_handshake(struct process_state *process, struct thread_state *thread)
{
    struct jvm_thread *own = jvm_thread(thread);
    own->handshake.call.return_slot = 0;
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
    if (own->handshake.call.return_slot)
        finish_handshake(process, thread);
    own->handshake.java_sp = last_java_sp(process, thread);
    if (!own->handshake.java_sp)
        return;
    own->handshake.call = call_at_entry(regs);
    own->handshake.began_ns = now_ns;
    own->handshake.name = user_u64(closure + CLOSURE_NAME_OFFSET);
    own->handshake.pause_count = process->pause_count;
    follow_every_switch(process, 1); // its end shows only at a switch
    if (afford_caller(process, own->handshake.name, now_ns))
        emit_caller(process, thread, EVENT_HANDSHAKE_REQUEST,
                    &(struct caller_request){.subject = own->handshake.name}, now_ns);
}

static __always_inline void handshake_check(struct process_state *process, struct thread_state *thread,
                                            struct task_struct *task)
{
    struct jvm_thread *own = jvm_thread(thread);
    if (own->handshake.call.return_slot && (!call_is_going(&own->handshake.call, task) ||
                                            last_java_sp(process, thread) != own->handshake.java_sp))
        finish_handshake(process, thread);
}

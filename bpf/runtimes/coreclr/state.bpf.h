// What is kept for a .NET process and for each of its threads.
#pragma once

#include "bpf/core/runtime.bpf.h"
#include "user/runtimes/coreclr/shared.h"

struct coreclr_state {
    __u64 restarted_ns;  // the latest
    __u64 has_collected; // in the pause that is open
};

struct coreclr_thread {
    // Of a suspension that it has announced.
    __u64 begin_ns;
    __u32 reason;
    __u32 owes_restart;     // it has suspended the others, and has not yet announced their restart
    struct call allocating; // its latest call to wait for a background collection, for memory
    __u64 allocating_frame;
    __u32 wait;         // an enum coreclr_wait, as of its latest futex wait
    __u32 needs_memory; // that is for a background collection, and is about to begin
};

_Static_assert(sizeof(struct coreclr_state) <= sizeof(((struct process_state *)0)->runtime_data),
               "too large");
_Static_assert(sizeof(struct coreclr_thread) <= sizeof(((struct thread_state *)0)->runtime_data),
               "too large");

static __always_inline const struct coreclr_config *clr_config(const struct process_state *process)
{
    return (const struct coreclr_config *)process->config.runtime_data;
}

static __always_inline struct coreclr_state *clr_state(struct process_state *process)
{
    return (struct coreclr_state *)process->runtime_data;
}

static __always_inline struct coreclr_thread *clr_thread(struct thread_state *thread)
{
    return (struct coreclr_thread *)thread->runtime_data;
}

// What is kept for each JVM and each of its threads, in the bytes that the core leaves to the runtime.
#pragma once

#include "bpf/core/runtime.bpf.h"
#include "user/runtimes/hotspot/shared.h"

struct jvm_state {
    // Of the open pause.
    struct {
        // Before JDK 13, the functions at the begin and the end write to the log, which can block.
        struct call logging_call;
        __u64 g1_times;
        __u64 operations_ns; // the JVM's counter, when all threads had stopped
        __u32 cycle_phases;  // how many the cycle's timer had at its start
        __u8 is_ending;      // the end probe has fired, and the call has not returned
    } safepoint;
    __u64 cycle_timer;
    __u64 humongous_bytes;
    __u64 locker_wanted_ns;    // since when a thread has waited for the critical regions to end, or 0
    __u64 locker_left_ns;      // when one last did
    __u64 handshakes_since_ns; // since when some have been waited for and none has ended, or 0
    __u64 handshakes_look_ns;  // when user space should next look for what holds them up
    __u32 park_blocker_offset;
};

struct jvm_thread {
    __u64 os_thread;
    __u64 object_handle;
    __u64 object; // where that led, or 0
    __u64 statistics;
    __u32 object_pause_count;
    // Only what is up to `stalled_call` is read at an ordinary switch, where each line of the cache counts.
    __u8 is_in_handshake;
    __u8 is_in_locker;
    struct call stalled_call; // for Shenandoah, and for the GCLocker
    __u64 humongous_words;    // of its latest such object
    struct {
        __u8 is_slow; // user space has been told
        __u32 sleeps;
    } locker;
    struct {
        struct call call;
        __u64 java_sp;
        __u64 began_ns;
        __u64 name;
        __u32 pause_count;
    } handshake;
};

_Static_assert(sizeof(struct jvm_state) <= sizeof(((struct process_state *)0)->runtime_data), "too large");
_Static_assert(sizeof(struct jvm_thread) <= sizeof(((struct thread_state *)0)->runtime_data), "too large");

static __always_inline const struct hotspot_config *jvm_config(const struct process_state *process)
{
    return (const struct hotspot_config *)process->config.runtime_data;
}

static __always_inline struct jvm_state *jvm_state(const struct process_state *process)
{
    return (struct jvm_state *)process->runtime_data;
}

static __always_inline struct jvm_thread *jvm_thread(const struct thread_state *thread)
{
    return (struct jvm_thread *)thread->runtime_data;
}

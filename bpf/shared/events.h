// The events in the ring buffer.
#pragma once

#include "bpf/shared/threads.h"

#define RING_BYTES (4 << 20)

enum event_type {
    EVENT_WAKE, // says only that the tracer should look
    EVENT_PAUSE,
    EVENT_ALLOC_STALL,
    EVENT_BLOCKED,
    EVENT_BLOCKED_STACK,
    EVENT_LATE_THREAD,
    EVENT_NEIGHBOURS,
    EVENT_THROTTLED,
    EVENT_LOCK_SAMPLE,
    EVENT_LOCK_WAITS,
    EVENT_NEW_THREAD, // is never sent, but is lost if there is no room for the thread's state
    // These two come from the main thread, not the kernel.
    EVENT_LOCKS_HARVESTED,
    EVENT_INTERVAL_ENDED,
    EVENT_RUNTIME, // a detail of a collection, which only the process's runtime can decode
    EVENT_TYPE_COUNT,
};

struct event_header {
    __u8 type : 4;
    __u8 kind : 4;     // of an EVENT_RUNTIME, as its runtime numbers them
    __u8 pause_serial; // the same for a pause and its details; 0 outside one, or if its start was missed
    __u16 process_index;
    __u32 generation;
    __u64 time_ns; // CLOCK_MONOTONIC
};

#define OPERATION_UNKNOWN (~0ULL)
#define OPERATION_NONE (~1ULL)

// The header has the time at which the pause began.
struct pause_event {
    struct event_header header;
    __s64 total_ns;
    __s64 ttsp_ns; // negative if unknown
    // The runtime's own work before the operation and after it; 0 if there was none or it is unknown.
    __u64 cleanup_ns;
    __u64 leaving_ns;
    __u64 operation;       // its number, or the address of its type() method, or one of the two above
    __u64 request;         // the address of the runtime's object for it, or 0
    __u32 requester_gc_id; // of the cycle that asked for it
    __u32 details;
    struct activity_times runner_stopping; // the VM thread, until all threads had stopped
    struct activity_times runner;          // and from then on
    struct activity_times workers;         // summed over the GC threads, from then on
    // The kernel samples these at its ticks, so they give only a ratio.
    __u64 sampled_user_ns;
    __u64 sampled_system_ns;
    __u64 major_faults;
};

// A thread that is later than this is named, and one that is later still has its stack sampled.
#define LATE_NS 1000000
#define SLOW_TO_STOP_NS 5000000

struct alloc_stall_event {
    struct event_header header;
    __s64 total_ns;
    __u64 is_held_up; // the runtime knows that no collection could start
    struct thread_identity thread;
    struct activity_times collector; // what the GC threads did meanwhile
    struct thread_name thread_name;
};

struct lock_waits_event {
    struct event_header header;
    struct lock_key key;
    struct lock_waits waits;
};

struct lock_sample_event {
    struct event_header header;
    struct lock_key key;
    __u32 is_new; // this may be another lock than was last seen at this address
    struct capture capture;
};

// A time of a millisecond or more for which a thread that may matter to a pause was blocked. The header has
// its start.
struct blocked_event {
    struct event_header header;
    struct thread_identity thread;
    __u32 role;
    __u32 activity; // ACTIVITY_IDLE for a futex wait that has not been classified yet
    __u64 length_ns;
    __s64 syscall;
    __u64 syscall_argument;
    __u64 inode; // of the file that it faulted on, or 0
    struct lock_key waited_on;
};

// The header has the same time as the blocked_event that will follow.
struct blocked_stack_event {
    struct event_header header;
    struct capture capture;
};

// A thread that kept a pause waiting has stopped. The header has the pause's start.
struct late_thread_event {
    struct event_header header;
    struct thread_identity thread;
    __u64 late_ns;
    __u64 major_faults;
    struct activity_times times;
};

#define MAX_CPU_USERS 8

// Who ran on the CPUs for which a pause's threads queued. It comes before the pause, whose start the header
// has.
struct neighbours_event {
    struct event_header header;
    struct cpu_user {
        __u32 task_id; // the kernel's own, of the process's main thread
        __u32 pid;     // in the tracer's PID namespace, or 0
        __u64 ns;
        char comm[16];
    } users[MAX_CPU_USERS];
};

// What a cgroup's cpu.stat gained in the span that starts at the header's time.
struct throttled_event {
    struct event_header header;
    __u64 span_ns;
    __u64 throttled_ns;
    __u32 periods;
    __u32 throttled_periods;
    struct cpu_quota quota; // with a `quota_ns` of 0 if it has been lifted since
};

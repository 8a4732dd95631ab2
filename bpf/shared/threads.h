// What the kernel side tells user space of a thread.
#pragma once

#include "bpf/shared/config.h"

enum thread_role {
    ROLE_OTHER,
    ROLE_APPLICATION,
    ROLE_PAUSE_RUNNER, // runs the pauses
    ROLE_GC,
};

// What a thread can be doing.
enum activity {
    ACTIVITY_IDLE, // asleep for none of the reasons below
    ACTIVITY_RUNNING,
    ACTIVITY_QUEUED,
    ACTIVITY_THROTTLED,
    ACTIVITY_IO,
    ACTIVITY_FAULT,
    ACTIVITY_LOCK,
    ACTIVITY_SUSPENDED,
    ACTIVITY_COUNT,
};

struct activity_times {
    __u64 ns[ACTIVITY_COUNT];
};

struct cpu_quota {
    __u64 quota_ns;
    __u64 period_ns;
};

struct thread_identity {
    __u32 tid; // in the tracer's PID namespace
    char comm[16];
    __u64 runtime_thread; // the runtime's own structure for it, or 0
    __u64 runtime_object; // its object in the heap, which outlasts it, or 0
};

#define MAX_NAME_CHARACTERS 256

// A thread's name, if it is longer than the kernel's.
struct thread_name {
    __u16 length;     // 0 if there is no copy
    __u16 is_current; // it was copied as the latest stall began, and not only when the thread named itself
    __u8 latin1[MAX_NAME_CHARACTERS];
};

// A thread's registers at its last entry to the kernel.
struct thread_registers {
    __u64 pc;
    __u64 sp;
    __u64 fp;
    __u64 lr; // 0 on a processor that has no link register
    __u64 thread_pointer;
    __s64 syscall; // negative if it is in none
    __u64 syscall_arguments[3];
};

// A runtime's note of where a thread left managed code. `sp` is 0 while it is in such code.
struct frame_anchor {
    __u64 sp;
    __u64 pc;
    __u64 fp;
};

#define STACK_CHUNK_BYTES 1024
#define STACK_COPY_BYTES 16384

// A thread at one moment.
struct capture {
    struct thread_identity thread;
    struct thread_registers registers;
    struct frame_anchor anchor;
    // If so, its native frames would only show how the runtime waits. The runtime may say which sort by the
    // number.
    __u32 in_runtime_wait;
    __u32 stack_bytes;
    __u64 stack_address;
    __u8 stack[STACK_COPY_BYTES];
};

#define TASK_STATE_RUNNABLE 0
#define TASK_STATE_INTERRUPTIBLE 0x1
#define TASK_STATE_UNINTERRUPTIBLE 0x2

// What the task iterator says of each thread.
struct thread_snapshot {
    struct thread_identity identity;
    struct thread_registers registers;
    __u32 own_tid; // in its own PID namespace
    __u32 kernel_state;
    __u32 on_cpu;
    __u32
        activity; // ACTIVITY_RUNNING also for one that waits for a CPU, and ACTIVITY_IDLE for any futex wait
    __u32 is_untouched; // it has not run since the attach, so the fields from `waits_on` on are unknown
    __u64 switches;
    __u64 cpu_ns;
    __u64 uncounted_cpu_ns; // in its process's cpu_use
    __u64 throttled_ns;     // the total of its cgroups
    struct cpu_quota quota;
    struct lock_key waits_on;
    __u64 waiting_since_ns;
    struct woken_wait woken;
    __u64 in_runtime_io_since_ns;
    __u64 wants_memory_since_ns;
    __u64 inode; // of the file that it is faulting on, or 0
};

// What user space tells the kernel side about a process, and the simple things that it reads back.
#pragma once

#include "bpf/shared/locks.h"

#define MAX_PROCESSES 1024
#define PROCESS_PLACES 512 // in the table that the switch program tests first

// A uprobe's cookie has the index of its process's state, and its runtime's own number for the probe.
#define PROBE_COOKIE(index, kind) ((__u64)(index) << 8 | (kind))
#define COOKIE_INDEX(cookie) ((__u32)((cookie) >> 8))
#define COOKIE_KIND(cookie) ((__u8)(cookie))

#define MAX_PROBES 64

// Where a kernel has no cookies, a probe's is found by its address in the process.
struct probe_table {
    __u64 addresses[MAX_PROBES];
    __u64 cookies[MAX_PROBES];
};

// Generational ZGC has a second set of threads for the old generation, and CoreCLR for background work.
enum gc_pool {
    POOL_MAIN,
    POOL_OLD,
    POOL_COUNT,
};

#define RUNTIME_CONFIG_BYTES 1024

// Written before the probes go in.
struct target_config {
    __u32 runtime; // its place in the list of runtimes, from 1; 0 if there is none
    __u32 counts_cpu;
    // For a runtime whose GC threads are known only by name: the first bytes of those.
    __u64 gc_thread_names[POOL_COUNT];
    __u64 runtime_data[RUNTIME_CONFIG_BYTES / sizeof(__u64)];
};

struct cpu_use {
    __u64 process_ns;
    __u64 gc_ns;
};

struct process_death {
    __u32 wait_status; // as from waitpid()
    __u8 is_known;
    __u8 was_oom_victim;
};

// Waits in progress for a lock, for memory or for the runtime's own I/O are counted by when they began, so
// that user space can see cheaply that one is old.
#define WAIT_AGE_SHIFT 27
#define WAIT_AGE_BUCKETS 64

// A profiling sample is kept only if a word of the process's memory has a value at that very moment.
struct sample_filter {
    __u64 address; // 0 keeps every sample
    __u64 mask;
    __u64 value;
};

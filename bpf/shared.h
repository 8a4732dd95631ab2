// What the kernel side and user space share: each target's slot, and the events in the ring buffer.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "bpf/coreclr_shared.h"
#include "bpf/hotspot_shared.h"
#include "bpf/locks_shared.h"

#define MAX_TARGETS 1024
#define RING_BYTES (4 << 20)

enum probe_kind {
    PROBE_SAFEPOINT_BEGIN,
    PROBE_SAFEPOINT_SYNCHRONIZED,
    PROBE_SAFEPOINT_END,
    PROBE_GC_START,
    PROBE_GC_END,
    PROBE_HEAP_SUMMARY,
    PROBE_HEAP_USED,
    PROBE_TIMER_START,
    PROBE_G1_TIMES,
    PROBE_G1_PAUSE_TYPE,
    PROBE_G1_HUMONGOUS,
    PROBE_EVACUATION_FAILED,
    PROBE_PROMOTION_FAILED,
    PROBE_CONCURRENT_MODE_FAILURE,
    PROBE_CYCLE_SUCCEEDED,
    PROBE_CMS_PHASE_START,
    PROBE_CMS_PHASE_END,
    // From here on, a thread's wait for memory.
    PROBE_Z_STALL_START,
    PROBE_Z_STALL_END,
    PROBE_Z_GENERATIONAL_STALL_END,
    PROBE_ALLOCATION_FAILURE,
    // From here on, CoreCLR's.
    PROBE_SUSPEND_BEGIN,
    PROBE_SUSPEND_END,
    PROBE_RESTART_END,
    PROBE_CORECLR_GC_START,
    PROBE_CORECLR_GC_END,
};

// A uprobe's cookie names its target's slot and what it is a probe for.
#define PROBE_COOKIE(slot, kind) ((__u64)(slot) << 8 | (kind))
#define COOKIE_SLOT(cookie) ((__u32)((cookie) >> 8))
#define COOKIE_KIND(cookie) ((__u8)(cookie))

enum event_type {
    EVENT_WAKE, // says only that the tracer should look
    EVENT_PAUSE,
    EVENT_ALLOC_STALL,
    EVENT_BLOCKED,
    EVENT_BLOCKED_STACK,
    EVENT_LATE_THREAD,
    EVENT_LOCK_SAMPLE,
    EVENT_LOCK_WAITS,
    // These two come from the main thread, not the kernel.
    EVENT_LOCKS_HARVESTED,
    EVENT_INTERVAL_ENDED,
    // From here on, the collector's details.
    EVENT_GC,
    // These are copies of a JVM's memory.
    EVENT_TIMER_PHASES,
    EVENT_CYCLE_PAUSE_PHASES,
    EVENT_G1_FIELDS,
    EVENT_G1_WORKER_TIMES,
    EVENT_G1_WORK_COUNTS,
    EVENT_TYPE_COUNT,
};

enum thread_role {
    ROLE_OTHER,
    ROLE_APPLICATION,
    ROLE_VM, // runs the pauses
    ROLE_GC,
};

// An idle tracer polls rarely, and asks to be woken when there is news and no pause to be lengthened by that.
enum doorbell {
    DOORBELL_OFF,
    DOORBELL_WANTED,
    DOORBELL_DUE,
};

// Written by user space before the probes go in.
struct target_config {
    struct hotspot_config hotspot;
    struct coreclr_config coreclr;
    // For a runtime whose threads cannot be read: the first bytes of its GC threads' names, by enum gc_pool.
    __u64 gc_thread_names[2];
    __u32 counts_cpu;
};

struct cpu_use {
    __u64 process_ns;
    __u64 gc_ns;
};

struct event_header {
    __u8 type;
    __u8 pause_serial; // the same for a pause and its details; 0 outside one, or if its start was missed
    __u16 slot;
    __u32 owner;
    __u64 time_ns; // CLOCK_MONOTONIC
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
    __u64 operation; // its number, or the address of its type() method, or one of the two above
    __u32 requester_gc_id;
    __u32 details;
    struct activity_times vm_stopping; // the VM thread, until all threads had stopped
    struct activity_times vm;          // and from then on
    struct activity_times workers;     // summed over the GC threads, from then on
    // The kernel samples these at its ticks, so they give only a ratio.
    __u64 sampled_user_ns;
    __u64 sampled_system_ns;
    __u64 major_faults;
};

// A call that a thread has made. Return probes are unsafe in a runtime that walks its own stacks, but a call
// is still going for as long as its return address lies on the stack.
struct call {
    __u64 return_slot;
    __u64 return_address;
};

// The pause in progress. A time is 0 until it has come.
struct pause_state {
    __u64 begin_ns;
    __u64 synchronized_ns;
    __u64 released_ns; // the application is running again, though the pause has not been sent yet
    // Before JDK 13, the functions at the begin and the end write to the log, which can block.
    struct call logging_call;
    __u64 g1_times;
    __u64 operations_ns; // the JVM's counter, when all threads had stopped
    __u32 task_id;       // the kernel's own, of the thread that runs it
    __u32 tid;           // the same, in the tracer's PID namespace
    __u32 cycle_phases;  // how many the cycle's timer had at its start
    __u8 serial;
    __u8 is_postponed; // its thread is blocked, and has not yet asked the others to stop
    __u8 is_ending;    // the end probe has fired, and the call has not returned
    __u8 is_for_gc;    // so its thread's CPU time is the collector's
    __u8 is_slow;      // user space has been woken to see who is late
    struct pause_event event;
};

// A thread that is later than this is named, and one that is later still has its stack sampled.
#define LATE_NS 1000000
#define SLOW_TO_STOP_NS 5000000

// Generational ZGC has a second set of threads for the old generation, and CoreCLR for background work.
enum gc_pool {
    POOL_MAIN,
    POOL_OLD,
    POOL_COUNT,
};

// Each has its own allowance of stack samples.
enum sample_purpose {
    PURPOSE_LOCK,
    PURPOSE_LEARNING,
    PURPOSE_IO,
    PURPOSE_COUNT,
};

#define MAX_CGROUP_LEVELS 8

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

// One per traced process, in an array that user space maps.
struct slot {
    __u32 owner; // tells this target's events from those of the slot's earlier ones; 0 turns the probes off
    __u16 index;
    __u16 armed; // set once every probe is in, so that no pause is seen by only some of them
    struct target_config config;
    struct pause_state pause;
    __u32 epoch;        // counts the pauses, any of which may move objects
    __u32 thread_count; // seen so far
    __u32 park_blocker_offset;
    // The low half of each counts the waits that are going, and the high half all that have begun.
    __u64 waits_by_age[WAIT_AGE_BUCKETS];
    __u32 waits_dismissed[WAIT_AGE_BUCKETS]; // the high halves, when user space last found only idle waits
    __u64 samples_paid_until_ns[PURPOSE_COUNT];
    __u64 samples_skipped;
    struct sample_filter sample_filter;
    __u64 cycle_timer;
    __u64 humongous_bytes;
    __u64 throttled_before_ns[MAX_CGROUP_LEVELS]; // each cgroup's total at the latest pause's start
    struct cpu_quota quota;                       // that last throttled a thread
    struct activity_times gc_times;               // of the GC threads, but for the running
    __u64 gc_running;                             // see gc_running_ns()
    __u64 collection_began_ns;                    // the latest
    __u64 gc_cpu_ns[POOL_COUNT];
    struct cpu_use cpu_use; // up to each thread's latest switch
    struct coreclr_state coreclr;
    __u64 reasons_to_follow; // every switch: its pause, and waits for memory or the runtime's own I/O
    __u64 pause_is_followed;
    __u64 lost[EVENT_TYPE_COUNT];
};

#define GC_ID_UNKNOWN (~0U)
#define SIZE_UNKNOWN (~0ULL)

// One of the collector's own reports.
struct gc_event {
    struct event_header header;
    __u32 probe;
    __u32 thread_gc_id;
    __u32 next_gc_id;
    __u64 object; // `this`
    __u64 vtable;
    __u64 argument;
    // On the JVM's clock, in nanoseconds. The end is for PROBE_GC_END alone.
    __s64 start_ticks;
    __s64 end_ticks;
    __u64 gc_cpu_ns[POOL_COUNT];
    __u64 pause_gc_cpu_ns; // the part of that in the latest pause
    // For PROBE_HEAP_SUMMARY.
    __u64 heap_bytes;
    __u64 eden_bytes;
    __u64 survivor_bytes;
    __u64 humongous_bytes; // allocated so far
};

struct coreclr_gc_event {
    struct event_header header;
    __u64 background_cpu_ns; // so far
    __u64 is_end;
    struct coreclr_gc_settings settings;
};

struct copy_event {
    struct event_header header;
    __u64 titles[2]; // of a G1 worker array: one of them points to its name
    __u32 size;
    __u32 position; // of a G1 worker array among them all
    __u8 bytes[];
};

struct thread_identity {
    __u32 tid; // in the tracer's PID namespace
    char comm[16];
    __u64 runtime_thread; // the JVM's Thread, or 0
    __u64 java_object;    // its java.lang.Thread, which outlasts it, or 0
};

struct alloc_stall_event {
    struct event_header header;
    __s64 total_ns;
    __u64 name; // ZGC's, for what kind of stall it was
    struct thread_identity thread;
    struct activity_times collector; // what the GC threads did meanwhile
    struct java_name java_name;
};

struct lock_waits_event {
    struct event_header header;
    struct lock_key key;
    struct lock_waits waits;
};

// A thread's registers at its last entry to the kernel.
struct thread_registers {
    __u64 pc;
    __u64 sp;
    __u64 fp;
    __u64 thread_pointer;
    __s64 syscall; // negative if it is in none
    __u64 syscall_arguments[3];
};

// A JVM's note of where a thread left Java code. `sp` is 0 while it is in Java code.
struct java_anchor {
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
    struct java_anchor anchor;
    __u32 os_thread_state;
    __u32 stack_bytes;
    __u64 stack_address;
    __u8 stack[STACK_COPY_BYTES];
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
    __u64 uncounted_cpu_ns; // in its slot's cpu_use
    __u64 throttled_ns;     // the total of its cgroups
    struct cpu_quota quota;
    struct lock_key waits_on;
    __u64 waiting_since_ns;
    struct woken_wait woken;
    __u64 in_runtime_io_since_ns;
    __u64 wants_memory_since_ns;
    __u64 inode; // of the file that it is faulting on, or 0
};

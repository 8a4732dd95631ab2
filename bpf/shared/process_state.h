// What the kernel side keeps for each process. In user space, only kernel/ includes this.
#pragma once

#include "bpf/shared/events.h"

// An idle tracer polls rarely, and asks to be woken when there is news and no pause to be lengthened by that.
enum wakeup_request {
    WAKEUP_OFF,
    WAKEUP_WANTED,
    WAKEUP_DUE,
};

// The pause in progress. A time is 0 until it has come.
struct pause_state {
    __u64 begin_ns;
    __u64 synchronized_ns;
    __u64 released_ns; // the application is running again, though the pause has not been sent yet
    __u32 task_id;     // the kernel's own, of the thread that runs it
    __u32 tid;         // the same, in the tracer's PID namespace
    __u8 serial;
    __u8 is_postponed; // its thread is blocked, and has not yet asked the others to stop
    __u8 is_for_gc;    // so its thread's CPU time is the collector's
    __u8 is_slow;      // user space has been woken to see who is late
    struct pause_event event;
};

#define REQUEST_PURPOSE_BITS 3

// Each has its own allowance of stack samples.
enum sample_purpose {
    PURPOSE_LOCK,
    PURPOSE_LEARNING,
    PURPOSE_IO,
    PURPOSE_REQUEST, // the first of several, which a runtime shares out among the things that threads ask for
    PURPOSE_COUNT = PURPOSE_REQUEST + (1 << REQUEST_PURPOSE_BITS),
};

#define MAX_CGROUP_LEVELS 8

struct quota_counters {
    __u64 group; // tells one cgroup from another
    __u64 throttled_ns;
    __u32 periods;
    __u32 throttled_periods;
};

// One per traced process, in an array that user space maps.
struct process_state {
    __u32 generation; // tells its events from those of earlier processes at this index; 0 turns the probes
                      // off
    __u16 index;
    __u16 armed;             // set once every probe is in, so that no pause is seen by only some of them
    __u64 reasons_to_follow; // every switch: its pause, and waits for memory or the runtime's own I/O
    __u32 pause_count;       // counts the pauses, any of which may move objects
    __u32 quota_look_time;   // when a look was last considered, by coarse_time()
    struct target_config config;
    __u64 quota_look_ns;
    struct pause_state pause;
    __u64 thread_count;   // seen so far
    __u64 place_plus_one; // where by_process_id counts it, or 0
    // The low half of each counts the waits that are going, and the high half all that have begun.
    __u64 waits_by_age[WAIT_AGE_BUCKETS];
    __u32 waits_dismissed[WAIT_AGE_BUCKETS]; // the high halves, when user space last found only idle waits
    __u64 samples_paid_until_ns[PURPOSE_COUNT];
    struct sample_filter sample_filter;
    __u64 throttled_before_ns[MAX_CGROUP_LEVELS]; // each cgroup's total at the latest pause's start
    struct cpu_quota quota;                       // that last throttled a thread
    struct activity_times gc_times;               // of the GC threads, but for the running
    __u64 gc_running;                             // see gc_running_ns()
    __u64 collection_began_ns;                    // the latest
    __u64 gc_cpu_ns[POOL_COUNT];
    struct cpu_use cpu_use; // up to each thread's latest switch
    __u64 pause_is_followed;
    __u64 lost[EVENT_TYPE_COUNT];
    __u64 runtime_data[16];
    struct quota_counters quota_counters[MAX_CGROUP_LEVELS]; // as of quota_look_ns
    struct neighbours_event neighbours;                      // of the latest pause that queued for a CPU
    struct process_death death;
} __attribute__((aligned(64)));

// Whose CPU time is the collector's. User space adds the time of threads that have not switched.
static inline __attribute__((always_inline)) bool works_for_collector(const struct process_state *process,
                                                                      __u32 role)
{
    const struct pause_state *pause = &process->pause;
    __u64 latest_pause_ns = pause->begin_ns ? pause->begin_ns : pause->event.header.time_ns;
    bool collects = pause->is_for_gc || (latest_pause_ns && process->collection_began_ns >= latest_pause_ns);
    return role == ROLE_GC || (role == ROLE_PAUSE_RUNNER && collects);
}

// What the kernel side keeps for one process, in memory that both sides map. It changes at any time, so only
// these functions touch it. Any thread may call them, and none makes a system call.
#pragma once

#include "bpf/shared/events.h"
#include "util/base.h"

struct process_state;

unsigned process_state_index(const struct process_state *state);

// What its events bear. It becomes 0 when the process runs another program.
uint32_t process_state_generation(const struct process_state *state);

// Before the probes go in.
void process_state_configure(struct process_state *state, const struct target_config *config);

// The kernel side's copy of the runtime's part of that, for a runtime that learns more later.
void *process_state_runtime_config(struct process_state *state);

// The probes do nothing unless it is armed.
void process_state_arm(struct process_state *state, bool is_armed);

// The pause in progress. A time is 0 until it has come.
struct pause_status {
    int64_t opened_ns; // its first probe has fired, and it has not been sent
    int64_t began_ns;  // the same, but only while the application is stopping or stopped
    int64_t synchronized_ns;
    uint64_t operation;
    uint32_t runner_tid;
    bool is_slow_to_stop;
    bool any_has_begun; // since the attach
};

struct pause_status process_state_pause(const struct process_state *state);

// For a pause that has let the application go, where the kernel side could not see that.
void process_state_release_pause(struct process_state *state, int64_t opened_ns, int64_t now_ns);

// Makes the CPU time of the thread that runs the present pause the collector's.
void process_state_mark_collection(struct process_state *state);
bool process_state_works_for_collector(const struct process_state *state, enum thread_role role);

// Up to each thread's latest switch.
struct cpu_use process_state_cpu_use(const struct process_state *state);

// The one that last throttled a thread.
struct cpu_quota process_state_quota(const struct process_state *state);

// Of the latest pause whose threads queued for a CPU, which may still be going.
struct neighbours_event process_state_neighbours(const struct process_state *state);

// Complete once the process has exited.
struct process_death process_state_death(const struct process_state *state);

// Since the attach.
uint32_t process_state_pause_count(const struct process_state *state);
uint32_t process_state_thread_count(const struct process_state *state);

// For EVENT_LOCK_SAMPLE, these count the samples that were not taken.
uint64_t process_state_lost(const struct process_state *state, enum event_type type);
void process_state_add_lost(struct process_state *state, enum event_type type, uint64_t count);

void process_state_filter_samples(struct process_state *state, struct sample_filter filter);

// It can say yes for a wait that is up to 134 ms younger, and now and then no for one of many seconds.
bool process_state_may_have_wait_older_than(const struct process_state *state, int64_t age_ns,
                                            int64_t now_ns);

// How many waits have begun so far, by when.
struct wait_counts {
    uint32_t begun[WAIT_AGE_BUCKETS];
};

struct wait_counts process_state_wait_counts(const struct process_state *state);

// Those of a bucket that had begun by an earlier count are idle, and are no longer to count as old.
void process_state_dismiss_waits(struct process_state *state, const struct wait_counts *counts, int bucket);

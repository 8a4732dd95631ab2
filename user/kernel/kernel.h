// The kernel side: loads the BPF programs, and gives access to their events and what they keep.
#pragma once

#include "kernel/process_state.h"
#include "kernel/uprobes.h"
#include "util/arena.h"

enum lock_source {
    LOCKS_FROM_SCHEDULER,
    LOCKS_FROM_FUTEX_CALLS,
    LOCKS_OFF,
};

struct kernel_listener {
    void (*on_event)(void *context, const struct event_header *event, size_t size);
    void *context;
};

// It stays loaded until we exit, however that happens. Reports its own failure.
struct kernel *kernel_load(enum lock_source lock_source, bool is_light, struct kernel_listener listener);

// If it is light, nothing runs on context switches but between these two. The first sets errno if it fails.
// The second refuses while a pause or a wait needs them.
bool kernel_watch_scheduler(struct kernel *kernel);
bool kernel_leave_scheduler(struct kernel *kernel);

// Readable when events should not wait for the next poll.
int kernel_events_fd(const struct kernel *kernel);

// Returns whether there were any.
bool kernel_drain_events(struct kernel *kernel);

// Asks, once, for that descriptor to become readable soon after the next event.
void kernel_request_wakeup(struct kernel *kernel, bool wanted);

// Drains the events, and then gives the listener the lock waits that have been summed since the last time.
void kernel_harvest_locks(struct kernel *kernel);

// Gives a process the state at `index`, with its probes not yet armed. NULL and errno on failure.
struct process_state *kernel_enrol(struct kernel *kernel, pid_t pid, int pidfd, unsigned index);

// Takes the state back, once its probes are out.
void kernel_dismiss(struct kernel *kernel, int pidfd, struct process_state *state);

// `program` names a runtime's own. On failure errno says why. Call uprobes_detach() either way.
bool kernel_attach_probes(const struct kernel *kernel, const char *program, const struct probe_list *probes,
                          const struct process_state *state, struct uprobes *uprobes);

// Any thread may call the rest, and none of them waits for a target.

// Since when every context switch has been seen, or 0 if none is now.
int64_t kernel_switches_since_ns(const struct kernel *kernel);

// Call it just before a process's state is armed. On failure errno says why.
bool kernel_prepare_threads(const struct kernel *kernel);

int kernel_sample_filter_fd(const struct kernel *kernel);
void kernel_set_site(const struct kernel *kernel, const struct process_state *state, uint64_t path,
                     struct site_node node);

#define MAX_SNAPSHOT_THREADS 32768

typedef LIST_OF(struct thread_snapshot) snapshot_list;

// The process's threads, or with a `tid` only that one.
snapshot_list kernel_snapshot(struct kernel *kernel, const struct process_state *state, pid_t pid, pid_t tid,
                              struct arena *arena);

// Has the kernel side follow a wait that began before the attach, if its thread has not run since the
// snapshot. With no `mark`, the wait ends when the thread wakes.
void kernel_adopt_wait(struct kernel *kernel, const struct process_state *state,
                       const struct thread_snapshot *thread, uint64_t mark);

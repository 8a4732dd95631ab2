// Looks at one traced process's threads from outside, without stopping them. It belongs to the process's
// worker.
#pragma once

#include "kernel/kernel.h"
#include "kernel/process_state.h"
#include "runtime/target.h"
#include "stacks/native_frames.h"

struct inspector {
    struct target *target;
    struct kernel *kernel;
    struct process_state *state;
    struct address_space space;
    int64_t unwound_ns; // when native code last was; 0 if its tables have been freed since
    int64_t keep_tables_ns;
};

struct inspector *inspector_new(struct target *target, struct kernel *kernel, struct process_state *state);
void inspector_free(struct inspector *inspector);

// Frees unwind tables that have not been used for a while. Returns when to call it again, or `deadline_ns` if
// sooner.
int64_t inspector_tidy(struct inspector *inspector, int64_t now_ns, int64_t deadline_ns);

snapshot_list inspector_threads(struct inspector *inspector, struct arena *arena);

// These ask the runtime, if there is one. Asking for a role also completes the thread's identity.
enum thread_role inspector_role(struct inspector *inspector, struct thread_snapshot *thread);
bool inspector_holds_pause_up(struct inspector *inspector, const struct thread_snapshot *thread);
struct progress inspector_progress(struct inspector *inspector, struct arena *arena);

// Captures a thread as it is now, asleep or running. With a `proof`, only at a moment when that holds.
bool inspector_capture(struct inspector *inspector, uint32_t tid, const struct sample_filter *proof,
                       struct capture *capture);

struct stack inspector_unwind(struct inspector *inspector, const struct capture *capture,
                              struct arena *arena);

// For a thread in one of its runtime's waits, whose native frames inspector_unwind() leaves out.
bool inspector_has_native_frame(struct inspector *inspector, const struct capture *capture,
                                const char *const *patterns);

// What a thread with this stack was doing instead of stopping. The texts last as long as the stack and the
// arena.
struct lateness inspector_explain_lateness(struct inspector *inspector, const struct stack *stack,
                                           struct arena *arena);

// Either may be NULL.
struct faulted_file {
    const char *path;
    const char *cure; // if the runtime knows one for this file
};

// `inode` may be 0.
struct faulted_file inspector_faulted_file(struct inspector *inspector, uint64_t inode, struct arena *arena);

// With its name, the stack, and the system call that it is blocked in.
struct thread *inspector_describe(struct inspector *inspector, const struct capture *capture,
                                  const struct stack *stack, struct arena *arena);

// The same for a virtual thread that has no carrier, and that waits for this address unless it is 0. It fills
// in the stack.
struct thread *inspector_describe_virtual(struct inspector *inspector, uint64_t virtual_thread,
                                          uint64_t waits_for, struct stack *stack, struct arena *arena);

// What the core asks of a runtime. Each defines NAME_hooks, and may leave any of them out.
#pragma once

#include "bpf/core/common.bpf.h"
#include "runtime_list.h"

struct thread_state;

struct wait_reading {
    struct lock_key key;
    enum site_kind kind;
};

#define MAX_PROOFS 2

// What is kept of a thread whose switches are being passed over. It fills one cache line.
struct note {
    __u32 owner;       // the thread's pid and its process's index
    __u32 idle_wait;   // a hash of its latest, or 0
    __u32 left_unsafe; // it has been preempted in a state that a pause must wait for
    __u32 safe_states; // a bit for each of the others
    __u64 state_address;
    __u64 proofs[MAX_PROOFS]; // the addresses of the words that showed that wait to be idle
} __attribute__((aligned(64)));

// But for runner_resumes, each is about the current thread, whose memory can be read.
struct runtime_hooks {
    void *task_map; // a TASK_MAP of its own, if it has one
    // Sets its role and runtime_thread, and whether those can change.
    void (*thread_role)(const struct process_state *process, struct thread_state *thread,
                        struct task_struct *task);
    // For a GC thread: whether it belongs to POOL_OLD.
    bool (*is_in_old_pool)(const struct process_state *process, const struct task_struct *task);
    __u64 (*thread_object)(const struct process_state *process, struct thread_state *thread);
    void (*on_rename)(struct process_state *process, struct thread_state *thread, const char *new_comm);
    // For a futex wait: whether it is one of the runtime's own. If so, and it may be for a lock, says which.
    // The kind is SITE_LOOK_FURTHER for a condition.
    bool (*wait_key)(struct process_state *process, struct thread_state *thread, struct wait_reading *wait);
    // For such a lock. See wait_mark().
    __u64 (*wait_mark)(const struct process_state *process, struct thread_state *thread, enum lock_type type);
    // Whether a pause must wait for this application thread.
    bool (*delays_pause)(const struct process_state *process, const struct thread_state *thread);
    // For an application thread that is passed over: sets its states, and for a runtime's wait its proofs.
    void (*fill_note)(const struct process_state *process, struct thread_state *thread, struct note *note);
    void (*on_switch_out)(struct process_state *process, struct thread_state *thread,
                          struct task_struct *task);
    // The thread that runs the open pause leaves a CPU, or gets one.
    void (*runner_leaves)(struct process_state *process, struct task_struct *task, __u64 now_ns);
    void (*runner_resumes)(struct process_state *process, __u64 now_ns);
    void (*fill_capture)(const struct process_state *process, struct thread_state *thread,
                         struct capture *capture);
};

#define AS_RUNTIME_NUMBER(name, ...) RUNTIME_##name,
enum {
    RUNTIME_NONE,
    FOR_EACH_RUNTIME(AS_RUNTIME_NUMBER)
};

#define DECLARE_HOOKS(name, ...) static const struct runtime_hooks name##_hooks;
FOR_EACH_RUNTIME(DECLARE_HOOKS)

// Gives 0 if the process's runtime has no such hook. All runtimes are compiled with the core as one unit, so
// the compiler sees through the tables and inlines each hook: BPF has no indirect calls.
#define CALL_HOOK(hook, ...)                                                                                 \
    (FOR_EACH_RUNTIME(HOOK_IF_CHOSEN, hook,                                                                  \
                      __VA_ARGS__)(typeof(((struct runtime_hooks *)0)->hook(__VA_ARGS__))) 0)
#define HOOK_IF_CHOSEN(name, hook, process, ...)                                                             \
    name##_hooks.hook && (process)->config.runtime == RUNTIME_##name                                         \
        ? name##_hooks.hook(process, __VA_ARGS__)                                                            \
        :

// What the core asks of a runtime. Each defines NAME_hooks, and may leave any of them out.
#pragma once

#include "bpf/core/common.bpf.h"
#include "runtime_list.h"

struct thread;

struct wait_reading {
    struct lock_key key;
    enum site_verdict verdict;
};

// But for runner_resumes, each is about the current thread, whose memory can be read.
struct runtime_hooks {
    // Sets its role and runtime_thread, and whether those can change.
    void (*thread_role)(const struct slot *slot, struct thread *thread, struct task_struct *task);
    // For a GC thread: whether it belongs to POOL_OLD.
    bool (*is_in_old_pool)(const struct slot *slot, const struct task_struct *task);
    __u64 (*thread_object)(const struct slot *slot, struct thread *thread);
    void (*on_rename)(struct slot *slot, struct thread *thread, const char *new_comm);
    // For a futex wait: whether it is one of the runtime's own. If so, and it may be for a lock, says which.
    bool (*wait_key)(struct slot *slot, struct thread *thread, struct wait_reading *wait);
    // For such a lock. See wait_mark().
    __u64 (*wait_mark)(const struct slot *slot, struct thread *thread, enum lock_type type);
    // Whether a pause must wait for this application thread.
    bool (*delays_pause)(const struct slot *slot, const struct thread *thread);
    void (*on_switch_out)(struct slot *slot, struct thread *thread, struct task_struct *task);
    // The thread that runs the open pause leaves a CPU, or gets one.
    void (*runner_leaves)(struct slot *slot, struct task_struct *task, __u64 now_ns);
    void (*runner_resumes)(struct slot *slot, __u64 now_ns);
    void (*fill_capture)(const struct slot *slot, struct thread *thread, struct capture *capture);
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
#define HOOK_IF_CHOSEN(name, hook, slot, ...)                                                                \
    name##_hooks.hook && (slot)->config.runtime == RUNTIME_##name ? name##_hooks.hook(slot, __VA_ARGS__):

// What is kept for each thread of a traced process.
#pragma once

#include "bpf/core/hooks.bpf.h"

#include "calls.bpf.h"

#define MAX_PID_NAMESPACE_LEVELS 32

const volatile __u32 pid_namespace_inode = 0;

struct thread_state {
    __u32 generation;
    __u32 process_index;
    __u32 tid;
    __u32 role;
    __u32 ordinal; // among the threads of its process
    __u64 runtime_thread;
    __u8 role_is_settled;
    __u8 is_on_cpu;
    __u8 is_counted_running; // in its process's gc_running
    __u8 left_unsafe;        // it was switched out in a state that a safepoint must wait for
    __u8 in_runtime_wait;
    __u8 off_activity;
    // The time off the CPU that has not been accounted for yet, and the kernel's counters at its start.
    __u64 off_since_ns;
    __u64 exec_ns;
    __u64 run_delay_ns;
    __u64 resumed_ns;
    __u64 sleeps; // the kernel's count, as of then
    // The same for the time on it.
    __u64 running_since_ns;
    __u64 stolen_ns;
    __u64 user_ns;
    __u64 system_ns;
    __u64 major_faults;
    __u64 counted_cpu_ns; // starts at what it had used by the attach
    struct {
        struct lock_key key; // of no type when it is not waiting
        __u64 since_ns;
        __u64 next_sample_ns; // no sooner, while the key stays the same
        __u64 mark;           // see wait_mark()
        __u32 depth;
        __u32 pause_count;
        __u8 is_undecided;
    } wait;
    struct woken_wait woken;
    struct {
        __u64 mark;
        __u64 cpu_ns;
        __u64 switches;
        __u64 io_calls;
    } at_waking;
    // Its latest wait whose site was known.
    struct site_memo {
        __u64 address; // of the futex or the condition
        __u64 sp;
        __u64 caller_slot; // of the outermost return address that its kind rested on
        __u64 caller;
        __u64 path;
        __u32 kind;
        __u32 pause_count; // as of which the condition was of this class
        __u64 class_bits;
    } site;
    struct {
        __s64 syscall;
        __u64 argument;
        __u64 inode;
        __u8 is_runtime_io;
    } blocked;
    struct {
        __u64 began_ns;
        struct activity_times collector_before;
    } allocation;
    // How it spent the time for which a pause has been waiting for it.
    struct {
        __u64 pause_begin_ns;
        __u8 has_stopped;
        __u64 major_faults;
        struct activity_times times;
    } lateness;
    __u64 runtime_data[20];
    __u64 handle;
};

TASK_MAP(threads, struct thread_state, 16384);

// Older verifiers allow no variable offset from a pointer whose type they know, like task->thread_pid.
static __always_inline struct pid *untyped_pid_of(struct task_struct *task)
{
    return BPF_CORE_READ(task, thread_pid);
}

// The helper for this fails when the task is in a namespace below ours.
static __noinline __u32 tid_in_our_namespace(struct pid *pid)
{
    __u32 levels = BPF_CORE_READ(pid, level);
    for (__u32 level = 0; level < MAX_PID_NAMESPACE_LEVELS; level++) {
        // Or clang 18 and later make one test of the two, in which older verifiers see no bound.
        asm volatile("" : "+r"(levels));
        if (level > levels)
            break;
        struct upid *number =
            (void *)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace_inode)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u32 tid_in_own_namespace(struct pid *pid)
{
    struct upid *number = (void *)pid + bpf_core_field_offset(pid->numbers) +
                          BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);
    return BPF_CORE_READ(number, nr);
}

// Never from the scheduler's tracepoint, which holds a run queue's lock. Where task storage comes from
// kmalloc, as on Linux 6.1, low memory makes that wake kswapd, which takes the lock again and hangs the host.
static __always_inline struct thread_state *allocate_thread(struct process_state *process,
                                                            struct task_struct *task)
{
    struct thread_state *thread = task_value(&threads, task, true);
    // Another CPU may have been making it.
    thread = thread ? thread : task_value(&threads, task, false);
    if (!thread)
        __sync_fetch_and_add(&process->lost[EVENT_NEW_THREAD], 1);
    return thread;
}

// One that loses every race can be left with another's, and is then not counted as a further waiter.
static __always_inline __u32 next_ordinal(struct process_state *process)
{
    for (int tries = 0; tries < 4; tries++) {
        __u64 count = process->thread_count;
        if (swap_if(&process->thread_count, count, count + 1))
            return count;
    }
    return process->thread_count++;
}

static __always_inline struct thread_state *thread_of(struct process_state *process, struct task_struct *task)
{
    struct thread_state *thread = task_value(&threads, task, false);
    if (thread && thread->generation != process->generation) {
        __u64 counted_cpu_ns = thread->counted_cpu_ns;
        __builtin_memset(thread, 0, sizeof(*thread));
        thread->counted_cpu_ns = counted_cpu_ns;
        thread->generation = process->generation;
        thread->process_index = process->index;
        thread->handle = handle_for(task);
        thread->ordinal = next_ordinal(process);
        thread->tid = tid_in_our_namespace(untyped_pid_of(task));
    }
    return thread;
}

static __always_inline bool is_unswitched(const struct thread_state *thread)
{
    return !thread->is_on_cpu && !thread->off_since_ns;
}

static __always_inline struct thread_state *traced_thread(struct task_struct *task,
                                                          struct process_state **process)
{
    if (!may_be_traced(task))
        return NULL;
    struct thread_state *thread = task_value(&threads, task, false);
    *process = thread ? process_at(thread->process_index) : NULL;
    if (thread && *process && (*process)->generation == thread->generation)
        return (*process)->armed ? thread : NULL;
    *process = process_of(task);
    return *process && (*process)->armed ? thread_of(*process, task) : NULL;
}

static __always_inline bool is_named_for_pool(const struct process_state *process,
                                              const struct task_struct *task, enum gc_pool pool)
{
    __u64 name = KERNEL(*(const __u64 *)task->comm);
    return name && name == process->config.gc_thread_names[pool];
}

// The runtime knows what a thread is for; its name could be anything, and serves only where there is no other
// way. Only the current task can be read.
static __always_inline void learn_role(const struct process_state *process, struct thread_state *thread,
                                       struct task_struct *task)
{
    if (process->config.gc_thread_names[POOL_MAIN]) {
        bool is_gc =
            is_named_for_pool(process, task, POOL_MAIN) || is_named_for_pool(process, task, POOL_OLD);
        thread->role = runs_the_pause(process) ? ROLE_PAUSE_RUNNER : is_gc ? ROLE_GC : ROLE_OTHER;
    }
    CALL_HOOK(thread_role, process, thread, task);
}

static __always_inline struct thread_state *current_thread(struct process_state *process)
{
    struct task_struct *task = current_task();
    struct thread_state *thread = thread_of(process, task);
    if (thread)
        learn_role(process, thread, task);
    return thread;
}

static __always_inline void count_wait(struct process_state *process, __u64 began_ns, int change)
{
    __sync_fetch_and_add(&process->waits_by_age[(began_ns >> WAIT_AGE_SHIFT) % WAIT_AGE_BUCKETS],
                         change > 0 ? 1ULL << 32 | 1 : -1ULL);
}

// A call that a thread has made. Return probes are unsafe in a runtime that walks its own stacks, but a call
// is still going for as long as its return address lies on the stack.
struct call {
    __u64 sp; // at its entry; 0 if there is no call
    __u64 return_address;
};

static __always_inline struct call call_at_entry(const struct pt_regs *regs)
{
    return (struct call){STACK_POINTER(regs), RETURN_ADDRESS_AT_ENTRY(regs)};
}

static __always_inline bool call_is_going(const struct call *call, struct task_struct *task)
{
    const struct pt_regs *regs = user_registers(task);
    return STACK_POINTER(regs) <= call->sp && RETURN_ADDRESS_NOW(regs, call->sp) == call->return_address;
}

// What user space needs in order to say who held a pause up: threads that were late to stop, or blocked for
// long.
#pragma once

#include "bpf/core/fast_path.bpf.h"
#include "bpf/core/timeline.bpf.h"

#define SHORTEST_BLOCK_NS NS_PER_MS
#define FAULT_SEARCH_BYTES 1024

static __always_inline bool is_unsafe(const struct process_state *process, const struct thread_state *thread)
{
    return thread->role == ROLE_APPLICATION && !thread->in_runtime_wait &&
           CALL_HOOK(delays_pause, process, thread);
}

static __always_inline bool is_runtime_worker(const struct thread_state *thread)
{
    return thread->role == ROLE_PAUSE_RUNNER || thread->role == ROLE_GC;
}

static __noinline void emit_late_thread(struct process_state *process, struct thread_state *thread,
                                        __u64 late_ns)
{
    struct late_thread_event event;
    __builtin_memset(&event, 0, sizeof(event));
    event.header.time_ns = process->pause.begin_ns;
    event.late_ns = late_ns;
    event.major_faults = thread->lateness.major_faults;
    event.times = thread->lateness.times;
    identify_current(process, thread, &event.thread);
    emit(process, EVENT_LATE_THREAD, &event, sizeof(event));
}

// An application thread leaves the CPU while a pause waits for threads to stop. One that was off the CPU in a
// safe state when the pause began cannot have kept it waiting, however late it wakes up and stops.
static __always_inline void follow_lateness(struct process_state *process, struct thread_state *thread,
                                            bool unsafe, __u64 now_ns)
{
    const struct pause_state *pause = &process->pause;
    if (thread->lateness.pause_begin_ns != pause->begin_ns) {
        __builtin_memset(&thread->lateness, 0, sizeof(thread->lateness));
        thread->lateness.pause_begin_ns = pause->begin_ns;
        thread->lateness.has_stopped = thread->resumed_ns > pause->begin_ns && !thread->left_unsafe;
    }
    if (thread->lateness.has_stopped)
        return;
    account(process->index, HANDLE_OF(thread), now_ns);
    thread->lateness.has_stopped = !unsafe || pause->synchronized_ns;
    __u64 late_ns = overlap_ns(0, now_ns, pause->begin_ns, pause->synchronized_ns);
    if (thread->lateness.has_stopped && late_ns >= LATE_NS)
        emit_late_thread(process, thread, late_ns);
}

// A write to a mapped page can wait for the file system with no tracepoint on the way, and a probe on every
// fault would slow the whole host. But the kernel's account of the fault is near the top of the sleeper's
// stack, and is known by agreeing with the mapping that it points to.
__noinline int note_faulted_file(HANDLE(struct thread_state) handle)
{
    struct thread_state *thread = VALUE_OF(&threads, handle);
    struct task_struct *task = current_task();
    __u64 top;
    const struct pt_regs *regs = user_registers(task);
    if (!thread || bpf_probe_read_kernel(&top, sizeof(top), &regs))
        return 0;
    for (__u32 depth = 0; depth < FAULT_SEARCH_BYTES; depth += sizeof(void *)) {
        struct vm_fault *fault = (struct vm_fault *)(top - depth);
        struct vm_area_struct *mapping = BPF_CORE_READ(fault, vma);
        if (BPF_CORE_READ(mapping, vm_mm) != KERNEL(task->mm))
            continue;
        __u64 address = BPF_CORE_READ(fault, address), start = BPF_CORE_READ(mapping, vm_start);
        if (address >= start && address < BPF_CORE_READ(mapping, vm_end) &&
            BPF_CORE_READ(fault, pgoff) ==
                BPF_CORE_READ(mapping, vm_pgoff) + (address - start) / page_bytes) {
            thread->blocked.inode = BPF_CORE_READ(mapping, vm_file, f_inode, i_ino);
            break;
        }
    }
    return 0;
}

// The runtime's own I/O is that of its own threads, and of application threads while they are inside it.
static __always_inline void begin_blocked_span(struct process_state *process, struct thread_state *thread,
                                               const struct pt_regs *regs, __u64 now_ns)
{
    thread->blocked.syscall = SYSCALL_NUMBER(regs);
    thread->blocked.argument = SYSCALL_ARG0(regs);
    if (thread->off_activity == ACTIVITY_FAULT && (is_runtime_worker(thread) || thread->left_unsafe))
        note_faulted_file(HANDLE_OF(thread));
    if (thread->off_activity != ACTIVITY_IO || !thread->runtime_thread ||
        (thread->role == ROLE_APPLICATION && !thread->left_unsafe))
        return;
    thread->blocked.is_runtime_io = true;
    count_wait(process, now_ns, 1);
    follow_every_switch(process, 1);
    struct blocked_stack_event *event =
        afford_sample(process, PURPOSE_IO, now_ns) ? bpf_ringbuf_reserve(&events, sizeof(*event), 0) : NULL;
    if (!event)
        return;
    stamp(process, EVENT_BLOCKED_STACK, &event->header);
    event->header.time_ns = now_ns;
    capture_current(process, thread, &event->capture);
    bpf_ringbuf_submit(event, wakeup_for(EVENT_BLOCKED_STACK));
}

static __noinline void emit_blocked(struct process_state *process, const struct thread_state *thread,
                                    struct task_struct *task, __u64 now_ns)
{
    struct blocked_event event;
    __builtin_memset(&event, 0, sizeof(event));
    event.header.time_ns = thread->off_since_ns;
    event.thread.tid = thread->tid;
    event.thread.runtime_thread = thread->runtime_thread;
    bpf_core_read_str(event.thread.comm, sizeof(event.thread.comm), &task->comm);
    event.role = thread->role;
    event.activity = thread->off_activity;
    event.length_ns = now_ns - thread->off_since_ns;
    event.syscall = thread->blocked.syscall;
    event.syscall_argument = thread->blocked.argument;
    event.inode = thread->blocked.inode;
    event.waited_on = thread->wait.key;
    emit(process, EVENT_BLOCKED, &event, sizeof(event));
}

static __always_inline void end_runtime_io(struct process_state *process, struct thread_state *thread)
{
    if (!thread->blocked.is_runtime_io)
        return;
    count_wait(process, thread->off_since_ns, -1);
    follow_every_switch(process, -1);
    thread->blocked.is_runtime_io = false;
}

// This comes before the thread runs, and so before whatever it was holding up can end.
static __always_inline void end_blocked_span(struct process_state *process, struct thread_state *thread,
                                             struct task_struct *task, __u64 now_ns)
{
    bool was_for_lock =
        thread->wait.key.type ? thread->wait.key.type == LOCK_NATIVE : thread->off_activity == ACTIVITY_LOCK;
    bool matters = thread->blocked.is_runtime_io ||
                   (thread->off_activity == ACTIVITY_FAULT
                        ? is_runtime_worker(thread) || (thread->left_unsafe && is_paused(process))
                        : was_for_lock && (is_runtime_worker(thread) || thread->left_unsafe));
    if (matters && thread->off_since_ns && now_ns - thread->off_since_ns >= SHORTEST_BLOCK_NS)
        emit_blocked(process, thread, task, now_ns);
    end_runtime_io(process, thread);
    // One fault can sleep several times, but the next system call is past it.
    if (thread->blocked.syscall >= 0)
        thread->blocked.inode = 0;
}

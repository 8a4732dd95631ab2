// Describes a thread to user space, which does the unwinding.
#pragma once

#include "bpf/core/activity.bpf.h"

#define NS_PER_MS 1000000ULL

// For each process and purpose: 10 samples a second with bursts of 64, and many more while learning call
// sites.
#define SAMPLE_PRICE_NS (100 * NS_PER_MS)
#define LEARNING_PRICE_NS (10 * NS_PER_MS)
#define SAMPLE_BURST 64

// Samples also give way to pauses when the ring is filling up.
static __always_inline bool afford_sample(struct process_state *process, enum sample_purpose purpose,
                                          __u64 now_ns)
{
    __u64 *paid_until_ns = &process->samples_paid_until_ns[purpose];
    __u64 price_ns = purpose == PURPOSE_LEARNING ? LEARNING_PRICE_NS : SAMPLE_PRICE_NS;
    if (*paid_until_ns > now_ns + SAMPLE_BURST * price_ns ||
        bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > RING_BYTES / 4)
        return false;
    *paid_until_ns = (*paid_until_ns > now_ns ? *paid_until_ns : now_ns) + price_ns;
    return true;
}

static __always_inline void identify_current(const struct process_state *process, struct thread_state *thread,
                                             struct thread_identity *identity)
{
    identity->tid = thread->tid;
    identity->runtime_thread = thread->runtime_thread;
    identity->runtime_object = CALL_HOOK(thread_object, process, thread);
    bpf_get_current_comm(identity->comm, sizeof(identity->comm));
}

static __always_inline void read_registers(struct task_struct *task, struct thread_registers *registers)
{
    const struct pt_regs *regs = user_registers(task);
    registers->pc = PROGRAM_COUNTER(regs);
    registers->sp = STACK_POINTER(regs);
    registers->fp = FRAME_POINTER(regs);
    registers->lr = LINK_REGISTER(regs);
    registers->thread_pointer = THREAD_POINTER(task);
    registers->syscall = SYSCALL_NUMBER(regs);
    registers->syscall_arguments[0] = SYSCALL_ARG0(regs);
    registers->syscall_arguments[1] = SYSCALL_ARG1(regs);
    registers->syscall_arguments[2] = SYSCALL_ARG2(regs);
}

// The stack is copied in chunks, because one read that passed its top would give nothing at all.
static __always_inline void capture_current(const struct process_state *process, struct thread_state *thread,
                                            struct capture *capture)
{
    identify_current(process, thread, &capture->thread);
    read_registers(current_task(), &capture->registers);
    capture->in_runtime_wait = false;
    capture->anchor = (struct frame_anchor){0};
    CALL_HOOK(fill_capture, process, thread, capture);
    __u64 address = capture->stack_address = capture->registers.sp & -STACK_CHUNK_BYTES;
    __u32 size = 0;
    while (size < STACK_COPY_BYTES &&
           !bpf_probe_read_user(capture->stack + size, STACK_CHUNK_BYTES, (void *)(address + size)))
        size += STACK_CHUNK_BYTES;
    capture->stack_bytes = size;
}

// `thread` is NULL for one of which nothing has been seen since the attach.
static __always_inline void take_snapshot(const struct thread_state *thread, struct task_struct *task,
                                          struct thread_snapshot *snapshot)
{
    __builtin_memset(snapshot, 0, sizeof(*snapshot));
    snapshot->identity.tid = thread ? thread->tid : tid_in_our_namespace(untyped_pid_of(task));
    bpf_core_read_str(snapshot->identity.comm, sizeof(snapshot->identity.comm), &task->comm);
    snapshot->own_tid = tid_in_own_namespace(untyped_pid_of(task));
    // Before the registers, so that an unchanged count later proves that they still hold.
    snapshot->switches = KERNEL(task->nvcsw) + KERNEL(task->nivcsw);
    snapshot->on_cpu = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
    snapshot->kernel_state = task_state(task);
    snapshot->cpu_ns = KERNEL(task->se.sum_exec_runtime);
    read_registers(task, &snapshot->registers);
    snapshot->activity = snapshot->kernel_state == TASK_STATE_RUNNABLE
                             ? ACTIVITY_RUNNING
                             : reason_for_sleep(task, user_registers(task));
    if (snapshot->activity == ACTIVITY_RUNNING)
        snapshot->throttled_ns = total_throttled_ns(task, &snapshot->quota);
    snapshot->is_untouched =
        !thread || (is_unswitched(thread) && !thread->wait.key.type && !thread->allocation.began_ns);
    if (!thread)
        return;
    snapshot->waits_on = thread->wait.key;
    snapshot->waiting_since_ns = thread->wait.since_ns;
    snapshot->woken = thread->woken;
    snapshot->woken.ordinal = thread->ordinal;
    snapshot->in_runtime_io_since_ns = thread->blocked.is_runtime_io ? thread->off_since_ns : 0;
    snapshot->wants_memory_since_ns = thread->allocation.began_ns;
    snapshot->inode = snapshot->activity == ACTIVITY_FAULT ? thread->blocked.inode : 0;
}

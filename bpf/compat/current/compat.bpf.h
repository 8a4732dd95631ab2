// What differs between kernels, for Linux 5.15 and later. ../old/ has the same names for earlier ones.
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// A field of one of the kernel's structures.
#define KERNEL(field) (field)

// For a function that takes a pointer, and is too long to be verified again at each call.
#define VERIFIED_ONCE __noinline

// How a global function takes a task's value. That has a field `handle`, which is set by handle_for().
#define HANDLE(type) type *
#define HANDLE_OF(value) (value)
#define VALUE_OF(map, handle) (handle)

static __always_inline __u64 handle_for(const struct task_struct *task)
{
    (void)task;
    return 0;
}

// A value for each task, which goes when the task does.
#define TASK_MAP(name, value_type, most_tasks)                                                               \
    struct {                                                                                                 \
        __uint(type, BPF_MAP_TYPE_TASK_STORAGE);                                                             \
        __uint(map_flags, BPF_F_NO_PREALLOC);                                                                \
        __type(key, int);                                                                                    \
        __type(value, value_type);                                                                           \
    } name SEC(".maps")

static __always_inline void *task_value(void *map, struct task_struct *task, bool creates)
{
    return bpf_task_storage_get(map, task, NULL, creates ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

// Kept on a process's main thread and set through a pidfd, so that neither PID namespaces nor reused pids
// can confuse it. It holds the index and generation of its state.
TASK_MAP(enrolled, __u32[2], 0);

// It spares most tasks the lookup.
static __always_inline bool may_be_traced(const struct task_struct *task)
{
    return task->group_leader->bpf_storage;
}

static __always_inline struct task_struct *current_task(void)
{
    return bpf_get_current_task_btf();
}

static __always_inline __u32 task_state(const struct task_struct *task)
{
    return task->__state;
}

// Each call costs as much as dozens of instructions, so a switch makes one and passes the result on.
static __always_inline const struct pt_regs *user_registers(struct task_struct *task)
{
    return (const struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline __u64 probe_cookie(struct pt_regs *regs)
{
    return bpf_get_attach_cookie(regs);
}

// Atomically. False if the word had another value.
static __always_inline bool swap_if(__u64 *word, __u64 expected, __u64 value)
{
    return __sync_val_compare_and_swap(word, expected, value) == expected;
}

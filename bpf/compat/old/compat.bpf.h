// Stands in for what Linux 5.10 lacks. ../current/ says what each name is for.
#pragma once

#include "arch.bpf.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/shared/config.h"

#define MAX_TASK_VALUE_BYTES 1024
#define MAX_SWAPS_AT_ONCE 1024
#define SWAP_TRIES 64

// A uprobe's program has no typed pointer to its task, so nothing can be read directly.
#define KERNEL(field)                                                                                        \
    ({                                                                                                       \
        typeof((void)0, field) copy_;                                                                        \
        bpf_probe_read_kernel(&copy_, sizeof(copy_), &(field));                                              \
        copy_;                                                                                               \
    })

// A global function cannot take a pointer.
#define VERIFIED_ONCE static __noinline

#define HANDLE(type) __u64
#define HANDLE_OF(value) ((value)->handle)
#define VALUE_OF(map, handle) bpf_map_lookup_elem(map, &(handle))

static __always_inline __u64 handle_for(const void *pointer)
{
    __u64 address;
    bpf_probe_read_kernel(&address, sizeof(address), &pointer); // which makes a number of it
    return address;
}

// By the task's address. on_task_free() empties it.
#define TASK_MAP(name, value_type, most_tasks)                                                               \
    _Static_assert(sizeof(value_type) <= MAX_TASK_VALUE_BYTES, "too large");                                 \
    struct {                                                                                                 \
        __uint(type, BPF_MAP_TYPE_HASH);                                                                     \
        __uint(max_entries, most_tasks);                                                                     \
        __type(key, __u64);                                                                                  \
        __type(value, value_type);                                                                           \
    } name SEC(".maps")

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u8[MAX_TASK_VALUE_BYTES]);
} zeros SEC(".maps");

static __always_inline void *task_value(void *map, const struct task_struct *task, bool creates)
{
    void *value = bpf_map_lookup_elem(map, &task);
    const void *empty = !value && creates ? bpf_map_lookup_elem(&zeros, &(__u32){0}) : NULL;
    if (!empty)
        return value;
    bpf_map_update_elem(map, &task, empty, BPF_NOEXIST);
    return bpf_map_lookup_elem(map, &task);
}

// User space asks under a process's pid, and enrol_processes() moves that to the main thread. A process that
// has been dismissed keeps its place until it exits.
TASK_MAP(enrolled, __u32[2], 8 * MAX_PROCESSES);

static __always_inline bool may_be_traced(const struct task_struct *task)
{
    (void)task;
    return true;
}

static __always_inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

// Its name before Linux 5.14.
struct task_struct___old {
    long state;
} __attribute__((preserve_access_index));

static __always_inline __u32 task_state(const struct task_struct *task)
{
    return bpf_core_field_exists(task->__state) ? KERNEL(task->__state)
                                                : KERNEL(((const struct task_struct___old *)task)->state);
}

// They are at the top of its kernel stack.
static __always_inline const struct pt_regs *user_registers(struct task_struct *task)
{
    return (const struct pt_regs *)(KERNEL(task->stack) + KERNEL_STACK_BYTES(page_bytes) -
                                    bpf_core_type_size(struct pt_regs));
}

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_PROCESSES);
    __type(key, __u32);
    __type(value, struct probe_table);
} probe_tables SEC(".maps");

__noinline __u64 cookie_at(__u64 address)
{
    const __u32 *enrolment = task_value(&enrolled, KERNEL(current_task()->group_leader), false);
    const struct probe_table *table = enrolment ? bpf_map_lookup_elem(&probe_tables, enrolment) : NULL;
    for (int i = 0; table && i < MAX_PROBES; i++)
        if (table->addresses[i] == address)
            return table->cookies[i];
    return PROBE_COOKIE(MAX_PROCESSES, 0);
}

static __always_inline __u64 probe_cookie(struct pt_regs *regs)
{
    return cookie_at(PROGRAM_COUNTER(regs));
}

// No instruction returns what it replaced. But only one CPU can add a key to a table, so that is a lock.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_SWAPS_AT_ONCE);
    __type(key, __u64);
    __type(value, __u8);
} swapping SEC(".maps");

// Its holder cannot be preempted, and lets go within a few instructions.
__noinline int lock_word(__u64 address)
{
    for (int tries = 0; tries < SWAP_TRIES; tries++)
        if (bpf_map_update_elem(&swapping, &address, &(__u8){0}, BPF_NOEXIST) == 0)
            return true;
    return false;
}

static __always_inline bool swap_if(__u64 *word, __u64 expected, __u64 value)
{
    __u64 address = handle_for(word);
    if (!lock_word(address))
        return false;
    bool is_expected = *(volatile __u64 *)word == expected;
    if (is_expected)
        *(volatile __u64 *)word = value;
    bpf_map_delete_elem(&swapping, &address);
    return is_expected;
}

// Works out what a thread that is going to sleep waits on, and whether that is a lock.
#pragma once

#include "bpf/core/thread.bpf.h"

#define MAX_SITES 16384

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_SITES);
    __type(key, struct site_key);
    __type(value, struct site_node);
} sites SEC(".maps");

static __always_inline struct site_node *site_at(const struct process_state *process, __u64 path)
{
    struct site_key key = {path, process->generation};
    return bpf_map_lookup_elem(&sites, &key);
}

static __always_inline __u64 return_address_in(__attribute__((unused)) const struct pt_regs *regs, __u64 slot)
{
    return UNSIGNED_ADDRESS(slot ? user_u64(slot) : LINK_REGISTER(regs));
}

// glibc has no frame pointers, so the return addresses are read from where user space once found them.
static __always_inline enum site_kind native_key(const struct process_state *process, struct site_memo *memo,
                                                 struct task_struct *task, const struct pt_regs *regs,
                                                 struct lock_key *key)
{
    __u64 path = site_path(SITE_ROOT_NATIVE, PROGRAM_COUNTER(regs)), sp = STACK_POINTER(regs);
    key->type = LOCK_NATIVE;
    key->address = SYSCALL_ARG0(regs);
    // A thread usually waits where it last did, and one read shows that.
    if (memo->address == key->address && memo->sp == sp && memo->caller &&
        return_address_in(regs, memo->caller_slot) == memo->caller) {
        key->detail = memo->path;
        return memo->kind;
    }
    __u64 caller_slot = 0, caller = 0;
    for (int depth = 0; depth < MAX_SITE_DEPTH; depth++) {
        const struct site_node *node = site_at(process, path);
        if (!node)
            break;
        key->detail = path;
        if (node->kind != SITE_LOOK_FURTHER) {
            *memo = (struct site_memo){key->address, sp, caller_slot, caller, path, node->kind, 0, 0};
            return node->kind;
        }
        caller_slot = node->next_offset == NEXT_IN_LINK_REGISTER ? 0 : sp + node->next_offset;
        caller = return_address_in(regs, caller_slot);
        path = site_path(path, caller);
    }
    // Until user space has decided, the depth of the stack keeps different callers apart.
    key->detail = site_path(path, THREAD_POINTER(task) - sp);
    return SITE_UNDECIDED;
}

// Between two pauses an address stays the same object's. Then this sets the key's class.
static __always_inline bool waits_for_same_condition(const struct process_state *process,
                                                     const struct site_memo *memo, struct lock_key *key)
{
    if (memo->address != key->address || memo->pause_count != process->pause_count)
        return false;
    key->detail = memo->class_bits;
    return true;
}

// The key comes with the condition's class, and leaves with its site. It is global so that its loop is
// verified only once.
VERIFIED_ONCE int find_condition_site(struct site_memo *memo, struct lock_key *key, __u64 sp,
                                      __u32 pause_count)
{
    if (!memo || !key)
        return SITE_IDLE;
    __u64 class_bits = key->detail, start = site_chain_start(class_bits, key->depth);
    struct site_key site = {start, key->generation};
    key->detail = start;
    for (int i = 0; i < MAX_SITE_CHAIN; i++) {
        const struct site_node *node = bpf_map_lookup_elem(&sites, &site);
        if (!node || node->kind == SITE_UNDECIDED) {
            key->detail = site.path;
            break;
        }
        __u64 slot = sp + node->next_offset;
        if (!node->mark || user_u64(slot) == node->mark) {
            key->detail = site_chain_match(site.path, node->mark);
            *memo = (struct site_memo){key->address, sp,         slot,        node->mark,
                                       key->detail,  node->kind, pause_count, class_bits};
            return node->kind;
        }
        site.path = site_chain_next(site.path, node->mark);
    }
    return SITE_UNDECIDED;
}

static __always_inline enum site_kind condition_key(const struct process_state *process,
                                                    struct site_memo *memo, __u64 sp, struct lock_key *key)
{
    key->type = LOCK_CONDITION;
    if (memo->address != key->address || memo->sp != sp || memo->class_bits != key->detail ||
        (memo->caller && user_u64(memo->caller_slot) != memo->caller))
        return find_condition_site(memo, key, sp, process->pause_count);
    memo->pause_count = process->pause_count;
    key->detail = memo->path;
    return memo->kind;
}

#define MARK_NOTHING 1

// A word that is the same at each sleep of one wait, and differs at the next wait. It is MARK_NOTHING if
// there was none to read, and 0 for a wait that ends when its thread wakes.
static __always_inline __u64 wait_mark(const struct process_state *process, struct thread_state *thread,
                                       const struct pt_regs *regs, enum lock_type type)
{
    // A mutex retries in a loop that touches few registers. A semaphore's waiter that wakes has its turn.
    if (type == LOCK_NATIVE)
        return (SYSCALL_ARG1(regs) & FUTEX_COMMAND_MASK) == FUTEX_WAIT ? CALLER_REGISTERS_HASH(regs) | 1 : 0;
    return CALL_HOOK(wait_mark, process, thread, type);
}

// Waits for locks.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum lock_type {
    LOCK_NONE,
    LOCK_NATIVE,
    LOCK_MONITOR,
    LOCK_PARK_BLOCKER,
    LOCK_CONDITION, // no lock, but it may be a pool, a full queue or a class's initializer
};

// What a thread waits on, as far as the kernel side can cheaply tell.
struct lock_key {
    __u64 address; // of a futex, a monitor or a Java object
    __u64 detail;  // a Java lock's class, as in an object's header, or else the path to a call site
    __u32 generation;
    __u32 pause_count; // for Java locks
    __u16 process_index;
    __u8 type;
    __u8 across_pause;        // an application thread's native wait overlapped a pause
    __u16 class_may_be_stale; // ZGC corrects a monitor's reference to its object only at the next marking
    __u16 depth;              // see site_depth(); 0 for what is known to be a lock
};

// A wait whose thread has woken. It may have its lock, or may go back to sleep for it.
struct woken_wait {
    struct lock_key key;
    __u64 since_ns;
    __u64 woke_ns; // 0 if there is no such wait
    __u32 ordinal; // the thread's, in a snapshot
};

#define MARK_OF_COUNT(count) ((count) << 1 | 1)

// A wait that began before the attach.
struct adoption {
    struct lock_key key;
    __u64 since_ns;
    __u64 switches; // the thread's, when user space examined it
    __u64 mark;     // see wait_mark()
};

#define WAIT_POWERS 40
#define WAITER_BITS 1024
#define MAX_LOCK_KEYS 4096

struct lock_waits {
    __u64 total_ns;
    __u64 max_ns;
    __u64 from_ns;                   // when the first began
    __u64 until_ns;                  // when the last ended
    __u32 depth;                     // of the latest waiter's stack, which hints at where the lock is taken
    __u32 counts[WAIT_POWERS];       // by power of two
    __u64 waiters[WAITER_BITS / 64]; // a bit for each thread
};

// Whether a wait is contention depends on who called for it. User space unwinds one example of each call
// site, and leaves a tree in which each node says where on the stack the next return address is. Classes of
// Java objects that threads park on are roots of the same tree.
//
// Idle and starved threads can wait on one class of condition, with stacks of one depth. So each class and
// depth has a chain of nodes, of which each knows its site by one word on the stack.
enum site_kind {
    SITE_LOOK_FURTHER,
    SITE_UNDECIDED,
    SITE_IDLE,
    SITE_LOCK,
};

#define MAX_SITE_DEPTH 12
#define MAX_SITE_CHAIN 6

struct site_key {
    __u64 path;
    __u64 generation;
};

#define NEXT_IN_LINK_REGISTER 0xffffffff

struct site_node {
    __u32 kind;
    __u32 next_offset; // from the stack pointer
    __u64 mark;        // in a chain, the word that is there; 0 matches any
};

#define SITE_ROOT_NATIVE 1
#define SITE_ROOT_CLASS 2
#define SITE_ROOT_CONDITION 3

static inline __u64 site_path(__u64 path, __u64 step)
{
    path = (path ^ step) * 0x9e3779b97f4a7c15ULL;
    return path ^ path >> 29;
}

static inline __u16 site_depth(__u64 thread_pointer, __u64 sp)
{
    return (thread_pointer - sp) / 16;
}

static inline __u64 site_chain_start(__u64 class_bits, __u16 depth)
{
    return site_path(site_path(SITE_ROOT_CONDITION, class_bits), depth);
}

// The rest of a chain depends on the mark, so replacing its first node drops the rest.
static inline __u64 site_chain_next(__u64 path, __u64 mark)
{
    return site_path(path, mark);
}

static inline __u64 site_chain_match(__u64 path, __u64 mark)
{
    return site_path(path, ~mark);
}

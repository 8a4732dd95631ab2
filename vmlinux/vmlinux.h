// The kernel types that we read. CO-RE finds each field's real offset at load time, so only names matter.
#pragma once

typedef signed char __s8;
typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16;
typedef int __s32;
typedef unsigned int __u32;
typedef long long __s64;
typedef unsigned long long __u64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;

enum {
    false,
    true,
};

enum bpf_map_type {
    BPF_MAP_TYPE_HASH = 1,
    BPF_MAP_TYPE_ARRAY = 2,
    BPF_MAP_TYPE_PERCPU_ARRAY = 6,
    BPF_MAP_TYPE_LRU_HASH = 9,
    BPF_MAP_TYPE_RINGBUF = 27,
    BPF_MAP_TYPE_TASK_STORAGE = 29,
};

enum {
    BPF_ANY = 0,
    BPF_NOEXIST = 1,
    BPF_F_NO_PREALLOC = 1,
    BPF_F_MMAPABLE = 1 << 10,
    BPF_LOCAL_STORAGE_GET_F_CREATE = 1,
    BPF_RB_AVAIL_DATA = 0,
    BPF_RB_NO_WAKEUP = 1,
    BPF_RB_FORCE_WAKEUP = 2,
};

enum {
    EAGAIN = 11,
    TASK_STOPPED_OR_FROZEN = 0x4 | 0x8 | 0x8000,
    PF_FROZEN = 0x10000, // before Linux 6.1
    JOBCTL_TRAP_FREEZE = 1 << 23,
    SIGNAL_GROUP_EXIT = 0x4,
    FUTEX_WAIT = 0,
    FUTEX_LOCK_PI = 6,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_LOCK_PI2 = 13,
    FUTEX_COMMAND_MASK = 0x7f,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#include "arch_types.h"

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct rq {
    __u64 clock;
    __u64 prev_steal_time_rq;
};

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
    __u64 sum_exec_runtime;
    __u64 prev_sum_exec_runtime;
};

struct sched_info {
    unsigned long long run_delay;
    unsigned long long last_queued;
};

struct hrtimer {
    __s64 _softexpires;
};

struct cfs_bandwidth {
    __s64 period;
    __u64 quota;
    struct hrtimer period_timer;
    int nr_periods;
    int nr_throttled;
    __u64 throttled_time;
};

struct cgroup_subsys_state {
    __u64 serial_nr;
};

struct task_group {
    struct cgroup_subsys_state css;
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
};

struct inode {
    unsigned long i_ino;
};

struct address_space {
    struct inode *host;
};

struct page {
    struct address_space *mapping;
};

struct file {
    struct inode *f_inode;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    unsigned long vm_pgoff;
    struct mm_struct *vm_mm;
    struct file *vm_file;
};

struct vm_fault {
    struct vm_area_struct *vma;
    unsigned long pgoff;
    unsigned long address;
};

struct task_io_accounting {
    __u64 syscr;
    __u64 syscw;
};

struct signal_struct {
    int group_exit_code;
    unsigned int flags;
    struct mm_struct *oom_mm;
};

struct task_struct {
    char *stack;
    struct signal_struct *signal;
    struct mm_struct *mm;
    unsigned int flags;
    unsigned long jobctl;
    unsigned long maj_flt;
    struct sched_info sched_info;
    struct task_group *sched_task_group;
    unsigned int __state;
    int on_cpu;
    struct sched_entity se;
    unsigned long nvcsw;
    unsigned long nivcsw;
    struct task_io_accounting ioac;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    __u64 utime;
    __u64 stime;
    char comm[16];
    void *bpf_storage;
    struct thread_struct thread;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

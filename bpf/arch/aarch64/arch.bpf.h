// arm64's registers and system calls. ../x86_64/ says what each name is for.
#pragma once

#include "vmlinux.h"

// With pages of 64K it is one of those.
#define KERNEL_STACK_BYTES(page_bytes) ((page_bytes) > 16384 ? (page_bytes) : 16384)

#define THREAD_POINTER(task) KERNEL((task)->thread.uw.tp_value)
#define STACK_POINTER(saved) KERNEL((saved)->sp)
#define FRAME_POINTER(saved) KERNEL((saved)->regs[29])
#define LINK_REGISTER(saved) KERNEL((saved)->regs[30])
#define PROGRAM_COUNTER(saved) KERNEL((saved)->pc)
#define UNSIGNED_ADDRESS(address) ((address)&0xffffffffffffULL)

#define CALLER_REGISTERS_HASH(saved)                                                                         \
    ((KERNEL((saved)->sp) + 3 * KERNEL((saved)->regs[19]) + 5 * KERNEL((saved)->regs[20]) +                  \
      7 * KERNEL((saved)->regs[21]) + 11 * KERNEL((saved)->regs[22]) + 13 * KERNEL((saved)->regs[23]) +      \
      17 * KERNEL((saved)->regs[24]) + 19 * KERNEL((saved)->regs[25]) + 23 * KERNEL((saved)->regs[29]))      \
     << 1)

#define SYSCALL_NUMBER(saved) ((long)KERNEL((saved)->syscallno))
#define SYSCALL_ARG0(saved) KERNEL((saved)->orig_x0)
#define SYSCALL_ARG1(saved) KERNEL((saved)->regs[1])
#define SYSCALL_ARG2(saved) KERNEL((saved)->regs[2])
#define SYSCALL_RESULT(saved) ((long)KERNEL((saved)->regs[0]))
#define SYSCALL_FUTEX 98

#define CALL_ARG0(saved) ((saved)->regs[0])
#define CALL_ARG1(saved) ((saved)->regs[1])
#define CALL_ARG2(saved) ((saved)->regs[2])
#define CALL_ARG3(saved) ((saved)->regs[3])
#define ORDERED_ARG0 CALL_ARG0
#define ORDERED_ARG1 CALL_ARG1
#define ORDERED_ARG2 CALL_ARG2
#define ORDERED_ARG3 CALL_ARG3
#define STACK_OWNER(saved) ((saved)->regs[28])

#define BIT(number) (1ULL << (number) % 64)

// flock, unlinkat, renameat, ftruncate, openat, close, lseek and read; write, readv, writev, pread64,
// pwrite64, newfstatat, fstat, fsync and fdatasync; sendto, sendmsg and renameat2.
static inline bool syscall_is_io(long number)
{
    if (number < 64)
        return (BIT(32) | BIT(35) | BIT(38) | BIT(46) | BIT(56) | BIT(57) | BIT(62) | BIT(63)) >>
                   (number & 63) &
               1;
    if (number < 128)
        return (BIT(64) | BIT(65) | BIT(66) | BIT(67) | BIT(68) | BIT(79) | BIT(80) | BIT(82) | BIT(83)) >>
                   (number & 63) &
               1;
    return number == 206 || number == 211 || number == 276;
}

// brk, munmap, mremap, mmap, mprotect and madvise.
static inline bool syscall_changes_mappings(long number)
{
    unsigned long from_brk = number - 214;
    return from_brk < 64 && (BIT(0) | BIT(1) | BIT(2) | BIT(8) | BIT(12) | BIT(19)) >> from_brk & 1;
}

// epoll_pwait, read, readv, pselect6 and ppoll; accept, recvfrom, recvmsg and accept4.
static inline bool syscall_waits_for_peer(unsigned long number)
{
    if (number - 22 < 64)
        return (BIT(22 - 22) | BIT(63 - 22) | BIT(65 - 22) | BIT(72 - 22) | BIT(73 - 22)) >> (number - 22) &
               1;
    return number - 192 < 64 && (BIT(202) | BIT(207) | BIT(212) | BIT(242)) >> (number - 192) & 1;
}

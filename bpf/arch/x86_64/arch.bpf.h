// x86-64's registers and system calls.
#pragma once

#include "vmlinux.h"

#define KERNEL_STACK_BYTES(page_bytes) 16384

// Where the C library keeps the thread's own data.
#define THREAD_POINTER(task) KERNEL((task)->thread.fsbase)
#define STACK_POINTER(regs) KERNEL((regs)->sp)
#define FRAME_POINTER(regs) KERNEL((regs)->bp)
#define PROGRAM_COUNTER(regs) KERNEL((regs)->ip)
// Where a function that calls no other keeps its return address, on a processor that has such a register.
#define LINK_REGISTER(regs) 0
// A return address, without the signature that some processors add.
#define UNSIGNED_ADDRESS(address) (address)

// Of the registers that a loop around a system call leaves alone.
#define CALLER_REGISTERS_HASH(regs)                                                                          \
    ((KERNEL((regs)->sp) + 3 * KERNEL((regs)->bp) + 5 * KERNEL((regs)->bx) + 7 * KERNEL((regs)->r8) +        \
      11 * KERNEL((regs)->r9) + 13 * KERNEL((regs)->r12) + 17 * KERNEL((regs)->r13) +                        \
      19 * KERNEL((regs)->r14) + 23 * KERNEL((regs)->r15))                                                   \
     << 1)

// In the registers saved on entering the kernel. The number is negative after an interrupt or a fault.
#define SYSCALL_NUMBER(regs) ((long)KERNEL((regs)->orig_ax))
#define SYSCALL_ARG0(regs) KERNEL((regs)->di)
#define SYSCALL_ARG1(regs) KERNEL((regs)->si)
#define SYSCALL_ARG2(regs) KERNEL((regs)->dx)
#define SYSCALL_RESULT(regs) ((long)KERNEL((regs)->ax))
#define SYSCALL_FUTEX 202

// A function's arguments at its entry. For a method, the first is `this`.
#define CALL_ARG0(regs) ((regs)->di)
#define CALL_ARG1(regs) ((regs)->si)
#define CALL_ARG2(regs) ((regs)->dx)
#define CALL_ARG3(regs) ((regs)->cx)
// The same, in a convention that starts with the result's register.
#define ORDERED_ARG0(regs) ((regs)->ax)
#define ORDERED_ARG1(regs) ((regs)->bx)
#define ORDERED_ARG2(regs) ((regs)->cx)
#define ORDERED_ARG3(regs) ((regs)->di)
// Where that convention keeps the owner of the stack.
#define STACK_OWNER(regs) ((regs)->r14)

// read, write, open, close, stat, fstat, lseek, pread64, pwrite64, readv, writev, sendto and sendmsg; flock,
// fsync, fdatasync, ftruncate, rename and unlink; openat and newfstatat.
static inline bool syscall_is_io(long number)
{
    if (number < 64)
        return 0x5000001e013fULL >> (number & 63) & 1;
    return number < 128 ? 0x842e00ULL >> (number & 63) & 1 : number == 257 || number == 262;
}

// mmap, mprotect, munmap, brk, mremap and madvise.
static inline bool syscall_changes_mappings(long number)
{
    return (number >= 9 && number <= 12) || number == 25 || number == 28;
}

// read, poll, readv, select, accept, recvfrom and recvmsg; epoll_wait, pselect6, ppoll, epoll_pwait and
// accept4.
static inline bool syscall_waits_for_peer(unsigned long number)
{
    if (number < 64)
        return (1ULL | 1ULL << 7 | 1ULL << 19 | 1ULL << 23 | 1ULL << 43 | 1ULL << 45 | 1ULL << 47) >> number &
               1;
    number -= 232;
    return number < 64 && (1ULL | 1ULL << 38 | 1ULL << 39 | 1ULL << 49 | 1ULL << 56) >> number & 1;
}

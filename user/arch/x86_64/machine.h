// What user space needs to know about x86-64. Another architecture supplies a folder with the same names.
#pragma once

#include <elf.h>

#define ARCH_NAME "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_RELATIVE_RELOCATION R_X86_64_RELATIVE
#define ARCH_TLS_MODULE_RELOCATION R_X86_64_DTPMOD64

// What a uprobe puts at the start of an instruction.
typedef uint8_t arch_opcode;
#define ARCH_BREAKPOINT 0xcc

// Or else below it, by an amount that depends on the C library.
#define ARCH_DESCRIPTOR_IS_AT_THREAD_POINTER true

// What a call pushes.
#define ARCH_RETURN_ADDRESS_BYTES 8
// The bits of a return address that are the address.
#define ARCH_ADDRESS_MASK UINT64_MAX

// DWARF's numbers for the registers that unwinding follows.
#define ARCH_DWARF_FP 6
#define ARCH_DWARF_SP 7

// For perf: the frame pointer, the stack pointer and the program counter, which it reports in that order.
#define ARCH_PERF_REGISTERS (1 << 6 | 1 << 7 | 1 << 8)

struct arch_perf_registers {
    uint64_t fp, sp, pc;
};

#define ARCH_PERF_LINK_REGISTER(registers) 0

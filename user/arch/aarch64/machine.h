// What user space needs to know about arm64.
#pragma once

#include <elf.h>

#define ARCH_NAME "arm64"
#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_RELATIVE_RELOCATION R_AARCH64_RELATIVE
#define ARCH_TLS_MODULE_RELOCATION R_AARCH64_TLS_DTPMOD

typedef uint32_t arch_opcode;
#define ARCH_BREAKPOINT 0xd42000a0

#define ARCH_DESCRIPTOR_IS_AT_THREAD_POINTER false

#define ARCH_RETURN_ADDRESS_BYTES 0
// The bits above these can hold a return address's signature.
#define ARCH_ADDRESS_MASK 0xffffffffffffULL

#define ARCH_DWARF_FP 29
#define ARCH_DWARF_SP 31

#define ARCH_PERF_REGISTERS (0xfULL << 29)

struct arch_perf_registers {
    uint64_t fp, lr, sp, pc;
};

#define ARCH_PERF_LINK_REGISTER(registers) ((registers).lr)

// What user space needs to know about x86-64. Another architecture supplies a folder with the same names.
#pragma once

#include <elf.h>

#include "util/memory.h"

#define ARCH_NAME "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64

// What a uprobe puts at the start of an instruction.
typedef uint8_t arch_opcode;
#define ARCH_BREAKPOINT 0xcc

// Works out, without running it, what a function returns that only picks a constant by its one argument.
// False if it does anything else.
bool arch_evaluate_lookup(const struct memory *memory, uint64_t function, uint32_t argument,
                          uint64_t *result);

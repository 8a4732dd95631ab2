// Decodes x86-64 instructions with Capstone. Any thread may call it.
#pragma once

#include <capstone/capstone.h>

#include "arch.h"

#define MAX_INSTRUCTION_BYTES 15

// In its operands a 32-bit register has the name of the whole, and a displacement from RIP is the address
// that it reaches.
struct instruction {
    uint64_t address;
    uint64_t next;
    x86_insn id; // X86_INS_INVALID for a byte that starts nothing that Capstone knows
    bool is_jump;
    cs_x86_op to, from; // of type X86_OP_INVALID if absent
};

// The code that is left to decode.
struct decoder {
    const uint8_t *code;
    size_t size;
    uint64_t address;
};

// False at the end of the code.
bool decoder_next(struct decoder *decoder, struct instruction *instruction);

static inline bool operand_is_register(const cs_x86_op *operand, x86_reg name)
{
    return operand->type == X86_OP_REG && operand->reg == name;
}

static inline bool operand_is_based_on(const cs_x86_op *operand, x86_reg base)
{
    return operand->type == X86_OP_MEM && operand->mem.base == base;
}

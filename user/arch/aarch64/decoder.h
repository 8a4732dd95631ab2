// Decodes arm64 instructions with Capstone. Any thread may call it.
#pragma once

#include <capstone/capstone.h>

#include "arch.h"

#define INSTRUCTION_BYTES 4
#define MAX_OPERANDS 4

// Registers go by number, so that w0 is x0, and d0 is any view of v0.
enum {
    FIRST_CALLEE_SAVED = 19,
    FP = 29,
    LR,
    SP,
    ZERO,
    D0,
    NO_REGISTER = D0 + 32,
    REGISTER_COUNT,
};

struct operand {
    arm64_op_type type; // ARM64_OP_INVALID if absent
    int number;         // of the register, or of an address's base
    int index;          // of an address's index register
    int bytes;          // of the register
    int64_t value;      // an immediate, shifted, or an address's displacement
    arm64_extender extender;
    unsigned shift;
};

struct instruction {
    uint64_t address;
    arm64_insn id; // ARM64_INS_NOP for any hint, and ARM64_INS_INVALID for one that Capstone does not know
    arm64_cc condition;
    bool writes_back;
    struct operand operands[MAX_OPERANDS];
};

// The code that is left to decode.
struct decoder {
    const uint8_t *code;
    size_t size;
    uint64_t address;
};

// False at the end of the code.
bool decoder_next(struct decoder *decoder, struct instruction *instruction);

// Where a direct jump, conditional or not, leads. 0 for any other instruction.
uint64_t instruction_jump(const struct instruction *instruction);

// Whether the next instruction cannot be reached from this one.
bool instruction_ends_run(const struct instruction *instruction);

// How many of its operands, from the first, are registers that it sets.
int instruction_results(const struct instruction *instruction);

static inline bool instruction_calls(const struct instruction *instruction)
{
    return instruction->id == ARM64_INS_BL || instruction->id == ARM64_INS_BLR;
}

// An address takes two instructions or more to make, so this follows which registers hold a constant. 0 is
// for unknown.
struct constants {
    uint64_t of[REGISTER_COUNT];
};

void constants_follow(struct constants *constants, const struct instruction *instruction);

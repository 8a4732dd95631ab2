// Interprets the few instructions that compilers make of `return constant` and of a switch of those.
#include "arch.h"

#define MAX_STEPS 32
#define MAX_INSTRUCTION_BYTES 16

enum {
    RAX = 0,
    RSP = 4,
    RBP = 5,
    RDI = 7,
};

enum outcome {
    GOES_ON,
    RETURNED,
    NOT_UNDERSTOOD,
};

struct machine {
    const struct memory *memory;
    uint64_t registers[8];
    uint64_t pc;
    bool above; // the result of the last comparison
    uint8_t code[MAX_INSTRUCTION_BYTES];
    size_t length; // of the instruction, as far as it has been decoded
};

// What a ModRM byte names: one register, and another or an address.
struct operands {
    int reg;
    int other_reg; // -1 for an address
    uint64_t address;
};

static uint8_t take_byte(struct machine *machine)
{
    return machine->code[machine->length++];
}

static int32_t take_int32(struct machine *machine)
{
    int32_t value;
    memcpy(&value, machine->code + machine->length, sizeof(value));
    machine->length += sizeof(value);
    return value;
}

static bool take_operands(struct machine *machine, struct operands *operands)
{
    uint8_t modrm = take_byte(machine);
    int mode = modrm >> 6, rm = modrm & 7;
    *operands = (struct operands){.reg = modrm >> 3 & 7, .other_reg = mode == 3 ? rm : -1};
    if (mode == 0 && rm == RBP) {
        int32_t displacement = take_int32(machine);
        operands->address = machine->pc + machine->length + displacement;
        return true;
    }
    if (mode == 0 && rm == RSP) {
        uint8_t sib = take_byte(machine);
        operands->address = machine->registers[sib & 7] + (machine->registers[sib >> 3 & 7] << (sib >> 6));
        return (sib & 7) != RBP && (sib >> 3 & 7) != RSP;
    }
    return mode == 3;
}

static bool execute_with_operands(struct machine *machine, uint8_t opcode, bool wide)
{
    struct operands operands;
    if (!take_operands(machine, &operands))
        return false;
    uint64_t *reg = &machine->registers[operands.reg], mask = wide ? UINT64_MAX : UINT32_MAX;
    if (operands.other_reg < 0) {
        if (opcode == 0x8d) // lea
            *reg = operands.address;
        else if (opcode == 0x63) // movslq
            *reg = (int32_t)memory_u32(machine->memory, operands.address);
        else if (opcode == 0x8b) // mov
            *reg = memory_u64(machine->memory, operands.address) & mask;
        return opcode == 0x8d || opcode == 0x63 || opcode == 0x8b;
    }
    uint64_t *other = &machine->registers[operands.other_reg];
    if (opcode == 0x89) { // mov
        *other = *reg & mask;
    } else if (opcode == 0x01) { // add
        *other = (*other + *reg) & mask;
    } else if (opcode == 0x31) { // xor
        *other = (*other ^ *reg) & mask;
    } else if (opcode == 0x83 && operands.reg == 7) { // cmp
        machine->above = (*other & mask) > take_byte(machine);
    } else if (opcode == 0xff && operands.reg == 4) { // jmp
        machine->pc = *other - machine->length;
    } else {
        return false;
    }
    return true;
}

static enum outcome execute(struct machine *machine)
{
    if (memcmp(machine->code, "\xf3\x0f\x1e\xfa", 4) == 0) { // endbr64
        machine->length = 4;
        return GOES_ON;
    }
    uint8_t opcode = take_byte(machine);
    if (opcode == 0x3e || opcode == 0xf3) // notrack, rep
        opcode = take_byte(machine);
    bool wide = opcode == 0x48;
    if (wide)
        opcode = take_byte(machine);
    if (opcode == 0xc3)
        return RETURNED;
    if (opcode == 0xb8 && !wide) { // mov $constant, %eax
        machine->registers[RAX] = (uint32_t)take_int32(machine);
    } else if ((opcode & 0xfe) == 0x76 ||
               (opcode == 0x0f && (machine->code[machine->length] & 0xfe) == 0x86)) {
        bool if_above = (opcode == 0x0f ? take_byte(machine) : opcode) & 1; // ja, or jbe
        int32_t displacement = opcode == 0x0f ? take_int32(machine) : (int8_t)take_byte(machine);
        machine->pc += machine->above == if_above ? displacement : 0;
    } else if (opcode != 0x55 && opcode != 0x5d && opcode != 0xc9) { // push %rbp, pop %rbp, leave
        return execute_with_operands(machine, opcode, wide) ? GOES_ON : NOT_UNDERSTOOD;
    }
    return GOES_ON;
}

bool arch_evaluate_lookup(const struct memory *memory, uint64_t function, uint32_t argument, uint64_t *result)
{
    struct machine machine = {.memory = memory, .pc = function, .registers[RDI] = argument};
    enum outcome outcome = GOES_ON;
    for (int step = 0; step < MAX_STEPS && outcome == GOES_ON; step++) {
        machine.length = 0;
        size_t available = memory->read(memory, machine.pc, machine.code, sizeof(machine.code));
        outcome = execute(&machine);
        if (machine.length > available)
            return false;
        machine.pc += machine.length;
    }
    *result = machine.registers[RAX];
    return outcome == RETURNED;
}

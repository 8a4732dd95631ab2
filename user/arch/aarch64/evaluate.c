// Interprets the few instructions that compilers make of `return constant` and of a switch of those.
#include "decoder.h"

#define MAX_STEPS 32

struct machine {
    const struct memory *memory;
    uint64_t registers[REGISTER_COUNT];
    uint64_t pc;
    bool above; // the result of the last comparison
};

static uint64_t extend(const struct operand *operand, uint64_t value)
{
    switch (operand->extender) {
    case ARM64_EXT_SXTB:
        return (uint64_t)(int8_t)value << operand->shift;
    case ARM64_EXT_SXTH:
        return (uint64_t)(int16_t)value << operand->shift;
    case ARM64_EXT_SXTW:
        return (uint64_t)(int32_t)value << operand->shift;
    default:
        return (operand->bytes == 4 ? (uint32_t)value : value) << operand->shift;
    }
}

static uint64_t value_of(const struct machine *machine, const struct operand *operand)
{
    return operand->type == ARM64_OP_REG ? extend(operand, machine->registers[operand->number])
                                         : (uint64_t)operand->value;
}

static bool assign(struct machine *machine, const struct operand *to, uint64_t value)
{
    machine->registers[to->number] = to->bytes == 4 ? (uint32_t)value : value;
    return to->number < SP;
}

// Memory has to be an entry of a table: there is no stack, and no object.
static bool load(struct machine *machine, const struct operand *operands, size_t bytes)
{
    const struct operand *from = &operands[1];
    uint64_t value = 0,
             address = machine->registers[from->number] + extend(from, machine->registers[from->index]);
    return from->index != NO_REGISTER && memory_read(machine->memory, address, &value, bytes) &&
           assign(machine, operands, value);
}

static bool execute(struct machine *machine, const struct instruction *instruction)
{
    const struct operand *operands = instruction->operands;
    arm64_cc condition = instruction->condition;
    if (condition != ARM64_CC_INVALID && condition != ARM64_CC_HI && condition != ARM64_CC_LS)
        return false;
    bool holds = condition == ARM64_CC_INVALID || machine->above == (condition == ARM64_CC_HI);
    machine->pc += INSTRUCTION_BYTES;
    switch (instruction->id) {
    case ARM64_INS_ADR:
    case ARM64_INS_ADRP:
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
        return assign(machine, operands, value_of(machine, &operands[1]));
    case ARM64_INS_MOVK:
        return assign(machine, operands,
                      (value_of(machine, operands) & ~(UINT64_C(0xffff) << operands[1].shift)) |
                          value_of(machine, &operands[1]));
    case ARM64_INS_ADD:
        return assign(machine, operands, value_of(machine, &operands[1]) + value_of(machine, &operands[2]));
    case ARM64_INS_LDRB:
        return load(machine, operands, sizeof(uint8_t));
    case ARM64_INS_LDRH:
        return load(machine, operands, sizeof(uint16_t));
    case ARM64_INS_LDR:
        return load(machine, operands, MIN(operands[0].bytes, 8));
    case ARM64_INS_CMP:
        machine->above = value_of(machine, &operands[0]) > value_of(machine, &operands[1]);
        return true;
    case ARM64_INS_B:
    case ARM64_INS_BR:
        machine->pc = holds ? value_of(machine, operands) : machine->pc;
        return true;
    case ARM64_INS_STP:
    case ARM64_INS_LDP:
        return operands[0].number == FP;
    default:
        return instruction->id == ARM64_INS_NOP;
    }
}

bool arch_evaluate_lookup(const struct memory *memory, uint64_t function, uint32_t argument, uint64_t *result)
{
    struct machine machine = {.memory = memory, .pc = function, .registers = {argument}};
    struct instruction instruction = {0};
    for (int step = 0; step < MAX_STEPS; step++) {
        uint8_t code[INSTRUCTION_BYTES];
        struct decoder decoder = {code, memory->read(memory, machine.pc, code, sizeof(code)), machine.pc};
        if (!decoder_next(&decoder, &instruction) || !execute(&machine, &instruction))
            break;
    }
    *result = machine.registers[0];
    return instruction.id == ARM64_INS_RET;
}

uint32_t arch_added_to_argument(const uint8_t *code, size_t size)
{
    struct machine machine = {0};
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        if (instruction.id == ARM64_INS_B)
            return machine.registers[0];
        if (instruction.operands[1].type == ARM64_OP_MEM || !execute(&machine, &instruction))
            break;
    }
    return 0;
}

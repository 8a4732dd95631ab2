// Interprets the few instructions that compilers make of `return constant` and of a switch of those.
#include "decoder.h"

#define MAX_STEPS 32

struct machine {
    const struct memory *memory;
    uint64_t registers[X86_REG_ENDING];
    uint64_t pc;
    bool above; // the result of the last comparison
};

// Memory has to be a constant or an entry of a table: there is no stack, and no object.
static bool is_understood(const cs_x86_op *operand)
{
    if (operand->type == X86_OP_MEM)
        return !operand->mem.segment &&
               (operand->mem.base == X86_REG_RIP || (operand->mem.index && !operand->mem.disp));
    return operand->type != X86_OP_REG || operand->size == 4 || operand->size == 8;
}

static uint64_t address_of(const struct machine *machine, const cs_x86_op *operand)
{
    const x86_op_mem *place = &operand->mem;
    return machine->registers[place->base] + machine->registers[place->index] * place->scale + place->disp;
}

static uint64_t cut_to_size(const cs_x86_op *operand, uint64_t value)
{
    return operand->size == 4 ? (uint32_t)value : value;
}

static uint64_t value_of(const struct machine *machine, const cs_x86_op *operand)
{
    if (operand->type != X86_OP_MEM)
        return cut_to_size(operand, operand->type == X86_OP_REG ? machine->registers[operand->reg]
                                                                : (uint64_t)operand->imm);
    uint64_t address = address_of(machine, operand);
    return operand->size == 4 ? memory_u32(machine->memory, address) : memory_u64(machine->memory, address);
}

static bool assign(struct machine *machine, const cs_x86_op *to, uint64_t value)
{
    machine->registers[to->reg] = cut_to_size(to, value);
    return true;
}

static bool execute(struct machine *machine, const struct instruction *instruction)
{
    const cs_x86_op *to = &instruction->to, *from = &instruction->from;
    if (to->type == X86_OP_MEM || !is_understood(to) || !is_understood(from))
        return false;
    machine->pc = instruction->next;
    switch (instruction->id) {
    case X86_INS_LEA:
        return assign(machine, to, address_of(machine, from));
    case X86_INS_MOV:
        return assign(machine, to, value_of(machine, from));
    case X86_INS_MOVSXD:
        return assign(machine, to, (int32_t)value_of(machine, from));
    case X86_INS_ADD:
        return assign(machine, to, value_of(machine, to) + value_of(machine, from));
    case X86_INS_XOR:
        return assign(machine, to, value_of(machine, to) ^ value_of(machine, from));
    case X86_INS_CMP:
        machine->above = value_of(machine, to) > value_of(machine, from);
        return true;
    case X86_INS_JA:
    case X86_INS_JBE:
    case X86_INS_JMP:
        if (instruction->id == X86_INS_JMP || machine->above == (instruction->id == X86_INS_JA))
            machine->pc = value_of(machine, to);
        return true;
    case X86_INS_PUSH:
    case X86_INS_POP:
        return operand_is_register(to, X86_REG_RBP);
    default:
        return instruction->id == X86_INS_ENDBR64 || instruction->id == X86_INS_LEAVE;
    }
}

bool arch_evaluate_lookup(const struct memory *memory, uint64_t function, uint32_t argument, uint64_t *result)
{
    struct machine machine = {.memory = memory, .pc = function, .registers[X86_REG_RDI] = argument};
    struct instruction instruction = {0};
    for (int step = 0; step < MAX_STEPS; step++) {
        uint8_t code[MAX_INSTRUCTION_BYTES];
        struct decoder decoder = {code, memory->read(memory, machine.pc, code, sizeof(code)), machine.pc};
        if (!decoder_next(&decoder, &instruction) || !execute(&machine, &instruction))
            break;
    }
    *result = machine.registers[X86_REG_RAX];
    return instruction.id == X86_INS_RET;
}

// Finds what some code refers to: addresses, fields, and the places that it jumps to.
#include "decoder.h"

#define LONG_JUMP_BYTES 5
// Checking this many places after each near miss keeps a file that is full of them from being slow.
#define CHECKED_PLACES 32

// An instruction ends with its displacement, or in a test with a byte of zero after that.
void arch_find_candidates(const uint8_t *code, size_t size, uint64_t address, enum reference_kind kind,
                          uint64_t target, void (*found)(uint64_t place, void *context), void *context)
{
    uint32_t displacement,
        from_start = target - address - sizeof(displacement) - (kind == REFERENCE_ZERO_TEST);
    size_t places = size < sizeof(displacement) ? 0 : size - sizeof(displacement) + 1;
    for (size_t at = 0; at < places;) {
        // The third byte of the displacement that is wanted stays the same for up to 64 KiB.
        uint32_t wanted = from_start - at;
        size_t run = MIN((wanted & 0xffff) + 1, places - at);
        const uint8_t *third = memchr(code + at + 2, (uint8_t)(wanted >> 16), run);
        at = third ? (size_t)(third - 2 - code) : at + run;
        for (size_t end = MIN(at + CHECKED_PLACES, places); at < end; at++) {
            memcpy(&displacement, code + at, sizeof(displacement));
            if (displacement == (uint32_t)(from_start - at))
                found(address + at, context);
        }
    }
}

static enum reference_kind kind_of(const struct instruction *instruction)
{
    const cs_x86_op *to = &instruction->to, *from = &instruction->from;
    x86_insn id = instruction->id;
    if (id == X86_INS_CALL && to->type == X86_OP_IMM)
        return REFERENCE_CALL;
    if (id == X86_INS_LEA && operand_is_based_on(from, X86_REG_RIP))
        return REFERENCE_ADDRESS;
    if ((id == X86_INS_MOV || id == X86_INS_MOVSXD) && operand_is_based_on(from, X86_REG_RIP))
        return REFERENCE_LOAD;
    if (id == X86_INS_MOV && operand_is_based_on(to, X86_REG_RIP) && from->type == X86_OP_REG)
        return REFERENCE_STORE;
    if (id == X86_INS_CMP && operand_is_based_on(to, X86_REG_RIP) && from->type == X86_OP_IMM && !from->imm)
        return REFERENCE_ZERO_TEST;
    if (id == X86_INS_INC && operand_is_based_on(to, X86_REG_RIP))
        return REFERENCE_INCREMENT;
    return REFERENCE_NONE;
}

void arch_find_references(const uint8_t *code, size_t size, uint64_t address,
                          void (*found)(const struct reference *, void *context), void *context)
{
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        const cs_x86_op *operand = instruction.from.type == X86_OP_MEM ? &instruction.from : &instruction.to;
        uint64_t target = operand->type == X86_OP_MEM ? operand->mem.disp : operand->imm;
        struct reference reference = {instruction.address, target, kind_of(&instruction)};
        if (reference.kind != REFERENCE_NONE)
            found(&reference, context);
    }
}

bool arch_adds_to_memory(const uint8_t *code, size_t size)
{
    struct decoder decoder = {code, size, 0};
    struct instruction instruction;
    while (decoder_next(&decoder, &instruction) && instruction.id != X86_INS_RET)
        if ((instruction.id == X86_INS_ADD || instruction.id == X86_INS_INC) &&
            instruction.to.type == X86_OP_MEM && instruction.to.size == 8 && !instruction.to.mem.disp)
            return true;
    return false;
}

uint32_t arch_first_field_loaded(const uint8_t *code, size_t size)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction.id == X86_INS_MOV && operand_is_based_on(&instruction.from, X86_REG_RDI) &&
            instruction.from.size == 8)
            return instruction.from.mem.disp;
    return 0;
}

bool arch_loads_field(const uint8_t *code, size_t size, uint32_t offset)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        const cs_x86_op *from = &instruction.from;
        if (instruction.id != X86_INS_LEA && from->type == X86_OP_MEM && from->mem.base != X86_REG_RSP &&
            from->size >= sizeof(uint64_t) && offset - (uint64_t)from->mem.disp < from->size)
            return true;
    }
    return false;
}

bool arch_stores_argument(const uint8_t *code, size_t size, uint32_t offset)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction.id == X86_INS_MOV && operand_is_register(&instruction.from, X86_REG_RBX) &&
            operand_is_based_on(&instruction.to, X86_REG_RAX) && instruction.to.mem.disp == offset)
            return true;
    return false;
}

uint32_t arch_added_to_argument(const uint8_t *code, size_t size)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction) && !instruction.is_jump;)
        if (instruction.id == X86_INS_ADD && operand_is_register(&instruction.to, X86_REG_RDI) &&
            instruction.from.type == X86_OP_IMM)
            return instruction.from.imm;
    return 0;
}

void arch_find_jumps(const uint8_t *code, size_t size, uint64_t address,
                     void (*found)(uint64_t target, void *context), void *context)
{
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction.is_jump && instruction.to.type == X86_OP_IMM &&
            instruction.next - instruction.address >= LONG_JUMP_BYTES)
            found(instruction.to.imm, context);
}

bool arch_jumps_back(const uint8_t *code, size_t size, uint64_t address, uint64_t earliest)
{
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction.is_jump && instruction.to.type == X86_OP_IMM &&
            instruction.to.imm - earliest < address - earliest)
            return true;
    return false;
}

void arch_find_addends(const uint8_t *code, size_t size, uint64_t address, uint64_t *found, size_t room)
{
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; room && decoder_next(&decoder, &instruction);) {
        if (instruction.id == X86_INS_ADD && instruction.from.type == X86_OP_MEM &&
            instruction.from.size == 8) {
            *found++ = instruction.from.mem.disp;
            room--;
        }
    }
}

bool arch_requests_trap(const uint8_t *code, size_t size)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction.id == X86_INS_MOV && operand_is_register(&instruction.to, X86_REG_RSI) &&
            instruction.from.type == X86_OP_IMM && (uint32_t)instruction.from.imm >> 16 == 0xffff)
            return true;
    return false;
}

uint32_t arch_first_field_decremented(const uint8_t *code, size_t size)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        const cs_x86_op *to = &instruction.to, *from = &instruction.from;
        bool takes_one = instruction.id == X86_INS_DEC ||
                         (instruction.id == X86_INS_SUB && from->type == X86_OP_IMM && from->imm == 1);
        if (takes_one && to->type == X86_OP_MEM && to->size == sizeof(uint32_t) && to->mem.disp > 0 &&
            to->mem.base != X86_REG_RIP && to->mem.base != X86_REG_RSP && !to->mem.index)
            return to->mem.disp;
    }
    return 0;
}

uint64_t arch_taken_from_thread_pointer(const uint8_t *code, size_t size)
{
    (void)code, (void)size;
    return 0;
}

// Chooses the instruction of a function to probe. The kernel emulates a push, a direct jump or a call. It has
// to single-step any other, which takes a second trap and several times as long.
#include "decoder.h"

#define MAX_SKIPPED 6
#define SHORT_JBE 0x76
#define TWO_BYTE_OPCODE 0x0f

static bool is_emulated(const struct instruction *instruction)
{
    if (instruction->id == X86_INS_PUSH)
        return instruction->to.type == X86_OP_REG;
    return (instruction->is_jump || instruction->id == X86_INS_CALL) && instruction->to.type == X86_OP_IMM &&
           instruction->id != X86_INS_JRCXZ;
}

// Whether the arguments, the stack and memory are the same after it.
static bool changes_nothing_read(const struct instruction *instruction, int arguments)
{
    const cs_x86_op *to = &instruction->to;
    if (instruction->id == X86_INS_CMP || instruction->id == X86_INS_TEST ||
        instruction->id == X86_INS_ENDBR64)
        return true;
    return (instruction->id == X86_INS_MOV || instruction->id == X86_INS_LEA) &&
           (operand_is_register(to, X86_REG_RAX) || (arguments < 4 && operand_is_register(to, X86_REG_RCX)));
}

static bool is_jumped_into(struct decoder decoder, uint64_t start, uint64_t site)
{
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction.is_jump && instruction.to.type == X86_OP_IMM &&
            (uint64_t)instruction.to.imm > start && (uint64_t)instruction.to.imm <= site)
            return true;
    return false;
}

uint64_t arch_probe_site(const uint8_t *code, size_t size, uint64_t address, int arguments)
{
    struct decoder whole = {code, size, address}, decoder = whole;
    struct instruction instruction;
    for (int skipped = 0; skipped <= MAX_SKIPPED && decoder_next(&decoder, &instruction); skipped++) {
        if (is_emulated(&instruction))
            return !skipped || is_jumped_into(whole, address, instruction.address) ? address
                                                                                   : instruction.address;
        if (!changes_nothing_read(&instruction, arguments))
            break;
    }
    return address;
}

// [lea -frame(%rsp),%r12;] cmp limit(%r14),...; jbe
uint64_t arch_stack_check_site(const uint8_t *code, size_t size, uint64_t address)
{
    struct decoder decoder = {code, size, address};
    struct instruction each = {0};
    if (decoder_next(&decoder, &each) && each.id == X86_INS_LEA && operand_is_register(&each.to, X86_REG_R12))
        decoder_next(&decoder, &each);
    bool compares = each.id == X86_INS_CMP && operand_is_based_on(&each.from, X86_REG_R14);
    if (!compares || !decoder_next(&decoder, &each) || each.id != X86_INS_JBE)
        return 0;
    // No compiler puts a prefix on it, and the kernel refuses or steps some that have one.
    uint8_t first_byte = code[each.address - address];
    return first_byte == SHORT_JBE || first_byte == TWO_BYTE_OPCODE ? each.address : 0;
}

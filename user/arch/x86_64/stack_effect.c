// What one instruction does to the stack, and where it leads.
#include "decoder.h"

#define WORD_BYTES 8

struct stack_effect arch_stack_effect(const struct memory *file, uint64_t address)
{
    uint8_t code[MAX_INSTRUCTION_BYTES];
    struct decoder decoder = {code, file->read(file, address, code, sizeof(code)), address};
    struct instruction instruction;
    struct stack_effect effect = {.return_slot = NO_SLOT, .fp_slot = NO_SLOT};
    if (!decoder_next(&decoder, &instruction))
        return effect;
    const cs_x86_op *to = &instruction.to, *from = &instruction.from;
    x86_insn id = instruction.id;
    bool goes_on = id != X86_INS_INVALID && id != X86_INS_JMP && id != X86_INS_HLT && id != X86_INS_UD2 &&
                   id != X86_INS_LEAVE && id != X86_INS_RET;
    effect.jump = instruction.is_jump && to->type == X86_OP_IMM ? to->imm : 0;
    effect.calls = id == X86_INS_CALL;
    effect.returns = id == X86_INS_RET;
    if (id == X86_INS_POP || id == X86_INS_RET) {
        effect.sp_change = WORD_BYTES;
        effect.return_slot = effect.returns ? 0 : NO_SLOT;
        effect.fp_slot = operand_is_register(to, X86_REG_RBP) ? 0 : NO_SLOT;
    } else if (id == X86_INS_PUSH) {
        effect.sp_change = -WORD_BYTES;
    } else if (operand_is_register(to, X86_REG_RSP)) {
        goes_on = (id == X86_INS_ADD || id == X86_INS_SUB) && from->type == X86_OP_IMM;
        effect.sp_change = !goes_on ? 0 : id == X86_INS_ADD ? from->imm : -from->imm;
    }
    effect.next = goes_on ? instruction.next : 0;
    return effect;
}

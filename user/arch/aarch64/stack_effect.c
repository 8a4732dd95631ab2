// What one instruction does to the stack, and where it leads.
#include "decoder.h"

// `place` is the operand that is its address.
static void follow_transfer(const struct instruction *instruction, int place, struct stack_effect *effect)
{
    const struct operand *operands = instruction->operands;
    for (int i = 0; i < instruction_results(instruction); i++) {
        int64_t slot = operands[place].value + (int64_t)i * operands[i].bytes;
        effect->return_slot = operands[i].number == LR ? slot : effect->return_slot;
        effect->fp_slot = operands[i].number == FP ? slot : effect->fp_slot;
    }
    if (instruction->writes_back)
        effect->sp_change = operands[place].value + operands[place + 1].value;
}

struct stack_effect arch_stack_effect(const struct memory *file, uint64_t address)
{
    uint8_t code[INSTRUCTION_BYTES];
    struct decoder decoder = {code, file->read(file, address, code, sizeof(code)), address};
    struct instruction instruction;
    struct stack_effect effect = {.return_slot = NO_SLOT, .fp_slot = NO_SLOT};
    if (!decoder_next(&decoder, &instruction))
        return effect;
    const struct operand *operands = instruction.operands;
    bool goes_on = !instruction_ends_run(&instruction);
    effect.jump = instruction_jump(&instruction);
    effect.calls = instruction_calls(&instruction);
    effect.returns = instruction.id == ARM64_INS_RET;
    for (int i = 1; i < MAX_OPERANDS - 1; i++)
        if (operands[i].type == ARM64_OP_MEM && operands[i].number == SP)
            follow_transfer(&instruction, i, &effect);
    if (instruction_results(&instruction) && operands[0].number == SP) {
        goes_on = (instruction.id == ARM64_INS_ADD || instruction.id == ARM64_INS_SUB) &&
                  operands[1].number == SP && operands[2].type == ARM64_OP_IMM;
        effect.sp_change = !goes_on                          ? 0
                           : instruction.id == ARM64_INS_ADD ? operands[2].value
                                                             : -operands[2].value;
    }
    effect.next = goes_on ? decoder.address : 0;
    return effect;
}

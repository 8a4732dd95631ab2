// Chooses the instruction of a function to probe.
#include "decoder.h"

#define LIMIT_OWNER 28

// A function's first instruction is the only one at which its return address is sure to be in a register.
uint64_t arch_probe_site(const uint8_t *code, size_t size, uint64_t address, int arguments)
{
    (void)code, (void)size, (void)arguments;
    return address;
}

// ldr x16, [x28, limit]; [sub x17, sp, frame;] cmp ..., x16; b.ls
uint64_t arch_stack_check_site(const uint8_t *code, size_t size, uint64_t address)
{
    struct decoder decoder = {code, size, address};
    struct instruction each;
    if (!decoder_next(&decoder, &each) || each.id != ARM64_INS_LDR || each.operands[1].number != LIMIT_OWNER)
        return 0;
    if (decoder_next(&decoder, &each) && each.id == ARM64_INS_SUB && each.operands[1].number == SP)
        decoder_next(&decoder, &each);
    bool jumps = each.id == ARM64_INS_CMP && decoder_next(&decoder, &each) && each.id == ARM64_INS_B;
    return jumps && each.condition == ARM64_CC_LS ? each.address : 0;
}

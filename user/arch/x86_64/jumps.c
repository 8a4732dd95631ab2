// Finds the long jumps in some code, and the traps that they lead to.
#include "arch.h"

void arch_find_jumps(const uint8_t *code, size_t size, uint64_t address,
                     void (*found)(uint64_t target, void *context), void *context)
{
    for (size_t at = 0; at + 5 <= size; at++) {
        bool conditional = at && code[at - 1] == 0x0f && (code[at] & 0xf0) == 0x80;
        int32_t displacement;
        memcpy(&displacement, code + at + 1, sizeof(displacement));
        if (code[at] == 0xe9 || conditional)
            found(address + at + 5 + displacement, context);
    }
}

bool arch_requests_trap(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at + 5 <= size; at++) // mov esi, imm32
        if (code[at] == 0xbe && code[at + 3] == 0xff && code[at + 4] == 0xff)
            return true;
    return false;
}

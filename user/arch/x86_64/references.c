// Finds the instructions that mention an address. The code is not decoded, so a few are not real.
#include "arch.h"

#define RIP_RELATIVE_MASK 0xc7
#define RIP_RELATIVE 0x05

void arch_find_references(const uint8_t *code, size_t size, uint64_t address,
                          void (*found)(const struct reference *, void *context), void *context)
{
    for (size_t at = 0; at + 7 <= size; at++) {
        if ((code[at + 1] & RIP_RELATIVE_MASK) != RIP_RELATIVE)
            continue;
        int32_t displacement;
        memcpy(&displacement, code + at + 2, sizeof(displacement));
        struct reference reference = {.site = address + at, .target = address + at + 6 + displacement};
        if (code[at] == 0x8d) {
            reference.kind = REFERENCE_ADDRESS;
        } else if (code[at] == 0x8b || code[at] == 0x63) {
            reference.kind = REFERENCE_LOAD;
        } else if (code[at] == 0x89) {
            reference.kind = REFERENCE_STORE;
        } else if (code[at] == 0x83 && code[at + 1] == 0x3d && !code[at + 6]) {
            reference.kind = REFERENCE_ZERO_TEST;
            reference.target++;
        } else {
            continue;
        }
        found(&reference, context);
    }
}

bool arch_adds_to_memory(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at + 3 <= size; at++) {
        uint8_t operands = code[at + 2];
        bool is_wide = (code[at] & 0xf8) == 0x48,
             is_plain_pointer = operands < 0x40 && (operands & 7) != RIP_RELATIVE;
        if (is_wide && is_plain_pointer &&
            (code[at + 1] == 0x01 || ((code[at + 1] == 0x83 || code[at + 1] == 0xff) && operands < 8)))
            return true;
        if (code[at] == 0xc3) // the function returns
            break;
        // A displacement can hold any byte.
        if (code[at] == 0xe8)
            at += sizeof(int32_t);
        else if (is_wide && (code[at + 1] == 0x8d || code[at + 1] == 0x8b) &&
                 (operands & RIP_RELATIVE_MASK) == RIP_RELATIVE)
            at += ARCH_REFERENCE_BYTES;
    }
    return false;
}

bool arch_calls_between(const struct memory *file, uint64_t from_site, uint64_t to_site)
{
    for (uint64_t at = from_site + ARCH_REFERENCE_BYTES; at + 5 <= to_site; at++)
        if (memory_u8(file, at) == 0xe8)
            return true;
    return false;
}

uint32_t arch_first_field_loaded(const uint8_t *code, size_t size)
{
    const uint8_t *load = memmem(code, size, "\x48\x8b\x87", 3); // mov offset(%rdi), %rax
    uint32_t offset = 0;
    if (load && load + 7 <= code + size)
        memcpy(&offset, load + 3, sizeof(offset));
    return offset;
}

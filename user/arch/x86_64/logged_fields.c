// Reads from a logging method's code which field goes with which name. Between two calls it looks for a
// name's address, and for the loads and additions that make up the first floating-point argument.
#include "arch.h"

#define MAX_FIELD_OFFSET 2048
#define LONGEST_PATTERN 10

enum {
    RSP = 4,
    RBP = 5,
};

struct scanner {
    const struct logged_field_search *search;
    struct logged_field values[8]; // what xmm0 to xmm7 hold; no terms if unknown
    uint64_t name;
    int names; // seen since the last call
};

static int32_t int32_at(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

// F2 [REX] 0F op ModRM: an operation on a scalar double. Returns its length as far as that is certain, or 0.
static size_t scan_scalar(struct scanner *scanner, const uint8_t *code)
{
    size_t rex = code[1] == 0x41;
    if (code[0] != 0xf2 || code[1 + rex] != 0x0f)
        return 0;
    uint8_t opcode = code[2 + rex], modrm = code[3 + rex];
    size_t length = 4 + rex;
    if (opcode == 0x11) // a store
        return length;
    struct logged_field *value = &scanner->values[modrm >> 3 & 7];
    int base = modrm & 7;
    bool on_stack = !rex && (base == RSP || base == RBP);
    length += base == RSP; // r12 needs a SIB byte
    int32_t offset = modrm >> 6 == 2 && !on_stack ? int32_at(code + length) : 0;
    bool is_field = offset > 0 && offset < MAX_FIELD_OFFSET;
    if (is_field && opcode == 0x10) // movsd
        *value = (struct logged_field){.offsets = {offset}, .terms = 1};
    else if (is_field && opcode == 0x58 && value->terms && value->terms < ARCH_MAX_TERMS) // addsd
        value->offsets[value->terms++] = offset;
    else
        value->terms = 0;
    return is_field ? length + 4 : 4;
}

static size_t scan_packed(struct scanner *scanner, const uint8_t *code)
{
    bool copies = code[2] == 0x28, clears = code[2] == 0xef || code[2] == 0x57; // movapd; pxor or xorpd
    if (code[0] != 0x66 || code[1] != 0x0f || !(copies || clears))
        return 0;
    bool from_register = code[3] >> 6 == 3;
    scanner->values[code[3] >> 3 & 7] =
        copies && from_register ? scanner->values[code[3] & 7] : (struct logged_field){0};
    return 4;
}

static size_t scan_name(struct scanner *scanner, const uint8_t *code, uint64_t address)
{
    if ((code[0] != 0x48 && code[0] != 0x4c) || code[1] != 0x8d || (code[2] & 0xc7) != 0x05) // lea x(%rip)
        return 0;
    uint64_t target = address + 7 + int32_at(code + 3);
    if (scanner->search->is_name(target, scanner->search->context)) {
        scanner->name = target;
        scanner->names++;
    }
    return 7;
}

static size_t scan_call(struct scanner *scanner, const uint8_t *code, uint64_t address)
{
    const struct logged_field_search *search = scanner->search;
    if ((code[0] != 0xe8 && code[0] != 0xe9) ||
        !search->is_function(address + 5 + int32_at(code + 1), search->context))
        return 0;
    scanner->values[0].name = scanner->name;
    if (scanner->names == 1 && scanner->values[0].terms)
        search->found(&scanner->values[0], search->context);
    *scanner = (struct scanner){.search = search};
    return 5;
}

void arch_find_logged_fields(const uint8_t *code, size_t size, uint64_t address,
                             const struct logged_field_search *search)
{
    struct scanner scanner = {.search = search};
    for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
        uint8_t window[LONGEST_PATTERN] = {0};
        memcpy(window, code + at, MIN(sizeof(window), size - at));
        if (!(length = scan_scalar(&scanner, window)) && !(length = scan_packed(&scanner, window)) &&
            !(length = scan_name(&scanner, window, address + at)))
            length = scan_call(&scanner, window, address + at);
    }
}

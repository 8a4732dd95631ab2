// Finds what some code refers to: addresses, fields, and the places that it jumps to.
#include "decoder.h"

#define PAGE_BITS 12
#define ADRP_MASK 0x9f000000
#define ADRP 0x90000000
// From the instruction that makes an address's page to the one that uses it.
#define FOLLOWED_BYTES 64

static struct reference reference_of(const struct constants *constants, const struct instruction *instruction)
{
    const struct operand *from = &instruction->operands[1], *last = &instruction->operands[2];
    uint64_t site = instruction->address, base = constants->of[from->number];
    if (instruction->id == ARM64_INS_BL)
        return (struct reference){site, instruction->operands[0].value, REFERENCE_CALL};
    if (instruction->id == ARM64_INS_ADD && base && last->type == ARM64_OP_IMM)
        return (struct reference){site, base + last->value, REFERENCE_ADDRESS};
    bool loads = instruction->id == ARM64_INS_LDR || instruction->id == ARM64_INS_LDRSW;
    if ((loads || instruction->id == ARM64_INS_STR) && base && from->index == NO_REGISTER)
        return (struct reference){site, base + from->value, loads ? REFERENCE_LOAD : REFERENCE_STORE};
    return (struct reference){0};
}

void arch_find_references(const uint8_t *code, size_t size, uint64_t address,
                          void (*found)(const struct reference *, void *context), void *context)
{
    struct constants constants = {0};
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        struct reference reference = reference_of(&constants, &instruction);
        if (reference.kind != REFERENCE_NONE)
            found(&reference, context);
        constants_follow(&constants, &instruction);
    }
}

struct candidate_search {
    enum reference_kind kind;
    uint64_t target;
    void (*found)(uint64_t place, void *context);
    void *context;
};

static void check_reference(const struct reference *reference, void *context)
{
    const struct candidate_search *search = context;
    if (reference->kind == search->kind && reference->target == search->target)
        search->found(reference->site, search->context);
}

// Variables are reached from the start of their group, which can be in the page before.
void arch_find_candidates(const uint8_t *code, size_t size, uint64_t address, enum reference_kind kind,
                          uint64_t target, void (*found)(uint64_t place, void *context), void *context)
{
    struct candidate_search search = {kind, target, found, context};
    int windows_left = 4096; // a file that is full of near misses must not be slow
    for (size_t at = 0; at + INSTRUCTION_BYTES <= size && windows_left; at += INSTRUCTION_BYTES) {
        uint32_t word;
        memcpy(&word, code + at, sizeof(word));
        if ((word & ADRP_MASK) != ADRP)
            continue;
        int32_t pages = (int32_t)((word >> 5 << 13) | (word >> 29 & 3) << 11) >> 11;
        uint64_t pages_before = (target >> PAGE_BITS) - ((address + at) >> PAGE_BITS) - pages;
        if (pages_before > (kind != REFERENCE_ADDRESS))
            continue;
        windows_left--;
        arch_find_references(code + at, MIN(size - at, FOLLOWED_BYTES), address + at, check_reference,
                             &search);
    }
}

// Finds a field that is loaded, changed by one instruction and stored again, and gives its offset.
static bool find_change(struct decoder decoder, arm64_insn change, int bytes, bool stops_at_return,
                        bool (*is_wanted)(const struct instruction *changing, int64_t offset),
                        int64_t *offset)
{
    struct {
        struct operand from; // of no type unless the register holds a field
        bool is_changed;
    } held[REGISTER_COUNT] = {0}, value;
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        const struct operand *operands = instruction.operands;
        if (instruction.id == ARM64_INS_RET && stops_at_return)
            break;
        value = held[operands[0].number];
        if (instruction.id == ARM64_INS_STR && value.is_changed && value.from.number == operands[1].number &&
            value.from.value == operands[1].value) {
            *offset = value.from.value;
            return true;
        }
        value = held[operands[held[operands[1].number].from.type ? 1 : 2].number];
        value.is_changed =
            instruction.id == change && value.from.type && is_wanted(&instruction, value.from.value);
        if (instruction.id == ARM64_INS_LDR && operands[0].bytes == bytes && operands[1].number != SP)
            value.from = operands[1];
        else if (!value.is_changed)
            value.from.type = ARM64_OP_INVALID;
        for (int i = 0; i < instruction_results(&instruction); i++)
            held[operands[i].number] = value;
    }
    return false;
}

static bool is_whole_word(const struct instruction *changing, int64_t offset)
{
    (void)changing;
    return !offset;
}

bool arch_adds_to_memory(const uint8_t *code, size_t size)
{
    return find_change((struct decoder){code, size, 0}, ARM64_INS_ADD, sizeof(uint64_t), true, is_whole_word,
                       &(int64_t){0});
}

// A variable among a few others has a small offset too, but a thread's fields are far in.
static bool takes_one_from_field(const struct instruction *changing, int64_t offset)
{
    return changing->operands[2].type == ARM64_OP_IMM && changing->operands[2].value == 1 && offset >= 256;
}

uint32_t arch_first_field_decremented(const uint8_t *code, size_t size)
{
    int64_t offset = 0;
    find_change((struct decoder){code, size, 0}, ARM64_INS_SUB, sizeof(uint32_t), false, takes_one_from_field,
                &offset);
    return offset;
}

uint32_t arch_first_field_loaded(const uint8_t *code, size_t size)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction.id == ARM64_INS_LDR && instruction.operands[0].bytes == 8 &&
            instruction.operands[1].number == 0)
            return instruction.operands[1].value;
    return 0;
}

// A pair reaches less far, so some of its offset may have been added to the pointer first.
bool arch_loads_field(const uint8_t *code, size_t size, uint32_t offset)
{
    uint64_t added[REGISTER_COUNT] = {0};
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        const struct operand *operands = instruction.operands;
        int results = instruction_results(&instruction);
        const struct operand *from = &operands[results];
        if ((instruction.id == ARM64_INS_LDR || instruction.id == ARM64_INS_LDP) && from->number != SP &&
            offset - added[from->number] - from->value < (uint64_t)results * operands[0].bytes)
            return true;
        bool adds = instruction.id == ARM64_INS_ADD && operands[2].type == ARM64_OP_IMM;
        for (int i = 0; i < results; i++)
            added[operands[i].number] = adds ? added[from->number] + operands[2].value : 0;
    }
    return false;
}

bool arch_stores_argument(const uint8_t *code, size_t size, uint32_t offset)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction.id == ARM64_INS_STR && instruction.operands[0].number == 1 &&
            instruction.operands[1].number == 0 && instruction.operands[1].value == offset)
            return true;
    return false;
}

uint64_t arch_taken_from_thread_pointer(const uint8_t *code, size_t size)
{
    struct decoder decoder = {code, size, 0};
    int pointer = NO_REGISTER;
    for (struct instruction instruction;
         decoder_next(&decoder, &instruction) && instruction.id != ARM64_INS_RET;) {
        const struct operand *operands = instruction.operands;
        if (instruction.id == ARM64_INS_MRS)
            pointer = operands[0].number;
        else if (instruction.id == ARM64_INS_SUB && operands[1].number == pointer &&
                 operands[2].type == ARM64_OP_IMM)
            return operands[2].value;
    }
    return 0;
}

bool arch_jumps_back(const uint8_t *code, size_t size, uint64_t address, uint64_t earliest)
{
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction_jump(&instruction) - earliest < address - earliest)
            return true;
    return false;
}

// No instruction does.
void arch_find_addends(const uint8_t *code, size_t size, uint64_t address, uint64_t *found, size_t room)
{
    (void)code, (void)size, (void)address;
    memset(found, 0, room * sizeof(*found));
}

void arch_find_jumps(const uint8_t *code, size_t size, uint64_t address,
                     void (*found)(uint64_t target, void *context), void *context)
{
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);)
        if (instruction_jump(&instruction))
            found(instruction_jump(&instruction), context);
}

bool arch_requests_trap(const uint8_t *code, size_t size)
{
    struct decoder decoder = {code, size, 0};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        const struct operand *operands = instruction.operands;
        uint32_t value = instruction.id == ARM64_INS_MOVN
                             ? ~operands[1].value
                             : operands[instruction.id == ARM64_INS_ORR ? 2 : 1].value;
        if ((instruction.id == ARM64_INS_MOVN || instruction.id == ARM64_INS_MOV ||
             instruction.id == ARM64_INS_ORR) &&
            operands[0].number == 1 && value >> 16 == 0xffff)
            return true;
    }
    return false;
}

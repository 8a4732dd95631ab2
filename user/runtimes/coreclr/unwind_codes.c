// Works out from a managed function's unwind codes how to get to its caller.
#include "runtimes/coreclr/unwind_codes.h"

#include "arch.h"

#define WORD_BYTES 8
#define FP_NUMBER 5
#define MAX_POPS 8

enum operation {
    PUSH,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FP,
    SAVE,
    SAVE_FAR,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR,
    SET_FP_FAR = 11,
};

struct unwind_info {
    uint8_t version, prologue_bytes, count, frame;
    struct code {
        uint8_t done_at; // in the prologue
        uint8_t operation : 4, argument : 4;
    } codes[UINT8_MAX + 2];
};

// From the rule's base, and then from the caller's stack pointer.
static void finish(struct unwind_rule *rule)
{
    rule->offset += WORD_BYTES;
    rule->return_address = (struct saved_register){REGISTER_ON_STACK, -WORD_BYTES};
    rule->fp.offset -= rule->offset;
}

// The codes describe only the prologue. A running thread can be among the pops that undo it.
static bool follow_epilogue(const struct memory *memory, uint64_t pc, struct unwind_rule *rule)
{
    *rule = (struct unwind_rule){.fp.place = REGISTER_UNCHANGED};
    for (int pops = 0; pops <= MAX_POPS; pops++) {
        struct stack_effect effect = arch_stack_effect(memory, pc);
        if (effect.returns || (pops && !effect.next)) {
            finish(rule);
            return true;
        }
        if (effect.sp_change != WORD_BYTES)
            break;
        if (effect.fp_slot != NO_SLOT)
            rule->fp = (struct saved_register){REGISTER_ON_STACK, rule->offset};
        rule->offset += WORD_BYTES;
        pc = effect.next;
    }
    return false;
}

// How many of the codes after it hold its operand; -1 for an unknown one.
static int operand_codes(const struct code *code)
{
    switch (code->operation) {
    case PUSH:
    case ALLOCATE_SMALL:
    case SET_FP:
        return 0;
    case ALLOCATE_LARGE:
        return code->argument ? 2 : 1;
    case SAVE:
    case SAVE_VECTOR:
        return 1;
    case SAVE_FAR:
    case SAVE_VECTOR_FAR:
    case SET_FP_FAR:
        return 2;
    default:
        return -1;
    }
}

static void undo(const struct unwind_info *info, const struct code *code, struct unwind_rule *rule)
{
    uint32_t number = 0;
    memcpy(&number, code + 1, operand_codes(code) * sizeof(*code));
    int64_t bytes = operand_codes(code) == 1 ? number * WORD_BYTES : number;
    enum operation operation = code->operation;
    if ((operation == PUSH || operation == SAVE || operation == SAVE_FAR) && code->argument == FP_NUMBER)
        rule->fp = (struct saved_register){REGISTER_ON_STACK, rule->offset + bytes};
    if (operation == PUSH)
        rule->offset += WORD_BYTES;
    else if (operation == ALLOCATE_SMALL)
        rule->offset += (code->argument + INT64_C(1)) * WORD_BYTES;
    else if (operation == ALLOCATE_LARGE)
        rule->offset += bytes;
    if (operation == SET_FP || operation == SET_FP_FAR) {
        rule->from_fp = true;
        rule->offset = INT64_C(-16) * (operation == SET_FP ? info->frame >> 4 : number);
    }
}

bool unwind_codes_find_rule(const struct memory *memory, const struct managed_code *code, uint64_t pc,
                            bool is_at_call, struct unwind_rule *rule)
{
    if (!is_at_call && follow_epilogue(memory, pc, rule))
        return true;
    struct unwind_info info = {0};
    if (!memory_read(memory, code->unwind_info, &info, offsetof(struct unwind_info, codes)) ||
        !memory_read(memory, code->unwind_info + offsetof(struct unwind_info, codes), info.codes,
                     info.count * sizeof(struct code)))
        return false;
    *rule = (struct unwind_rule){.fp.place = REGISTER_UNCHANGED};
    for (int i = 0; i < info.count; i += 1 + operand_codes(&info.codes[i])) {
        if (operand_codes(&info.codes[i]) < 0)
            return false;
        if (info.codes[i].done_at <= pc - code->start)
            undo(&info, &info.codes[i], rule);
    }
    finish(rule);
    return true;
}

// Reads from a logging method's code which field goes with which name. Between two calls it looks for a
// name's address, and for the loads and additions that make up the first floating-point argument.
#include "decoder.h"

#define MAX_FIELD_OFFSET 2048
#define XMM_REGISTERS 16

// What is known since the last call.
struct arguments {
    struct logged_field sums[XMM_REGISTERS]; // no terms if unknown
    uint64_t name;
    int names;
};

static struct logged_field *sum_in(struct arguments *arguments, const cs_x86_op *operand)
{
    unsigned number = operand->reg - X86_REG_XMM0;
    return operand->type == X86_OP_REG && number < XMM_REGISTERS ? &arguments->sums[number] : NULL;
}

static bool is_field(const cs_x86_op *operand)
{
    const x86_op_mem *place = &operand->mem;
    return operand->type == X86_OP_MEM && place->base != X86_REG_RSP && place->base != X86_REG_RBP &&
           place->base != X86_REG_RIP && !place->index && place->disp > 0 && place->disp < MAX_FIELD_OFFSET;
}

static void follow_sums(struct arguments *arguments, const struct instruction *instruction)
{
    const cs_x86_op *from = &instruction->from;
    struct logged_field *sum = sum_in(arguments, &instruction->to), *source = sum_in(arguments, from);
    if (!sum || instruction->id == X86_INS_COMISD || instruction->id == X86_INS_UCOMISD)
        return;
    if (instruction->id == X86_INS_MOVSD && is_field(from))
        *sum = (struct logged_field){.offsets = {from->mem.disp}, .terms = 1};
    else if (instruction->id == X86_INS_ADDSD && is_field(from) && sum->terms && sum->terms < ARCH_MAX_TERMS)
        sum->offsets[sum->terms++] = from->mem.disp;
    else if (instruction->id == X86_INS_MOVAPD && source)
        *sum = *source;
    else
        sum->terms = 0;
}

void arch_find_logged_fields(const uint8_t *code, size_t size, uint64_t address,
                             const struct logged_field_search *search)
{
    struct arguments arguments = {0};
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        const cs_x86_op *to = &instruction.to, *from = &instruction.from;
        follow_sums(&arguments, &instruction);
        if (instruction.id == X86_INS_LEA && operand_is_based_on(from, X86_REG_RIP) &&
            search->is_name(from->mem.disp, search->context)) {
            arguments.name = from->mem.disp;
            arguments.names++;
        } else if ((instruction.id == X86_INS_CALL || instruction.id == X86_INS_JMP) &&
                   to->type == X86_OP_IMM && search->is_function(to->imm, search->context)) {
            arguments.sums[0].name = arguments.name;
            if (arguments.names == 1 && arguments.sums[0].terms)
                search->found(&arguments.sums[0], search->context);
            arguments = (struct arguments){0};
        }
    }
}

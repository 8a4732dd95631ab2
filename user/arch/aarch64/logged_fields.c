// Reads from a logging method's code which field goes with which name. Between two calls it looks for a
// name's address, and for the loads and additions that make up the first floating-point argument.
#include "decoder.h"

#define MAX_FIELD_OFFSET 2048
#define MAX_JUMPS 64

// What is known since the last call.
struct arguments {
    struct logged_field sums[REGISTER_COUNT]; // no terms if unknown
    uint64_t name;
    int names;
};

// A value is often loaded to be tested, and logged at the end of the method.
struct jumps {
    struct jump {
        uint64_t target;
        struct logged_field first_argument;
    } items[MAX_JUMPS];
    size_t count;
};

static struct logged_field result_of(const struct arguments *arguments, const struct instruction *instruction,
                                     int position)
{
    const struct operand *operands = instruction->operands,
                         *place = &operands[instruction_results(instruction)];
    struct logged_field sum = arguments->sums[operands[1].number], more = arguments->sums[operands[2].number];
    int64_t offset = place->value + position * (int64_t)sizeof(double);
    if (operands[0].bytes != sizeof(double))
        return (struct logged_field){0};
    if ((instruction->id == ARM64_INS_LDR || instruction->id == ARM64_INS_LDP) && place->number < FP &&
        place->index == NO_REGISTER && offset > 0 && offset < MAX_FIELD_OFFSET)
        return (struct logged_field){.offsets = {offset}, .terms = 1};
    if (instruction->id == ARM64_INS_FMOV)
        return sum;
    if (instruction->id != ARM64_INS_FADD || !sum.terms || !more.terms ||
        sum.terms + more.terms > ARCH_MAX_TERMS)
        return (struct logged_field){0};
    for (int i = 0; i < more.terms; i++)
        sum.offsets[sum.terms++] = more.offsets[i];
    return sum;
}

static void follow_sums(struct arguments *arguments, const struct instruction *instruction)
{
    for (int i = 0; i < instruction_results(instruction); i++)
        if (instruction->operands[i].number >= D0 && instruction->operands[i].number != NO_REGISTER)
            arguments->sums[instruction->operands[i].number] = result_of(arguments, instruction, i);
}

static void start_run(struct arguments *arguments, const struct jumps *jumps, uint64_t address)
{
    *arguments = (struct arguments){0};
    list_for_each (jump, jumps)
        if (jump->target == address)
            arguments->sums[D0] = jump->first_argument;
}

void arch_find_logged_fields(const uint8_t *code, size_t size, uint64_t address,
                             const struct logged_field_search *search)
{
    struct arguments arguments = {0};
    struct constants constants = {0};
    struct jumps jumps = {0};
    struct decoder decoder = {code, size, address};
    for (struct instruction instruction; decoder_next(&decoder, &instruction);) {
        follow_sums(&arguments, &instruction);
        constants_follow(&constants, &instruction);
        uint64_t made = constants.of[instruction.operands[0].number], jump = instruction_jump(&instruction);
        if (instruction.id == ARM64_INS_ADD && made && search->is_name(made, search->context)) {
            arguments.name = made;
            arguments.names++;
        }
        if (jump > instruction.address && arguments.sums[D0].terms && jumps.count < MAX_JUMPS)
            jumps.items[jumps.count++] = (struct jump){jump, arguments.sums[D0]};
        bool leaves = instruction.id == ARM64_INS_BL || (jump && jump - address >= size);
        arguments.sums[D0].name = arguments.name;
        if (leaves && arguments.names == 1 && arguments.sums[D0].terms &&
            search->is_function(instruction.operands[0].value, search->context))
            search->found(&arguments.sums[D0], search->context);
        if (instruction_ends_run(&instruction))
            start_run(&arguments, &jumps, decoder.address);
        else if (instruction_calls(&instruction))
            arguments = (struct arguments){0};
    }
}

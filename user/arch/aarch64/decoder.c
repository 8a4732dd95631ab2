// The one user of Capstone's handle.
#include "decoder.h"

#include <pthread.h>

// Capstone 4 knows neither the hints that sign a return address nor those that mark a jump's target by name.
#define HINT_MASK 0xfffff01f
#define HINT 0xd503201f

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static csh handle;
static cs_insn *decoded;

static void open_capstone(void)
{
    if (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle) == CS_ERR_OK &&
        cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
        decoded = cs_malloc(handle);
    must(decoded);
}

static int number_of(arm64_reg name, int *bytes)
{
    static const struct {
        arm64_reg first;
        int count, number, bytes;
    } banks[] = {
        {ARM64_REG_X0, FP, 0, 8},    {ARM64_REG_X29, 1, FP, 8},   {ARM64_REG_X30, 1, LR, 8},
        {ARM64_REG_SP, 1, SP, 8},    {ARM64_REG_XZR, 1, ZERO, 8}, {ARM64_REG_W0, SP, 0, 4},
        {ARM64_REG_WZR, 1, ZERO, 4}, {ARM64_REG_S0, 32, D0, 4},   {ARM64_REG_D0, 32, D0, 8},
        {ARM64_REG_Q0, 32, D0, 16},  {ARM64_REG_V0, 32, D0, 16},
    };
    for (size_t i = 0; i < COUNT_OF(banks); i++) {
        if (name >= banks[i].first && name < banks[i].first + banks[i].count) {
            *bytes = banks[i].bytes;
            return banks[i].number + (int)(name - banks[i].first);
        }
    }
    return NO_REGISTER;
}

static struct operand decoded_operand(int index)
{
    struct operand operand = {.number = NO_REGISTER, .index = NO_REGISTER};
    if (index >= decoded->detail->arm64.op_count)
        return operand;
    const cs_arm64_op *from = &decoded->detail->arm64.operands[index];
    operand.type = from->type;
    operand.extender = from->ext;
    operand.shift = from->shift.value % 64;
    if (from->type == ARM64_OP_REG) {
        operand.number = number_of(from->reg, &operand.bytes);
    } else if (from->type == ARM64_OP_MEM) {
        operand.number = number_of(from->mem.base, &operand.bytes);
        operand.index = number_of(from->mem.index, &operand.bytes);
        operand.value = from->mem.disp;
    } else if (from->type == ARM64_OP_IMM) {
        operand.value = (int64_t)((uint64_t)from->imm << operand.shift);
    }
    return operand;
}

bool decoder_next(struct decoder *decoder, struct instruction *instruction)
{
    uint32_t word;
    if (decoder->size < sizeof(word))
        return false;
    memcpy(&word, decoder->code, sizeof(word));
    *instruction = (struct instruction){.address = decoder->address};
    struct decoder one = {decoder->code, sizeof(word), decoder->address};
    *decoder = (struct decoder){decoder->code + sizeof(word), decoder->size - sizeof(word),
                                decoder->address + sizeof(word)};
    if ((word & HINT_MASK) == HINT) {
        instruction->id = ARM64_INS_NOP;
        return true;
    }
    pthread_mutex_lock(&lock);
    if (!decoded)
        open_capstone();
    if (cs_disasm_iter(handle, &one.code, &one.size, &one.address, decoded)) {
        instruction->id = decoded->id;
        instruction->condition = decoded->detail->arm64.cc;
        instruction->writes_back = decoded->detail->arm64.writeback;
        for (int i = 0; i < MAX_OPERANDS; i++)
            instruction->operands[i] = decoded_operand(i);
    }
    pthread_mutex_unlock(&lock);
    return true;
}

uint64_t instruction_jump(const struct instruction *instruction)
{
    switch (instruction->id) {
    case ARM64_INS_B:
        return instruction->operands[0].value;
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
        return instruction->operands[1].value;
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
        return instruction->operands[2].value;
    default:
        return 0;
    }
}

bool instruction_ends_run(const struct instruction *instruction)
{
    arm64_insn id = instruction->id;
    return id == ARM64_INS_RET || id == ARM64_INS_BR || id == ARM64_INS_BRK ||
           (id == ARM64_INS_B && instruction->condition == ARM64_CC_INVALID);
}

int instruction_results(const struct instruction *instruction)
{
    static const arm64_insn only_read[] = {ARM64_INS_STR,  ARM64_INS_STRB, ARM64_INS_STRH, ARM64_INS_STUR,
                                           ARM64_INS_STP,  ARM64_INS_STLR, ARM64_INS_CMP,  ARM64_INS_CMN,
                                           ARM64_INS_CCMP, ARM64_INS_TST,  ARM64_INS_FCMP, ARM64_INS_FCMPE,
                                           ARM64_INS_BR,   ARM64_INS_BLR,  ARM64_INS_RET};
    for (size_t i = 0; i < COUNT_OF(only_read); i++)
        if (instruction->id == only_read[i])
            return 0;
    if (instruction->operands[0].type != ARM64_OP_REG || instruction_jump(instruction))
        return 0;
    return instruction->id == ARM64_INS_LDP ? 2 : 1;
}

void constants_follow(struct constants *constants, const struct instruction *instruction)
{
    const struct operand *operands = instruction->operands;
    uint64_t value = 0, source = constants->of[operands[1].number];
    if (instruction->id == ARM64_INS_ADRP)
        value = operands[1].value;
    else if (instruction->id == ARM64_INS_ADD && operands[2].type == ARM64_OP_IMM && source)
        value = source + operands[2].value;
    else if (instruction->id == ARM64_INS_MOV && operands[1].type == ARM64_OP_REG)
        value = source;
    int results = instruction_results(instruction);
    // What follows an epilogue is reached from before it, with the registers that it restored as they were.
    bool restores = operands[results].type == ARM64_OP_MEM && operands[results].number == SP;
    for (int i = 0; i < results; i++)
        if (operands[i].number < SP && !(restores && operands[i].number >= FIRST_CALLEE_SAVED))
            constants->of[operands[i].number] = value;
    if (instruction_calls(instruction))
        memset(constants->of, 0, FIRST_CALLEE_SAVED * sizeof(*constants->of));
}

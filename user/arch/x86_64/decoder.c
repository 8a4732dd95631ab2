// The one user of Capstone's handle.
#include "decoder.h"

#include <pthread.h>

// Handles of their own would not keep threads apart: Capstone 4 sorts a global table on first use.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static csh handle;
static cs_insn *decoded;

static void open_capstone(void)
{
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK &&
        cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
        decoded = cs_malloc(handle);
    must(decoded);
}

static x86_reg whole_register(x86_reg name)
{
    static const x86_reg wholes[X86_REG_ENDING] = {
        [X86_REG_EAX] = X86_REG_RAX, [X86_REG_EBX] = X86_REG_RBX, [X86_REG_ECX] = X86_REG_RCX,
        [X86_REG_EDX] = X86_REG_RDX, [X86_REG_ESI] = X86_REG_RSI, [X86_REG_EDI] = X86_REG_RDI,
        [X86_REG_EBP] = X86_REG_RBP, [X86_REG_ESP] = X86_REG_RSP,
    };
    if (name >= X86_REG_R8D && name <= X86_REG_R15D)
        return X86_REG_R8 + (name - X86_REG_R8D);
    return name < X86_REG_ENDING && wholes[name] ? wholes[name] : name;
}

static cs_x86_op decoded_operand(int index)
{
    const cs_x86 *detail = &decoded->detail->x86;
    cs_x86_op operand = index < detail->op_count ? detail->operands[index] : (cs_x86_op){0};
    if (operand.type == X86_OP_REG)
        operand.reg = whole_register(operand.reg);
    if (operand_is_based_on(&operand, X86_REG_RIP))
        operand.mem.disp = (int64_t)(decoded->address + decoded->size + operand.mem.disp);
    return operand;
}

bool decoder_next(struct decoder *decoder, struct instruction *instruction)
{
    if (!decoder->size)
        return false;
    *instruction = (struct instruction){.address = decoder->address};
    pthread_mutex_lock(&lock);
    if (!decoded)
        open_capstone();
    if (cs_disasm_iter(handle, &decoder->code, &decoder->size, &decoder->address, decoded)) {
        instruction->id = decoded->id;
        instruction->is_jump = cs_insn_group(handle, decoded, CS_GRP_JUMP);
        instruction->to = decoded_operand(0);
        instruction->from = decoded_operand(1);
    } else { // decoding falls back into step within a few instructions
        *decoder = (struct decoder){decoder->code + 1, decoder->size - 1, decoder->address + 1};
    }
    pthread_mutex_unlock(&lock);
    instruction->next = decoder->address;
    return true;
}

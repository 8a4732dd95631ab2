// Unwinds code that has no tables, by following it to a return and noting what it takes off the stack.
#include "symbols/epilogue.h"

#include "arch.h"

#define MAX_INSTRUCTIONS 512
#define MAX_FRAME_BYTES (64 << 10)
#define STACK_ALIGNMENT 16

// One way through a function. The numbers are offsets from the stack pointer at its start, or NO_SLOT.
struct path {
    uint64_t pc;
    int64_t sp;
    int64_t sp_at_call; // the latest
    int64_t return_slot;
    int64_t fp_slot;
};

struct search {
    struct path paths[MAX_INSTRUCTIONS];
    size_t count;
};

static void visit(struct search *search, struct path path, uint64_t pc)
{
    path.pc = pc;
    for (size_t i = 0; i < search->count; i++)
        if (search->paths[i].pc == pc)
            return;
    if (pc && search->count < MAX_INSTRUCTIONS && llabs(path.sp) < MAX_FRAME_BYTES)
        search->paths[search->count++] = path;
}

// What is restored from below the stack pointer has not been saved yet.
static void note_restored(int64_t *slot, int64_t sp, int64_t offset)
{
    if (*slot == NO_SLOT && offset != NO_SLOT && sp + offset >= 0)
        *slot = sp + offset;
}

static struct saved_register saved_at(int64_t slot, int64_t caller_sp)
{
    return slot == NO_SLOT ? (struct saved_register){REGISTER_UNCHANGED, 0}
                           : (struct saved_register){REGISTER_ON_STACK, slot - caller_sp};
}

// After a call that never returns comes another function, whose return would undo nothing of this one.
static bool is_own_return(const struct path *path)
{
    int64_t frame_bytes = path->sp - path->sp_at_call;
    return path->sp >= 0 &&
           (path->sp_at_call == NO_SLOT ||
            (frame_bytes > 0 && frame_bytes % STACK_ALIGNMENT == 0 && path->return_slot != NO_SLOT));
}

bool epilogue_find_rule(const struct memory *file, uint64_t pc, bool is_at_call, struct unwind_rule *rule)
{
    AUTO_FREE struct search *search = must(malloc(sizeof(*search)));
    search->count = 0;
    visit(search, (struct path){0, 0, is_at_call ? 0 : NO_SLOT, NO_SLOT, NO_SLOT}, pc);
    for (size_t i = 0; i < search->count; i++) {
        struct path path = search->paths[i];
        struct stack_effect effect = arch_stack_effect(file, path.pc);
        note_restored(&path.return_slot, path.sp, effect.return_slot);
        note_restored(&path.fp_slot, path.sp, effect.fp_slot);
        path.sp += effect.sp_change;
        path.sp_at_call = effect.calls ? path.sp : path.sp_at_call;
        if (effect.returns && is_own_return(&path)) {
            *rule = (struct unwind_rule){.offset = path.sp,
                                         .return_address = saved_at(path.return_slot, path.sp),
                                         .fp = saved_at(path.fp_slot, path.sp)};
            return true;
        }
        visit(search, path, effect.next);
        visit(search, path, effect.jump);
    }
    return false;
}

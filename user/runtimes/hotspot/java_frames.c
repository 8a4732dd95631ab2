// Walks a copy of a Java thread's stack. Each step is checked against the JVM's tables, and the first that
// fails ends the walk.
#include "runtimes/hotspot/java_frames.h"

#include "arch.h"
#include "frame_layout.h"
#include "runtimes/hotspot/code_cache.h"

#define MAX_STUB_FRAME_BYTES 1024
#define FIRST_VIRTUAL_FRAME "jdk.internal.vm.Continuation.enter"
#define MAX_STEPS (4 * MAX_FRAMES)

struct walker {
    struct objects jvm;
    const struct memory *stack_copy;
    struct frame_registers at;
    uint64_t mark_address;
    uint64_t stubs;  // the head of the JVM's list of them
    bool at_call;    // as opposed to being interrupted anywhere
    bool has_callee; // so its frame is whole, though the compiler notes nothing at a call that cannot stop
    bool is_frozen;  // in the heap, where an interpreted frame's pointers are counts of words from itself
    struct stack *stack;
    struct arena *arena;
};

static bool add_frame(struct walker *walker, struct frame frame)
{
    frame.pc = walker->at.pc;
    frame.mark_address = walker->mark_address;
    if (!frame.name || walker->stack->frames.count >= MAX_FRAMES)
        return false;
    *list_append(walker->arena, &walker->stack->frames) = frame;
    // What follows on a carrier is its own.
    bool is_first = text_equals(frame.name, FIRST_VIRTUAL_FRAME);
    walker->stack->is_virtual |= is_first;
    walker->stack->complete |= is_first;
    return !is_first;
}

static bool add_method(struct walker *walker, struct method_place place, bool is_compiled)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct objects *jvm = &walker->jvm;
    uint64_t fixed_part = memory_u64(jvm->memory, place.method + jvm->layout->method_const);
    uint64_t pool = memory_u64(jvm->memory, fixed_part + jvm->layout->const_method_pool);
    uint64_t holder = memory_u64(jvm->memory, pool + jvm->layout->pool_holder);
    // A class and its pool point to each other, as stray words do not. After a redefinition the class has a
    // new one.
    uint64_t current_pool = memory_u64(jvm->memory, holder + jvm->layout->class_constants);
    if (!holder || memory_u64(jvm->memory, current_pool + jvm->layout->pool_holder) != holder)
        return false;
    const char *class = objects_class_name(jvm, holder, &scratch);
    const char *name = objects_pool_text(
        jvm, pool, memory_u16(jvm->memory, fixed_part + jvm->layout->const_method_name), &scratch);
    return class && name &&
           add_frame(walker, (struct frame){.name = arena_printf(walker->arena, "%s.%s", class, name),
                                            .line = bytecodes_line(jvm, place.method, place.index),
                                            .is_compiled = is_compiled,
                                            .method = place.method,
                                            .position = place.index});
}

static bool move_to(struct walker *walker, struct frame_registers caller)
{
    bool outwards = caller.pc && caller.sp > walker->at.sp;
    walker->at = caller;
    walker->at.pc &= ARCH_ADDRESS_MASK;
    walker->at_call = true;
    walker->mark_address = 0;
    return outwards;
}

static bool return_to(struct walker *walker, uint64_t pc_slot, uint64_t sp, uint64_t fp_slot)
{
    uint64_t pc = memory_u64(walker->stack_copy, pc_slot), fp = memory_u64(walker->stack_copy, fp_slot);
    if (walker->is_frozen)
        fp = fp_slot + fp * sizeof(uint64_t);
    bool outwards = move_to(walker, (struct frame_registers){pc, sp, fp, 0});
    walker->mark_address = pc_slot;
    return outwards;
}

static bool move_to_anchor(struct walker *walker, const struct frame_anchor *anchor)
{
    uint64_t pc =
        anchor->pc ? anchor->pc : memory_u64(walker->stack_copy, anchor->sp + ARCH_COMPILED_RETURN_ADDRESS);
    return move_to(walker, (struct frame_registers){pc, anchor->sp, anchor->fp, 0});
}

// The interpreter saves its place before a call, in a slot that JDK 9 moved. The other slot then has nothing
// that points at bytecodes.
static struct method_place interpreted_place(const struct walker *walker)
{
    static const int slots[] = {ARCH_JAVA_BYTECODE, ARCH_JAVA_8_BYTECODE};
    uint64_t fp = walker->at.fp;
    struct method_place place = {memory_u64(walker->stack_copy, fp + ARCH_JAVA_METHOD), INDEX_UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(slots) && walker->at_call && place.index == INDEX_UNKNOWN; i++)
        place.index =
            bytecodes_index_of(&walker->jvm, place.method, memory_u64(walker->stack_copy, fp + slots[i]));
    return place;
}

static bool step_interpreted(struct walker *walker)
{
    uint64_t fp = walker->at.fp, sp = memory_u64(walker->stack_copy, fp + ARCH_JAVA_CALLER_SP);
    if (walker->is_frozen)
        sp = fp + sp * sizeof(uint64_t);
    walker->mark_address = fp + ARCH_JAVA_METHOD; // all of these return to the interpreter
    return add_method(walker, interpreted_place(walker), false) &&
           return_to(walker, fp + ARCH_JAVA_RETURN_ADDRESS, sp, fp + ARCH_JAVA_SAVED_FP);
}

// The JVM called Java here. It noted where the thread had last left Java, if it had ever been there.
static bool step_entry(struct walker *walker)
{
    uint64_t wrapper = memory_u64(walker->stack_copy, walker->at.fp + ARCH_JAVA_CALL_WRAPPER);
    struct frame_anchor anchor;
    if (!memory_read(walker->stack_copy, wrapper + walker->jvm.layout->call_wrapper_anchor, &anchor,
                     sizeof(anchor)))
        return false;
    walker->stack->complete = !anchor.sp;
    return anchor.sp && move_to_anchor(walker, &anchor);
}

static bool find_methods(const struct walker *walker, const struct blob *blob, struct method_chain *chain)
{
    const struct objects *jvm = &walker->jvm;
    if (blob->is_native_wrapper) {
        *chain = (struct method_chain){{{blob->method, INDEX_UNKNOWN}}, 1};
        return true;
    }
    if (code_methods_at_call(jvm, blob, walker->at.pc, chain))
        return true;
    if (!walker->at_call) {
        code_methods_around(jvm, blob, walker->at.pc, chain);
        return true;
    }
    // A deoptimised frame returns to a handler, and keeps its real return address in a slot of its own.
    uint64_t slot = walker->at.sp + memory_u32(jvm->memory, blob->address + jvm->layout->nmethod_original_pc);
    return code_methods_at_call(jvm, blob, memory_u64(walker->stack_copy, slot), chain);
}

// Stubs such as those that copy arrays have no fixed frame, but they keep a frame pointer.
static bool step_stub(struct walker *walker, const struct blob *blob)
{
    const char *name = code_stub_name(&walker->jvm, walker->stubs, blob, walker->at.pc, walker->arena);
    uint64_t fp = walker->at.fp;
    if (!add_frame(walker, (struct frame){.name = name ? name : blob->name, .is_stub = true}) || !name ||
        fp - walker->at.sp > MAX_STUB_FRAME_BYTES)
        return false;
    walker->at = (struct frame_registers){
        memory_u64(walker->stack_copy, fp + ARCH_JAVA_RETURN_ADDRESS) & ARCH_ADDRESS_MASK,
        fp - ARCH_COMPILED_SAVED_FP, memory_u64(walker->stack_copy, fp + ARCH_JAVA_SAVED_FP), 0};
    walker->at_call = false;
    walker->has_callee = true;
    return true;
}

static bool step_compiled(struct walker *walker)
{
    struct blob blob;
    struct method_chain chain = {.count = 0};
    if (!code_find_blob(&walker->jvm, walker->at.pc, &blob, walker->arena) ||
        (blob.method && !find_methods(walker, &blob, &chain)))
        return false;
    for (size_t i = 0; i < chain.count; i++)
        if (!add_method(walker, chain.places[i], !blob.is_native_wrapper))
            return false;
    if (!blob.frame_bytes ||
        (!walker->at_call && !walker->has_callee && !code_has_frame(&walker->jvm, &blob, walker->at.pc)))
        return !blob.method && step_stub(walker, &blob);
    uint64_t sp = walker->at.sp + blob.frame_bytes;
    return return_to(walker, sp + ARCH_COMPILED_RETURN_ADDRESS, sp, sp + ARCH_COMPILED_SAVED_FP);
}

static bool step(struct walker *walker)
{
    if (walker->at.pc == memory_u64(walker->jvm.memory, walker->jvm.layout->call_stub_return))
        return step_entry(walker);
    return code_is_interpreter(&walker->jvm, walker->at.pc) ? step_interpreted(walker)
                                                            : step_compiled(walker);
}

bool java_frames_walk(struct target *target, const struct capture *capture, const struct memory *stack_copy,
                      struct frame_registers *native_end, struct stack *stack, struct arena *arena)
{
    // After native frames that were cut short, Java frames would hide the gap.
    if (stack->frames.count ? !native_end : !native_end && !capture->anchor.sp)
        return false;
    const struct jvm *jvm = target->runtime_state;
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(jvm->memory);
    struct walker walker = {.jvm = jvm->objects, .stack_copy = stack_copy, .stack = stack, .arena = arena};
    walker.jvm.memory = &cache->memory;
    walker.stubs = jvm_address(jvm, SYM_STUBS);
    walker.has_callee = stack->frames.count;
    if (capture->anchor.sp)
        move_to_anchor(&walker, &capture->anchor);
    else
        walker.at = *native_end;
    for (int steps = 0; steps < MAX_STEPS && step(&walker); steps++)
        continue;
    return false;
}

void java_frames_walk_frozen(const struct jvm *jvm, const struct memory *copy, uint64_t sp,
                             struct stack *stack, struct arena *arena)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(jvm->memory);
    struct walker walker = {
        .jvm = jvm->objects, .stack_copy = copy, .is_frozen = true, .stack = stack, .arena = arena};
    walker.jvm.memory = &cache->memory;
    return_to(&walker, sp + ARCH_COMPILED_RETURN_ADDRESS, sp, sp + ARCH_COMPILED_SAVED_FP);
    for (int steps = 0; steps < MAX_STEPS && step(&walker); steps++)
        continue;
}

bool java_frames_is_in_loop(struct target *target, const struct frame *frame)
{
    const struct jvm *jvm = target->runtime_state;
    return bytecodes_is_in_loop(&jvm->objects, frame->method, frame->position);
}

text_list java_frames_callees(struct target *target, const struct frame *frame, struct arena *arena)
{
    const struct jvm *jvm = target->runtime_state;
    return bytecodes_callees(&jvm->objects, frame->method, arena);
}

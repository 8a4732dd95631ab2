// The stacks of goroutines.
#include "runtimes/go/stacks.h"

#include "arch.h"

#define OUTERMOST "runtime.goexit"
// Where there is a link register, a signal handler saves it in so much stack before it makes up a call.
#define SAVED_LINK_BYTES 16

// NULL outside Go code. It lasts until the next call.
static const char *name_at(struct target *target, uint64_t pc)
{
    struct go_program *program = go_program_of(target);
    struct go_cached_name *cached = &program->names[(pc ^ pc >> 8) % GO_CACHED_NAMES];
    if (cached->pc != pc) {
        AUTO_ARENA struct arena arena = {0};
        const char *name = go_function_table_name(&program->landmarks.functions, &target->library.memory,
                                                  pc - target->bias, &arena);
        free(cached->name);
        *cached = (struct go_cached_name){pc, name ? must(strdup(name)) : NULL};
    }
    return cached->name;
}

void go_stacks_forget_names(struct go_program *program)
{
    for (size_t i = 0; i < GO_CACHED_NAMES; i++)
        free(program->names[i].name);
}

static bool is_runtimes(const char *name)
{
    return name_matches(name, PATTERNS("runtime[./]*", "internal/*"));
}

bool go_stacks_is_in_runtime(struct target *target, uint64_t pc)
{
    return is_runtimes(name_at(target, pc));
}

// What every goroutine starts in, and what the compiler makes of a `go` statement.
static bool is_scaffolding(const char *name)
{
    return text_equals(name, OUTERMOST) || text_equals(name, "runtime.main") || strstr(name, ".gowrap");
}

struct thread *go_stacks_describe_callers(struct target *target, const struct go_callers_event *callers,
                                          struct arena *arena)
{
    static const char *const on_the_way[] = {"runtime.stopTheWorld*", "runtime.systemstack*",
                                             "runtime.gcStart*", NULL};
    struct thread *thread = arena_allocate(arena, sizeof(*thread));
    bool is_whole = false;
    for (size_t i = 0; i < MIN(callers->count, GO_MAX_CALLERS) && !is_whole; i++) {
        const char *name = name_at(target, callers->return_addresses[i] - 1);
        if (!name)
            break;
        is_whole = text_equals(name, OUTERMOST);
        if (!is_scaffolding(name) && (thread->stack.count || !name_matches(name, on_the_way)))
            *list_append(arena, &thread->stack) = arena_text(arena, name);
    }
    if (!thread->stack.count)
        return NULL;
    thread->name = is_whole ? thread->stack.items[thread->stack.count - 1] : "goroutine";
    thread->stack_truncated = known(!is_whole);
    return thread;
}

static bool owns_code(struct target *target, uint64_t pc)
{
    return go_function_table_covers(&go_program_of(target)->landmarks.functions, &target->library.memory,
                                    pc - target->bias);
}

// Moves to the caller, by the size of the frame. A frame pointer would miss the caller of a function that has
// no frame, and on arm64 it points below the copy of the stack.
static bool step_out(struct target *target, const struct memory *stack_copy, const char *name,
                     struct frame_registers *at)
{
    optional size = go_function_table_frame_bytes(&go_program_of(target)->landmarks.functions,
                                                  &target->library.memory, at->pc - target->bias);
    uint64_t return_address = ARCH_RETURN_ADDRESS_BYTES ? memory_u64(stack_copy, at->sp + size.value)
                              : size.value              ? memory_u64(stack_copy, at->sp)
                                                        : at->lr;
    // Such a call returns to the instruction that was interrupted, and not to one after a call.
    bool is_made_up = name_matches(name, PATTERNS("runtime.asyncPreempt", "runtime.sigpanic"));
    *at = (struct frame_registers){.pc = return_address - !is_made_up,
                                   .sp = at->sp + size.value + ARCH_RETURN_ADDRESS_BYTES};
    if (is_made_up && !ARCH_RETURN_ADDRESS_BYTES) {
        at->lr = memory_u64(stack_copy, at->sp);
        at->sp += SAVED_LINK_BYTES;
    }
    return size.known && return_address;
}

// Go code has no unwind table, so native unwinding has made nothing of it.
static bool walk(struct target *target, const struct capture *capture, const struct memory *stack_copy,
                 struct frame_registers *native_end, struct stack *stack, struct arena *arena)
{
    (void)native_end;
    struct frame_registers at = {
        .pc = capture->registers.pc, .sp = capture->registers.sp, .lr = capture->registers.lr};
    if (!name_at(target, at.pc))
        return false;
    *stack = (struct stack){0};
    for (int depth = 0; depth < MAX_FRAMES; depth++) {
        const char *name = name_at(target, at.pc);
        if (!name)
            break;
        stack->complete = text_equals(name, OUTERMOST);
        if (!is_scaffolding(name))
            *list_append(arena, &stack->frames) =
                (struct frame){.name = arena_text(arena, name), .is_compiled = true, .pc = at.pc};
        if (!step_out(target, stack_copy, name, &at))
            break;
    }
    return false;
}

static struct lateness explain_lateness(struct target *target, const struct stack *stack, struct arena *arena)
{
    (void)target;
    const char *innermost = stack_innermost_method(stack);
    list_for_each (frame, &stack->frames) {
        if (!frame_is_method(frame) || is_runtimes(frame->name))
            continue;
        if (frame->name == innermost)
            return (struct lateness){.method = frame->name,
                                     .cure = "if GODEBUG has asyncpreemptoff=1, remove that; if the function "
                                             "is in assembly, give it less work at a time"};
        bool is_bulk = name_matches(innermost, PATTERNS("runtime.mem*", "runtime.bulkBarrier*"));
        return (struct lateness){frame->name, arena_printf(arena, "it was in %s", innermost),
                                 is_bulk ? "copy or clear less memory at a time" : NULL};
    }
    return (struct lateness){.method = innermost};
}

const struct runtime_stacks go_stacks = {
    .owns_code = owns_code,
    .walk = walk,
    .explain_lateness = explain_lateness,
};

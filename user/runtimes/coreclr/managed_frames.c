// Walks the managed frames in a copy of a .NET thread's stack.
#include "runtimes/coreclr/managed_frames.h"

#include "arch.h"
#include "model/labels.h"
#include "runtimes/coreclr/frame_meanings.h"
#include "runtimes/coreclr/types.h"
#include "runtimes/coreclr/unwind_codes.h"

#define CACHED_FRAMES 512
#define MAX_STEPS (2 * MAX_FRAMES)
#define LONGEST_DECODED_BYTES 16384
#define UNKNOWN_METHOD "[unknown method]"

// What is at one address.
struct place {
    uint64_t pc;
    const char *name;
    uint64_t method;
    bool is_generated, is_handler, has_rule;
    struct unwind_rule rule;
};

// Return addresses in code that is never freed.
struct frame_cache {
    struct place places[CACHED_FRAMES];
};

void frame_cache_free(struct frame_cache *cache)
{
    for (size_t i = 0; cache && i < CACHED_FRAMES; i++)
        free((char *)cache->places[i].name);
    free(cache);
}

static struct place *cached_place(struct clr *clr, uint64_t pc)
{
    if (!clr->frames)
        clr->frames = allocate_zeroed(sizeof(*clr->frames));
    return &clr->frames->places[site_path(0, pc) % CACHED_FRAMES];
}

// A return address can be just past the end of its function.
static bool find_place(struct clr *clr, const struct memory *memory, uint64_t pc, bool is_at_call,
                       struct place *place, struct arena *arena)
{
    struct place *cached = cached_place(clr, pc);
    if (is_at_call && pc && cached->pc == pc) {
        *place = *cached;
        place->name = arena_text(arena, cached->name);
        return true;
    }
    struct managed_code code;
    if (!code_map_find(clr, memory, pc - is_at_call, &code))
        return false;
    struct method_name name = types_method_name(clr, memory, code.method, arena);
    *place = (struct place){pc, name.text ? name.text : UNKNOWN_METHOD, code.method,
                            name.is_generated || !name.text, .is_handler = code.is_handler};
    place->has_rule = unwind_codes_find_rule(memory, &code, pc, is_at_call, &place->rule);
    if (is_at_call && !place->is_generated && !code.may_be_unloaded) {
        free((char *)cached->name);
        *cached = *place;
        cached->name = must(strdup(place->name));
    }
    return true;
}

static bool owns_code(struct target *target, uint64_t pc)
{
    struct clr *clr = target->runtime_state;
    return cached_place(clr, pc + 1)->pc == pc + 1 || code_map_has(clr, clr->memory, pc);
}

// The runtime ships without names, so between managed frames its own say nothing. Nor do the C library's
// there, or any in a wait that the runtime carries out.
static void drop_native_frames(const struct target *target, const struct capture *capture,
                               struct stack *stack)
{
    size_t first = stack->frames.count;
    while (first && stack->frames.items[first - 1].is_native)
        first--;
    if (!first && !capture->in_runtime_wait)
        return;
    size_t kept = first;
    for (const struct frame *frame = stack->frames.items + first;
         first && frame < stack->frames.items + stack->frames.count; frame++)
        if (!frame->in_c_library && !clr_is_in_runtime(target, frame->pc))
            stack->frames.items[kept++] = *frame;
    stack->frames.count = kept;
}

// A handler runs above the frames that threw. It shares its method's frame pointer, and stands for that.
static bool ends_handler(struct stack *stack, const struct frame *frame,
                         const struct frame_registers *registers)
{
    list_for_each (handler, &stack->frames) {
        if (!handler->is_native && handler->method == frame->method &&
            handler->position == (int32_t)(registers->fp | 1)) {
            handler->position = frame->position;
            stack->frames.count = handler + 1 - stack->frames.items;
            return true;
        }
    }
    return false;
}

static void add_frame(struct stack *stack, const struct place *place, const struct frame_registers *registers,
                      uint64_t mark_address, struct arena *arena)
{
    struct frame frame = {.name = place->name,
                          .is_stub = place->is_generated,
                          .is_compiled = true,
                          .pc = place->pc,
                          .mark_address = mark_address,
                          .method = place->method,
                          .position = place->is_handler ? (int32_t)(registers->fp | 1) : 0};
    bool is_glue = place->is_generated && text_starts_with(place->name, "IL_STUB_");
    if (!is_glue && !ends_handler(stack, &frame, registers))
        *list_append(arena, &stack->frames) = frame;
}

// The method that waits may have been inlined into its caller.
static void add_wait(struct clr *clr, const struct capture *capture, const char *innermost,
                     struct stack *stack, struct arena *arena)
{
    bool is_in_monitor = text_starts_with(innermost, "System.Threading.Monitor.");
    clr->misses_monitors |= is_in_monitor && capture->in_runtime_wait == CORECLR_WAIT_OTHER;
    if (capture->in_runtime_wait == CORECLR_WAIT_FOR_PULSE && !is_in_monitor)
        *list_append(arena, &stack->frames) = (struct frame){.name = "System.Threading.Monitor.Wait"};
    else if (capture->in_runtime_wait == CORECLR_WAIT_OTHER &&
             !text_starts_with(innermost, "System.Threading."))
        *list_append(arena, &stack->frames) = (struct frame){.name = FRAME_SLEEP_OR_JOIN, .is_stub = true};
}

static bool walk(struct target *target, const struct capture *capture, const struct memory *stack_copy,
                 struct frame_registers *native_end, struct stack *stack, struct arena *arena)
{
    struct clr *clr = target->runtime_state;
    bool is_at_call = stack->frames.count;
    if (!native_end) {
        // What started the thread says nothing either.
        while (stack_has_method(stack) && stack->frames.items[stack->frames.count - 1].is_native)
            stack->frames.count--;
        return false;
    }
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(clr->memory);
    uint64_t mark_address = is_at_call ? native_end->sp - ARCH_RETURN_ADDRESS_BYTES : 0;
    struct place place;
    for (int steps = 0; steps < MAX_STEPS && stack->frames.count < MAX_FRAMES - 1;
         steps++, is_at_call = true) {
        if (!find_place(clr, &cache->memory, native_end->pc, is_at_call, &place, arena))
            return steps;
        if (!steps)
            drop_native_frames(target, capture, stack);
        if (!stack->frames.count && !text_starts_with(place.name, "IL_STUB_"))
            add_wait(clr, capture, place.name, stack, arena);
        add_frame(stack, &place, native_end, mark_address, arena);
        if (!place.has_rule || !frame_step(&place.rule, stack_copy, native_end, &mark_address))
            break;
    }
    return false;
}

static bool is_in_loop(struct target *target, const struct frame *frame)
{
    const struct clr *clr = target->runtime_state;
    struct managed_code code;
    if (!frame->pc || !code_map_find(clr, clr->memory, frame->pc - 1, &code))
        return false;
    size_t size = MIN(code.end - frame->pc, LONGEST_DECODED_BYTES);
    AUTO_FREE uint8_t *rest = must(malloc(size + 1));
    return arch_jumps_back(rest, clr->memory->read(clr->memory, frame->pc, rest, size), frame->pc,
                           code.start);
}

static text_list callees(struct target *target, const struct frame *frame, struct arena *arena)
{
    return types_callees(target->runtime_state, frame->method, arena);
}

// The runtime stops a thread with a signal, but only at some places in managed code, and never in native
// code.
static struct lateness explain_lateness(struct target *target, const struct stack *stack, struct arena *arena)
{
    struct lateness lateness = {.method = stack_innermost_method(stack)};
    const struct frame *innermost = stack->frames.items;
    if (!stack_has_method(stack))
        return lateness;
    if (!innermost->is_native) {
        lateness.cure = "break up the long loop, or move its body into a method that is not inlined";
        return lateness;
    }
    list_for_each (frame, &stack->frames)
        if (frame->is_native && clr_is_in_runtime(target, frame->pc))
            return (struct lateness){lateness.method, "it was inside the runtime", NULL};
    lateness.doing =
        arena_printf(arena, "it was in native code (%s) that the runtime cannot interrupt", innermost->name);
    lateness.cure =
        "if that call has [SuppressGCTransition], remove it, or else do the work in smaller pieces";
    return lateness;
}

const struct runtime_stacks coreclr_stacks = {
    .owns_code = owns_code,
    .walk = walk,
    .is_in_loop = is_in_loop,
    .callees = callees,
    .mark_logging = frame_meanings_mark_logging,
    .explain_lateness = explain_lateness,
};

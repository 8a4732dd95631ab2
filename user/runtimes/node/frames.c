// Walks a JavaScript stack by its frame pointers, and says what its frames mean.
#include "runtimes/node/frames.h"

#include "model/scripts.h"

#define WORD_BYTES 8
#define MAX_STEPS 256
#define MAX_DEPTH 16384
#define SAVED_POINTERS_TRIED 3
#define SEARCHED_BYTES 4096
#define LARGEST_FRAME_BYTES (1 << 20)
#define SOURCE_ALLOWANCE (4 << 20)
#define OWN_MODULE "node:"
// What the frames in which C++ calls JavaScript have in place of a context.
#define ENTRY_MARKER 2
#define CONSTRUCT_ENTRY_MARKER 4

struct walk {
    struct v8_heap heap;
    struct memory stack; // the copy, and beyond that the stack as it is now
    const struct memory *copy;
};

// The outer frames of a thread that is blocked stay as they were.
static size_t read_stack(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    const struct walk *walk = (const void *)((const char *)memory - offsetof(struct walk, stack));
    return memory_read(walk->copy, address, buffer, size)
               ? size
               : walk->heap.memory->read(walk->heap.memory, address, buffer, size);
}

static bool is_above(uint64_t fp, uint64_t floor)
{
    return fp >= floor && fp - floor < LARGEST_FRAME_BYTES && fp % WORD_BYTES == 0;
}

// 0 at the end of the chain.
static uint64_t caller_of(const struct walk *walk, uint64_t fp)
{
    uint64_t caller = memory_u64(&walk->stack, fp);
    return is_above(caller, fp + WORD_BYTES) ? caller : 0;
}

static bool leads_to_function(const struct walk *walk, uint64_t fp)
{
    for (int step = 0; fp && step < MAX_STEPS; step++, fp = caller_of(walk, fp))
        if (v8_function_of_frame(&walk->heap, &walk->stack, fp))
            return true;
    return false;
}

// Native code need not keep the frame pointer. If its unwinding was cut short, one of the last functions may
// have saved that beside its return address.
static uint64_t follow_frame_pointer(const struct walk *walk, uint64_t fp, uint64_t sp, uint64_t floor,
                                     const struct stack *stack)
{
    for (size_t tried = 0;; tried++) {
        for (int step = 0; fp >= sp && fp && fp < floor && step < MAX_STEPS; step++)
            fp = caller_of(walk, fp);
        if (is_above(fp, floor) && leads_to_function(walk, fp))
            return fp;
        if (tried == MIN(stack->frames.count, SAVED_POINTERS_TRIED))
            return 0;
        fp = memory_u64(walk->copy,
                        stack->frames.items[stack->frames.count - 1 - tried].mark_address - WORD_BYTES);
    }
}

// Unwinding usually stops just below V8's frames, so a search from there meets no stale one.
static uint64_t find_first_frame(const struct walk *walk, const struct capture *capture,
                                 const struct frame_registers *native_end, const struct stack *stack)
{
    uint64_t floor = native_end ? native_end->sp : capture->registers.sp;
    if (!native_end && stack->frames.count)
        floor = MAX(floor, stack->frames.items[stack->frames.count - 1].mark_address);
    uint64_t fp = follow_frame_pointer(walk, native_end ? native_end->fp : capture->registers.fp,
                                       capture->registers.sp, floor, stack);
    for (uint64_t offset = 0; !fp && offset < SEARCHED_BYTES; offset += WORD_BYTES) {
        uint64_t place = (floor & -WORD_BYTES) + offset;
        if (is_above(memory_u64(walk->copy, place), place + WORD_BYTES) &&
            v8_function_of_frame(&walk->heap, walk->copy, place))
            fp = place;
    }
    return fp;
}

static void add_function(const struct walk *walk, const struct v8_function *function, size_t *allowance,
                         struct stack *stack, struct arena *arena)
{
    uint32_t line =
        text_starts_with(function->file, OWN_MODULE) ? 0 : v8_function_line(&walk->heap, function, allowance);
    *list_append(arena, &stack->frames) = (struct frame){
        .name = arena_printf(arena, "%s (%s%s)", function->name ? function->name : "<anonymous>",
                             function->file, line ? arena_printf(arena, ":%u", line) : "")};
}

static uint64_t find_outermost_entry(const struct walk *walk, uint64_t fp)
{
    uint64_t entry = 0;
    for (int step = 0; fp && step < MAX_DEPTH; step++, fp = caller_of(walk, fp)) {
        uint64_t marker = memory_u64(&walk->stack, fp + walk->heap.layout->of[V8_FRAME_CONTEXT]);
        entry = marker == ENTRY_MARKER || marker == CONSTRUCT_ENTRY_MARKER ? fp : entry;
    }
    return entry;
}

static bool walk_stack(struct target *target, const struct capture *capture, const struct memory *stack_copy,
                       struct frame_registers *native_end, struct stack *stack, struct arena *arena)
{
    struct node *node = target->runtime_state;
    if (stack->complete)
        return false;
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(&target->process.memory);
    struct walk walk = {{&cache->memory, &node->layout}, {read_stack}, stack_copy};
    size_t allowance = SOURCE_ALLOWANCE;
    uint64_t fp = find_first_frame(&walk, capture, native_end, stack);
    node->outermost_entry = find_outermost_entry(&walk, fp);
    for (int step = 0; fp && step < MAX_STEPS && stack->frames.count < MAX_FRAMES; step++) {
        uint64_t shared = v8_function_of_frame(&walk.heap, &walk.stack, fp);
        struct v8_function function =
            shared ? v8_function_read(&walk.heap, shared, arena) : (struct v8_function){0};
        if (function.file)
            add_function(&walk, &function, &allowance, stack, arena);
        else if (function.name)
            *list_append(arena, &stack->frames) = (struct frame){.name = function.name, .is_stub = true};
        fp = caller_of(&walk, fp);
        stack->complete = !fp;
    }
    return false;
}

const struct runtime_stacks node_stacks = {
    .walk = walk_stack,
};

// Node.js and V8 use semaphores only to wait for one another's word.
static const struct primitive primitives[] = {
    {"uv_sem_wait", PRIMITIVE_IDLE},
    {"uv_cond_", PRIMITIVE_IDLE},
    {"v8::base::Semaphore::", PRIMITIVE_IDLE},
    {"v8::base::ConditionVariable::", PRIMITIVE_IDLE},
    {"uv_mutex_lock", PRIMITIVE_PASSES_ON},
    {"v8::base::Mutex::", PRIMITIVE_RUNTIME_MUTEX},
    {NULL, PRIMITIVE_PASSES_ON},
};

const struct lock_frames node_lock_frames = {.native = primitives};

bool node_frames_have_script(const struct thread *thread)
{
    list_for_each (frame, &thread->stack)
        if (frame_script(*frame))
            return true;
    return false;
}

bool node_frames_load_module(const struct thread *thread)
{
    list_for_each (frame, &thread->stack)
        if (text_starts_with(frame_script(*frame), OWN_MODULE "internal/modules/"))
            return true;
    return false;
}

const char *node_frames_slow_call(const struct thread *thread, struct arena *arena)
{
    static const struct advice calls[] = {
        {"*Json*Pars*", "JSON.parse"},
        {"*Json*Stringif*", "JSON.stringify"},
        {"*RegExp*", OP_REGULAR_EXPRESSION},
        // Builtins, for one that has been compiled.
        {"test", OP_REGULAR_EXPRESSION},
        {"exec", OP_REGULAR_EXPRESSION},
        {"match", OP_REGULAR_EXPRESSION},
        {"search", OP_REGULAR_EXPRESSION},
        {"*AtomicsWait*", "Atomics.wait"},
    };
    const char *call = NULL;
    list_for_each (frame, &thread->stack) {
        const char *file = frame_script(*frame);
        if (file && !text_starts_with(file, OWN_MODULE))
            break;
        if (file)
            call = strstr(*frame, "Sync (") ? arena_printf(arena, "%.*s", (int)strcspn(*frame, " "), *frame)
                                            : NULL;
        for (size_t i = 0; !file && i < COUNT_OF(calls); i++)
            call = name_matches(*frame, PATTERNS(calls[i].key)) ? calls[i].text : call;
    }
    return call;
}

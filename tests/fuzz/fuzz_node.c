// A Node.js process whose every read is answered by the input: its stack, V8's objects, libuv's counters, and
// the copies that the probes make. As in a hostile process, one address need not read the same twice.
#include "input.h"

#include "runtimes/node/frames.h"
#include "runtimes/node/pauses.h"

#define CONTEXT_TYPE 200
#define SHARED_TYPE 210
#define SCOPE_TYPE 211
#define SCRIPT_TYPE 212
#define STACK_ADDRESS 0x100000
#define STACK_BYTES 512

// Mostly the tagged pointers, small integers and frame pointers that get past a check.
static uint64_t take_word(void)
{
    uint64_t word = take_byte();
    if (word >= 248)
        take_bytes(&word, sizeof(word));
    else if (word >= 224)
        word = (uint64_t)take_byte() << 32;
    else if (word >= 192)
        word = STACK_ADDRESS + take_byte() * sizeof(word);
    else
        word = word << 12 | 1;
    return word;
}

static size_t read_anything(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    static const uint16_t types[] = {0,           1,          2,          3, 5, 8, 9, 10, 26, CONTEXT_TYPE,
                                     SHARED_TYPE, SCOPE_TYPE, SCRIPT_TYPE};
    (void)memory, (void)address;
    if (size == sizeof(*types)) {
        memcpy(buffer, &types[take_byte() % COUNT_OF(types)], size);
    } else if (size == sizeof(uint32_t)) {
        uint32_t length = take_byte();
        length = length >= 248 ? (uint32_t)take_word() : length;
        memcpy(buffer, &length, size);
    } else {
        take_words(buffer, size);
    }
    return take_byte() == UINT8_MAX ? 0 : size;
}

static const char *read_function(const struct v8_heap *heap, struct arena *arena)
{
    size_t allowance = 1 << 16;
    struct v8_function function = v8_function_read(heap, take_word(), arena);
    if (!function.position) {
        function.source = take_word();
        function.position = take_byte();
    }
    return arena_printf(arena, "%s (%s:%u)", function.name ? function.name : "",
                        function.file ? function.file : "", v8_function_line(heap, &function, &allowance));
}

static void walk_stack(struct node *node)
{
    struct target *target = node->target;
    AUTO_RECORD struct record record = target_record(target, RECORD_STALL, 0);
    struct capture *capture = arena_allocate(&record.arena, sizeof(*capture));
    capture->registers = (struct thread_registers){.sp = take_word(), .fp = take_word()};
    take_words(capture->stack, STACK_BYTES);
    struct memory_copy copy = memory_copy_of(STACK_ADDRESS, capture->stack, STACK_BYTES);
    struct frame_registers native_end = {.sp = STACK_ADDRESS, .fp = take_word()};
    struct stack stack = {0};
    *list_append(&record.arena, &stack.frames) = (struct frame){"native", .mark_address = take_word()};
    node_stacks.walk(target, capture, &copy.memory, take_byte() % 2 ? &native_end : NULL, &stack,
                     &record.arena);

    struct thread *thread = list_append(&record.arena, &record.stall.threads);
    list_for_each (frame, &stack.frames)
        *list_append(&record.arena, &thread->stack) = frame->name;
    *list_append(&record.arena, &thread->stack) =
        read_function(&(struct v8_heap){&target->process.memory, &node->layout}, &record.arena);
    record.stall.what = WHAT_EVENT_LOOP;
    record.stall.elapsed_ns = known(1);
    record.stall.op = node_frames_slow_call(thread, &record.arena);
    record_send(&target->sink, &record);
}

static void decode_collection(struct node *node)
{
    struct node_collection_event event = {
        .header = {.type = EVENT_RUNTIME, .kind = EVENT_NODE_COLLECTION, .time_ns = 100 * NS_PER_S},
        .thread.tid = 2,
        .ended_ns = 101 * NS_PER_S};
    take_bytes(event.tracer, sizeof(event.tracer));
    event.own_begin_us = event.tracer[take_byte() % NODE_TRACER_WORDS];
    event.own_end_us = event.own_begin_us + take_word();
    node->image.passes_times = take_byte() % 2;
    node_pauses_decode(node->target, &event.header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    input = (struct input){data, size, 0};
    struct target target = {
        .process = {.memory = {read_anything}, .pid = 1}, .host = "host", .sink = {fuzz_check_record, NULL}};
    struct node node = {.target = &target,
                        .layout.of = {12, CONTEXT_TYPE, CONTEXT_TYPE, SHARED_TYPE, SCOPE_TYPE, SCRIPT_TYPE,
                                      24, 16, 32, 16, 8, 2, 3 + take_byte() % 3, 12, 16, -16, -8},
                        .pauses = node_pauses_new()};
    target.runtime_state = &node;
    // The constants are from a file that the process chose.
    if (take_byte() >= 240)
        take_bytes(&node.layout.of[take_byte() % V8_CONSTANT_COUNT], sizeof(*node.layout.of));
    walk_stack(&node);
    decode_collection(&node);
    loop_read(&target.process.memory, &(struct loop_place){take_word(), take_byte() % 2});
    node_pauses_free(node.pauses);
    return 0;
}

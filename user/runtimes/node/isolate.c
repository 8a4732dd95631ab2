// Finds the main thread's heap, and its limit.
#include "runtimes/node/isolate.h"

#include "arch.h"

#define STACK_START_FIELD 28 // of /proc/PID/stat
#define STACK_WORDS 1024
#define HEAP_WORDS 64
#define LOWEST_ADDRESS 65536
// In the table of roots, which is filled in once the heap has its limits.
#define SOME_ROOT_OFFSET 1024
#define LEAST_LIMIT_BYTES (INT64_C(1) << 20)
#define GREATEST_LIMIT_BYTES (INT64_C(1) << 42)
#define LIMIT_UNIT_BYTES (256 << 10)
#define LEAST_LIMITS_OFFSET 0x600
#define GREATEST_LIMITS_OFFSET 0xa00

// The method starts by adding it to its first argument.
static uint32_t heap_offset(const struct node *node)
{
    uint8_t code[32];
    return node->image.heap_method &&
                   memory_read(&node->target->library.memory, node->image.heap_method, code, sizeof(code))
               ? arch_added_to_argument(code, sizeof(code))
               : 0;
}

uint64_t isolate_stack_start(const struct process *process)
{
    AUTO_ARENA struct arena arena = {0};
    const char *stat = process_read_file(process, "stat", 4096, NULL, &arena);
    const char *field = stat ? strrchr(stat, ')') : NULL;
    for (int number = 2; field && number < STACK_START_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

// A heap points back to the isolate that it is a part of.
static bool is_isolate(const struct memory *memory, uint64_t address, uint32_t offset)
{
    uint64_t words[HEAP_WORDS];
    if (!memory_read(memory, address + offset, words, sizeof(words)))
        return false;
    for (size_t i = 0; i < HEAP_WORDS; i++)
        if (words[i] == address)
            return v8_is_pointer(memory_u64(memory, address + SOME_ROOT_OFFSET));
    return false;
}

// No variable has the isolate, but the outermost frames of the main thread do.
uint64_t isolate_find_heap(const struct node *node)
{
    const struct process *process = &node->target->process;
    uint32_t offset = heap_offset(node);
    uint64_t words[STACK_WORDS], from = isolate_stack_start(process) - sizeof(words);
    if (!offset || !memory_read(&process->memory, from, words, sizeof(words)))
        return 0;
    for (size_t i = STACK_WORDS; i--;)
        if (words[i] >= LOWEST_ADDRESS && words[i] < from && words[i] % sizeof(*words) == 0 &&
            is_isolate(&process->memory, words[i], offset))
            return words[i] + offset;
    return 0;
}

// The object that has the limits, or 0. Where the heap points to it differs between builds of one version.
static uint64_t find_limits(const struct node *node, uint64_t heap)
{
    uint8_t code[48];
    if (!node->image.limit_reader ||
        !memory_read(&node->target->library.memory, node->image.limit_reader, code, sizeof(code)))
        return 0;
    for (uint32_t offset = LEAST_LIMITS_OFFSET; offset < GREATEST_LIMITS_OFFSET; offset += sizeof(uint64_t))
        if (arch_loads_field(code, sizeof(code), offset))
            return memory_u64(&node->target->process.memory, heap + offset);
    return 0;
}

optional isolate_heap_limit(const struct node *node, uint64_t heap)
{
    // As Heap::MaxReserved() reads it.
    static const struct place {
        uint32_t v8_major, v8_minor;
        bool is_in_heap;
        uint32_t offset;
    } places[] = {{10, 2, true, 0xe0}, {11, 3, true, 0xe0}, {12, 4, true, 0x48},
                  {13, 6, true, 0x50}, {14, 1, true, 0x50}, {14, 6, false, 0x30}};
    const struct memory *memory = &node->target->process.memory;
    for (const struct place *place = places; heap && place < places + COUNT_OF(places); place++) {
        if (place->v8_major != node->image.v8_major || place->v8_minor != node->image.v8_minor)
            continue;
        uint64_t owner = place->is_in_heap ? heap : find_limits(node, heap);
        int64_t bytes = (int64_t)memory_u64(memory, owner + place->offset);
        if (bytes >= LEAST_LIMIT_BYTES && bytes <= GREATEST_LIMIT_BYTES && bytes % LIMIT_UNIT_BYTES == 0)
            return known(bytes);
    }
    return (optional){0};
}

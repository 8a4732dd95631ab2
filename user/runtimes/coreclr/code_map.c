// Finds the managed method at an address.
#include "runtimes/coreclr/code_map.h"

#define RANGE_MAY_BE_UNLOADED 1
#define RANGE_IS_CODE_HEAP 2
#define MAX_RANGES 4096
// From .NET 8, five tables lead to the ranges, each by the next 8 bits of the address.
#define FIRST_TABLE_SHIFT 49
#define LAST_TABLE_SHIFT 17

#define HEAP_BASE_OFFSET 32
#define HEAP_MAP_OFFSET 40
#define BYTES_PER_NIBBLE 32
#define NIBBLES_PER_WORD 8
#define MAX_MAP_WORDS 4096 // a megabyte of code
#define HEADER_METHOD_OFFSET 24
#define HEADER_COUNT_OFFSET 32
#define HEADER_FUNCTIONS_OFFSET 36

#define PE_HEADER_OFFSET 0x3c
#define PE_EXCEPTION_TABLE_OFFSET 160 // from that header
#define MAX_HANDLERS 256
#define MAX_PROBES_IN_TABLE 16
#define BUCKETS_SEARCHED 64

struct range {
    uint64_t start, flags, module, heap;
};

// Its addresses are from the start of its range.
struct function {
    uint32_t start, end, unwind_info;
};

struct entry_bucket {
    uint64_t keys[4], values[4];
};

static bool find_in_list(const struct clr *clr, const struct memory *memory, uint64_t pc, struct range *range)
{
    struct {
        uint64_t start, end, manager, next, last_used, flags, heap_or_module;
    } entry = {.next = memory_u64(memory, clr->variables[0])};
    for (int i = 0; i < MAX_RANGES && entry.next && memory_read(memory, entry.next, &entry, sizeof(entry));
         i++) {
        *range = (struct range){entry.start, entry.flags, entry.heap_or_module, entry.heap_or_module};
        if (pc >= entry.start && pc < entry.end)
            return true;
    }
    return false;
}

// The low bit of a pointer marks what can be unloaded.
static bool find_in_tables(const struct clr *clr, const struct memory *memory, uint64_t pc,
                           struct range *range)
{
    uint64_t at = clr->variables[0];
    for (int shift = FIRST_TABLE_SHIFT; at && shift >= LAST_TABLE_SHIFT; shift -= 8)
        at = memory_u64(memory, at + (pc >> shift & 0xff) * sizeof(at)) & ~UINT64_C(1);
    struct {
        uint64_t next, start, end, range;
    } part = {.next = at};
    for (int i = 0;
         i < MAX_RANGES && part.next && memory_read(memory, part.next & ~UINT64_C(1), &part, sizeof(part));
         i++) {
        struct {
            uint64_t start, end, flags, manager, module, heap;
        } entry;
        if (pc < part.start || pc >= part.end || !memory_read(memory, part.range, &entry, sizeof(entry)))
            continue;
        *range = (struct range){entry.start, entry.flags, entry.module, entry.heap};
        return true;
    }
    return false;
}

static bool find_range(const struct clr *clr, const struct memory *memory, uint64_t pc, struct range *range)
{
    return (clr->version->major < 8 ? find_in_list : find_in_tables)(clr, memory, pc, range);
}

bool code_map_has(const struct clr *clr, const struct memory *memory, uint64_t pc)
{
    struct range range;
    return find_range(clr, memory, pc, &range);
}

// A nibble for each 32 bytes says where in them a method starts, if one does. From .NET 10, a word that is
// wholly inside a method says where that starts.
static uint64_t find_method_start(const struct memory *memory, uint64_t heap, uint64_t pc)
{
    uint64_t base = memory_u64(memory, heap + HEAP_BASE_OFFSET),
             map = memory_u64(memory, heap + HEAP_MAP_OFFSET);
    uint64_t index = (pc - base) / BYTES_PER_NIBBLE / NIBBLES_PER_WORD;
    for (int words = 0; pc >= base && words < MAX_MAP_WORDS; words++, index--) {
        uint32_t word = memory_u32(memory, map + index * sizeof(word));
        if (word % 16 > 8)
            return base + word / 16 * UINT64_C(16) + (word % 16 - 9) * UINT64_C(4);
        for (uint64_t place = NIBBLES_PER_WORD; place--; word /= 16) {
            uint64_t start =
                base + (index * NIBBLES_PER_WORD + place) * BYTES_PER_NIBBLE + (word % 16 - 1) * UINT64_C(4);
            if (word % 16 && start <= pc)
                return start;
        }
        if (!index)
            break;
    }
    return 0;
}

// Returns its index, or -1.
static int64_t find_function(const struct memory *memory, const struct range *range, uint64_t table,
                             uint32_t count, uint64_t pc, struct managed_code *code)
{
    struct function function;
    for (uint32_t low = 0, high = count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (!memory_read(memory, table + middle * sizeof(function), &function, sizeof(function)))
            break;
        code->start = range->start + function.start;
        code->end = range->start + function.end;
        code->unwind_info = range->start + function.unwind_info;
        if (pc < code->start)
            high = middle;
        else if (pc >= code->end)
            low = middle + 1;
        else
            return middle;
    }
    return -1;
}

static bool find_compiled(const struct memory *memory, const struct range *range, uint64_t pc,
                          struct managed_code *code)
{
    uint64_t start = find_method_start(memory, range->heap, pc);
    uint64_t header = start ? memory_u64(memory, start - sizeof(header)) : 0;
    int64_t index = find_function(memory, range, header + HEADER_FUNCTIONS_OFFSET,
                                  memory_u32(memory, header + HEADER_COUNT_OFFSET), pc, code);
    code->method = memory_u64(memory, header + HEADER_METHOD_OFFSET);
    code->is_handler = index > 0;
    return index >= 0;
}

// The first bucket holds the number of the others. The top bit of a value is the table's own.
static uint64_t look_up_entry_point(const struct memory *memory, uint64_t buckets, uint64_t start)
{
    uint32_t count = memory_u32(memory, buckets), place = start >> 2;
    struct entry_bucket bucket;
    for (int probes = 0; count > 1 && probes < MAX_PROBES_IN_TABLE; probes++) {
        if (!memory_read(memory, buckets + (UINT64_C(1) + place % count) * sizeof(bucket), &bucket,
                         sizeof(bucket)))
            break;
        for (size_t i = 0; i < COUNT_OF(bucket.keys); i++)
            if (bucket.keys[i] == start)
                return bucket.values[i] << 1;
        if (!(bucket.values[0] >> 63)) // no key has ever passed this one by
            break;
        place += 1 + ((uint32_t)(start >> 5) + 1) % (count - 1);
    }
    return 0;
}

uint64_t code_map_any_entry_point(const struct memory *memory, uint64_t buckets)
{
    uint64_t count = memory_u64(memory, buckets);
    for (uint64_t i = 1; count <= UINT32_MAX && i <= MIN(count, BUCKETS_SEARCHED); i++) {
        uint64_t key = memory_u64(memory, buckets + i * sizeof(struct entry_bucket));
        if (key && look_up_entry_point(memory, buckets, key))
            return key;
    }
    return 0;
}

// A method's handlers follow it, and only it is an entry point.
static bool find_precompiled(const struct clr *clr, const struct memory *memory, const struct range *range,
                             uint64_t pc, struct managed_code *code)
{
    uint64_t directory =
        range->start + memory_u32(memory, range->start + PE_HEADER_OFFSET) + PE_EXCEPTION_TABLE_OFFSET;
    uint64_t table = range->start + memory_u32(memory, directory),
             buckets = memory_u64(memory, memory_u64(memory, range->module + clr->ready_to_run_offset) +
                                              clr->entry_points_offset);
    int64_t index =
        find_function(memory, range, table,
                      memory_u32(memory, directory + sizeof(uint32_t)) / sizeof(struct function), pc, code);
    for (int64_t back = 0; !code->method && back <= MIN(index, MAX_HANDLERS); back++) {
        uint32_t start = memory_u32(memory, table + (index - back) * sizeof(struct function));
        code->method = look_up_entry_point(memory, buckets, range->start + start);
        code->is_handler = back;
    }
    return index >= 0;
}

bool code_map_find(const struct clr *clr, const struct memory *memory, uint64_t pc, struct managed_code *code)
{
    struct range range;
    if (!find_range(clr, memory, pc, &range))
        return false;
    *code = (struct managed_code){.may_be_unloaded = range.flags & RANGE_MAY_BE_UNLOADED};
    return range.flags & RANGE_IS_CODE_HEAP ? find_compiled(memory, &range, pc, code)
                                            : range.module && find_precompiled(clr, memory, &range, pc, code);
}

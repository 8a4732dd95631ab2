// Reads a method's bytecodes, and the table of lines that follows them.
#include "runtimes/hotspot/bytecodes.h"

#include "runtimes/hotspot/varint.h"

#define MAX_ENTRIES 8192
#define LONG_ENTRY 0xff
#define LINE_STEP_BITS 3

#define ARRAY_DATA_OFFSET 8

struct bytecodes {
    uint64_t address;
    uint32_t size;
    bool has_lines;
};

static struct bytecodes bytecodes_of(const struct objects *jvm, uint64_t method)
{
    const struct layout *layout = jvm->layout;
    uint64_t fixed_part = memory_u64(jvm->memory, method + layout->method_const);
    return (struct bytecodes){
        .address = fixed_part + layout->const_method_size,
        .size = memory_u16(jvm->memory, fixed_part + layout->const_method_code_size),
        .has_lines =
            memory_u16(jvm->memory, fixed_part + layout->const_method_flags) & layout->has_lines_flag,
    };
}

int32_t bytecodes_index_of(const struct objects *jvm, uint64_t method, uint64_t address)
{
    struct bytecodes code = bytecodes_of(jvm, method);
    return address - code.address < code.size ? (int32_t)(address - code.address) : INDEX_UNKNOWN;
}

// An entry is the steps in index and line from the one before. Most fit in a byte, and 0 ends the table.
static bool next_entry(struct varint_stream *stream, uint32_t *index, uint32_t *line)
{
    uint8_t steps = memory_u8(stream->memory, stream->address++);
    *index += steps == LONG_ENTRY ? varint_next_signed(stream) : steps >> LINE_STEP_BITS;
    *line += steps == LONG_ENTRY ? varint_next_signed(stream) : steps % (1 << LINE_STEP_BITS);
    return steps && !stream->failed;
}

// The entries are in no order. This chooses as the JVM does for its own stack traces.
uint32_t bytecodes_line(const struct objects *jvm, uint64_t method, int32_t index)
{
    struct bytecodes code = bytecodes_of(jvm, method);
    if (!code.has_lines || (uint32_t)index >= code.size)
        return 0;
    struct varint_stream stream = {jvm->memory, code.address + code.size, varint_skips_zero(jvm->layout),
                                   false};
    uint32_t at = 0, line = 0, best_at = 0, best_line = 0;
    for (int i = 0; i < MAX_ENTRIES; i++) {
        if (!next_entry(&stream, &at, &line))
            return stream.failed ? 0 : best_line;
        if (at == (uint32_t)index)
            return line;
        if (at < (uint32_t)index && at >= best_at) {
            best_at = at;
            best_line = line;
        }
    }
    return 0;
}

enum opcode {
    IFEQ = 0x99,
    GOTO = 0xa7,
    INVOKEVIRTUAL = 0xb6,
    INVOKEINTERFACE = 0xb9,
    IFNULL = 0xc6,
    IFNONNULL = 0xc7
};

// Every byte is tried as an opcode. Few operands look like a branch that goes back to just the right place.
bool bytecodes_is_in_loop(const struct objects *jvm, uint64_t method, int32_t index)
{
    struct bytecodes code = bytecodes_of(jvm, method);
    AUTO_FREE uint8_t *bytes = must(malloc(code.size + 1));
    if (index == INDEX_UNKNOWN || !memory_read(jvm->memory, code.address, bytes, code.size))
        return code.size;
    for (uint32_t at = index; at < code.size && code.size - at > 2; at++) {
        int32_t to = (int32_t)at + (int16_t)(bytes[at + 1] << 8 | bytes[at + 2]);
        bool is_branch =
            (bytes[at] >= IFEQ && bytes[at] <= GOTO) || bytes[at] == IFNULL || bytes[at] == IFNONNULL;
        if (is_branch && to >= 0 && to <= index)
            return true;
    }
    return false;
}

// The JVM rewrites a call's operand as a place in the constant pool's cache. That leads to the pool's entry
// for the method, and that to the one for its name and type.
static const char *callee_name(const struct objects *jvm, uint64_t pool, uint16_t operand,
                               struct arena *arena)
{
    const struct layout *layout = jvm->layout;
    uint64_t cache = memory_u64(jvm->memory, pool + layout->pool_cache),
             calls = layout_has(layout->cache_calls)
                         ? memory_u64(jvm->memory, cache + layout->cache_calls) + ARRAY_DATA_OFFSET
                         : cache + layout->cache_size,
             entries = pool + layout->constant_pool_size;
    uint16_t method = memory_u16(jvm->memory, calls + operand * layout->call_size + layout->call_pool_index),
             name_and_type = memory_u32(jvm->memory, entries + method * sizeof(uint64_t)) >> 16;
    return objects_pool_text(jvm, pool, memory_u16(jvm->memory, entries + name_and_type * sizeof(uint64_t)),
                             arena);
}

// Here too, every byte is tried as an opcode.
text_list bytecodes_callees(const struct objects *jvm, uint64_t method, struct arena *arena)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(jvm->memory);
    struct objects cached = *jvm;
    cached.memory = &cache->memory;
    struct bytecodes code = bytecodes_of(&cached, method);
    uint64_t fixed_part = memory_u64(cached.memory, method + jvm->layout->method_const),
             pool = memory_u64(cached.memory, fixed_part + jvm->layout->const_method_pool);
    text_list callees = {0};
    for (uint64_t at = code.address; at < code.address + code.size && callees.count < MAX_CALLEES; at++) {
        uint8_t opcode = memory_u8(cached.memory, at);
        if (opcode >= INVOKEVIRTUAL && opcode <= INVOKEINTERFACE)
            *list_append(arena, &callees) =
                callee_name(&cached, pool, memory_u16(cached.memory, at + 1), arena);
    }
    return callees.count < MAX_CALLEES ? callees : (text_list){0};
}

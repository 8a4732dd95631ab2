// Reads a method's bytecodes, and the table of lines that follows them.
#include "runtimes/hotspot/source_lines.h"

#include "runtimes/hotspot/varint.h"

#define MAX_ENTRIES 8192
#define LONG_ENTRY 0xff
#define LINE_STEP_BITS 3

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

int32_t source_lines_index_of(const struct objects *jvm, uint64_t method, uint64_t address)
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
uint32_t source_lines_find(const struct objects *jvm, uint64_t method, int32_t index)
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
    IFNULL = 0xc6,
    IFNONNULL = 0xc7
};

// Every byte is tried as an opcode. Few operands look like a branch that goes back to just the right place.
bool source_lines_is_in_loop(const struct objects *jvm, uint64_t method, int32_t index)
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

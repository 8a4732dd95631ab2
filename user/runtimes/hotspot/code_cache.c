// HotSpot's generated code.
#include "runtimes/hotspot/code_cache.h"

#include "arch.h"
#include "runtimes/hotspot/varint.h"

#define MAX_CODE_HEAPS 8
#define FREE_SEGMENT 0xff
#define MAX_SEGMENT_HOPS 4096
#define MAX_STUBS 2048
#define LOOP_SEARCH_BYTES 1024
#define MAX_TRAP_BYTES 64
#define MAX_INLINED_BYTECODES 512
#define BYTECODE_IFEQ 0x99
#define BYTECODE_GOTO 0xa7

// A PcDesc. They are sorted by offset.
struct pc_note {
    int32_t pc_offset;
    int32_t scope_offset; // 0 for none
    int32_t unused[2];
};

// Where a compiled method keeps what says which methods were inlined into it.
struct inlining_tables {
    uint64_t notes;
    uint64_t note_count;
    uint64_t scopes;
    uint64_t metadata;
};

bool code_is_interpreter(const struct objects *jvm, uint64_t pc)
{
    uint64_t queue = memory_u64(jvm->memory, jvm->layout->interpreter);
    return pc - memory_u64(jvm->memory, queue + jvm->layout->stub_buffer) <
           memory_u32(jvm->memory, queue + jvm->layout->stub_buffer_limit);
}

// A heap has a byte for each of its segments, which says how many to go back to get nearer the block's first.
static uint64_t find_in_heap(const struct objects *jvm, uint64_t heap, uint64_t pc)
{
    const struct memory *memory = jvm->memory;
    const struct layout *layout = jvm->layout;
    uint64_t low = memory_u64(memory, heap + layout->code_heap_memory + layout->space_low);
    if (pc < low || pc >= memory_u64(memory, heap + layout->code_heap_memory + layout->space_high))
        return 0;
    uint64_t map = memory_u64(memory, heap + layout->code_heap_segment_map + layout->space_low);
    int shift = memory_u8(memory, heap + layout->code_heap_segment_shift) & 31;
    uint64_t segment = (pc - low) >> shift;
    for (int hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
        uint8_t back = memory_u8(memory, map + segment);
        if (back == FREE_SEGMENT || back > segment)
            break;
        uint64_t block = low + (segment << shift);
        if (!back)
            return memory_u8(memory, block + layout->heap_block_used) ? block + layout->heap_block_size : 0;
        segment -= back;
    }
    return 0;
}

static uint64_t find_blob_address(const struct objects *jvm, uint64_t pc)
{
    if (layout_has(jvm->layout->only_code_heap))
        return find_in_heap(jvm, memory_u64(jvm->memory, jvm->layout->only_code_heap), pc);
    uint64_t array = memory_u64(jvm->memory, jvm->layout->code_heaps), blob = 0;
    uint64_t heaps = memory_u64(jvm->memory, array + jvm->layout->array_data);
    for (uint32_t i = 0, count = memory_u32(jvm->memory, array); !blob && i < MIN(count, MAX_CODE_HEAPS); i++)
        blob = find_in_heap(jvm, memory_u64(jvm->memory, heaps + i * sizeof(uint64_t)), pc);
    return blob;
}

bool code_find_blob(const struct objects *jvm, uint64_t pc, struct blob *blob, struct arena *arena)
{
    const struct memory *memory = jvm->memory;
    const struct layout *layout = jvm->layout;
    uint64_t address = find_blob_address(jvm, pc);
    if (!address || pc - address >= memory_u32(memory, address + layout->blob_size))
        return false;
    int32_t frame_words = (int32_t)memory_u32(memory, address + layout->blob_frame_words);
    *blob = (struct blob){
        .address = address,
        .code = layout_has(layout->blob_code_begin)
                    ? memory_u64(memory, address + layout->blob_code_begin)
                    : address + memory_u32(memory, address + layout->blob_code_offset),
        .frame_bytes = MAX(frame_words, 0) * sizeof(uint64_t),
        .name = memory_text(memory, memory_u64(memory, address + layout->blob_name), 64, arena),
    };
    blob->is_native_wrapper = text_equals(blob->name, "native nmethod");
    if (blob->is_native_wrapper || text_equals(blob->name, "nmethod"))
        blob->method = memory_u64(memory, address + layout->nmethod_method);
    return blob->name;
}

const char *code_stub_name(const struct objects *jvm, uint64_t list, const struct blob *blob, uint64_t pc,
                           struct arena *arena)
{
    // A StubCodeDesc. On JDK 8 a number comes before its two bounds.
    struct {
        uint64_t next, group, name, words[3];
    } stub = {.next = memory_u64(jvm->memory, list)};
    uint64_t blob_end = blob->address + memory_u32(jvm->memory, blob->address + jvm->layout->blob_size);
    for (int i = 0; i < MAX_STUBS && stub.next && memory_read(jvm->memory, stub.next, &stub, sizeof(stub));
         i++)
        for (const uint64_t *bounds = stub.words; bounds < stub.words + 2; bounds++)
            if (blob->code <= bounds[0] && bounds[0] <= pc && pc < bounds[1] && bounds[1] <= blob_end)
                return memory_text(jvm->memory, stub.name, 64, arena);
    return NULL;
}

bool code_has_frame(const struct objects *jvm, const struct blob *blob, uint64_t pc)
{
    // The field has had two sizes, and the value fits the smaller.
    int16_t complete = (int16_t)memory_u16(jvm->memory, blob->address + jvm->layout->blob_frame_complete);
    return complete >= 0 && pc >= blob->code + complete;
}

static struct inlining_tables tables_of(const struct objects *jvm, uint64_t nmethod)
{
    const struct memory *memory = jvm->memory;
    const struct layout *layout = jvm->layout;
    // From JDK 23 the first two are outside the code cache, and from 25 the third.
    bool apart = layout_has(layout->nmethod_immutable_data);
    uint64_t base = apart ? memory_u64(memory, nmethod + layout->nmethod_immutable_data) : nmethod;
    uint32_t first = memory_u32(memory, nmethod + layout->nmethod_pcs_offset);
    uint32_t end = memory_u32(
        memory, nmethod + (apart ? layout->nmethod_scopes_offset : layout->nmethod_pcs_end_offset));
    struct inlining_tables tables = {.notes = base + first,
                                     .note_count = end > first ? (end - first) / sizeof(struct pc_note) : 0};
    tables.scopes = layout_has(layout->nmethod_scopes_begin)
                        ? memory_u64(memory, nmethod + layout->nmethod_scopes_begin)
                        : base + memory_u32(memory, nmethod + layout->nmethod_scopes_offset);
    if (!layout_has(layout->nmethod_metadata_offset))
        tables.metadata = memory_u64(memory, nmethod + layout->blob_mutable_data) +
                          memory_u32(memory, nmethod + layout->blob_relocation_size);
    else if (apart)
        tables.metadata = nmethod + memory_u32(memory, nmethod + layout->blob_data_offset) +
                          memory_u16(memory, nmethod + layout->nmethod_metadata_offset);
    else
        tables.metadata = nmethod + memory_u32(memory, nmethod + layout->nmethod_metadata_offset);
    return tables;
}

static struct pc_note note_at(const struct objects *jvm, const struct inlining_tables *tables, uint64_t index)
{
    struct pc_note note;
    return index < tables->note_count &&
                   memory_read(jvm->memory, tables->notes + index * sizeof(note), &note, sizeof(note))
               ? note
               : (struct pc_note){0};
}

static uint64_t first_note_from(const struct objects *jvm, const struct inlining_tables *tables,
                                int64_t pc_offset)
{
    uint64_t low = 0;
    for (uint64_t high = tables->note_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (note_at(jvm, tables, middle).pc_offset < pc_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A scope is its caller's offset, its method's index, and its bytecode index plus one, which is 0 on the way
// in. The outermost must be the blob's own method.
static bool read_chain(const struct objects *jvm, const struct blob *blob,
                       const struct inlining_tables *tables, uint32_t scope, struct method_chain *chain)
{
    for (chain->count = 0; scope && chain->count < MAX_INLINE_DEPTH;) {
        struct varint_stream stream = {jvm->memory, tables->scopes + scope, varint_skips_zero(jvm->layout),
                                       false};
        scope = varint_next(&stream);
        uint64_t index = varint_next(&stream);
        uint16_t bytecode = varint_next(&stream);
        chain->places[chain->count++] = (struct method_place){
            index ? memory_u64(jvm->memory, tables->metadata + (index - 1) * sizeof(uint64_t)) : 0,
            MAX(bytecode - 1, 0)};
    }
    return !scope && chain->count && chain->places[chain->count - 1].method == blob->method;
}

bool code_methods_at_call(const struct objects *jvm, const struct blob *blob, uint64_t pc,
                          struct method_chain *chain)
{
    struct inlining_tables tables = tables_of(jvm, blob->address);
    int64_t pc_offset = (int64_t)(pc - blob->code);
    struct pc_note note = note_at(jvm, &tables, first_note_from(jvm, &tables, pc_offset));
    return note.pc_offset == pc_offset && read_chain(jvm, blob, &tables, note.scope_offset, chain);
}

// Looks for a short jump backwards. The bytes are not decoded, so an operand can pass for one.
static bool may_loop(const struct objects *jvm, uint64_t method)
{
    uint64_t fixed_part = memory_u64(jvm->memory, method + jvm->layout->method_const);
    uint8_t bytecodes[MAX_INLINED_BYTECODES];
    size_t size = memory_u16(jvm->memory, fixed_part + jvm->layout->const_method_code_size);
    if (size > sizeof(bytecodes) ||
        !memory_read(jvm->memory, fixed_part + jvm->layout->const_method_size, bytecodes, size))
        return true;
    for (size_t at = 0; at + 2 < size; at++)
        if (bytecodes[at] >= BYTECODE_IFEQ && bytecodes[at] <= BYTECODE_GOTO && bytecodes[at + 1] >= 0xfe)
            return true;
    return false;
}

struct trap_search {
    const struct objects *jvm;
    const struct blob *blob;
    struct inlining_tables tables;
    uint64_t pc;
    struct method_chain latest; // from its innermost method that loops
};

static void consider_jump(uint64_t target, void *context)
{
    struct trap_search *search = context;
    int64_t offset = (int64_t)(target - search->blob->code);
    if (target <= search->pc || offset > INT32_MAX)
        return;
    struct pc_note note =
        note_at(search->jvm, &search->tables, first_note_from(search->jvm, &search->tables, offset + 1));
    uint8_t code[MAX_TRAP_BYTES];
    size_t size = (size_t)(note.pc_offset - offset);
    struct method_chain chain;
    if (size > sizeof(code) || !memory_read(search->jvm->memory, target, code, size) ||
        !arch_requests_trap(code, size) ||
        !read_chain(search->jvm, search->blob, &search->tables, note.scope_offset, &chain))
        return;
    size_t inner = 0;
    while (inner < chain.count - 1 && !may_loop(search->jvm, chain.places[inner].method))
        inner++;
    search->latest.count = chain.count - inner;
    memcpy(search->latest.places, chain.places + inner, search->latest.count * sizeof(*chain.places));
}

static size_t count_shared(const struct method_chain *one, const struct method_chain *other)
{
    size_t shared = 0;
    while (shared < MIN(one->count, other->count) &&
           one->places[one->count - 1 - shared].method == other->places[other->count - 1 - shared].method)
        shared++;
    return shared;
}

// A loop with no poll has no note. But the checks on the way into it jump to traps, and those have.
static void add_looping_methods(struct trap_search *search, uint64_t last_note_pc, struct method_chain *chain)
{
    uint8_t code[LOOP_SEARCH_BYTES];
    size_t size = MIN(search->pc - last_note_pc, sizeof(code));
    if (!memory_read(search->jvm->memory, search->pc - size, code, size))
        return;
    arch_find_jumps(code, size, search->pc - size, consider_jump, search);
    if (count_shared(&search->latest, chain) == chain->count)
        *chain = search->latest;
}

void code_methods_around(const struct objects *jvm, const struct blob *blob, uint64_t pc,
                         struct method_chain *chain)
{
    struct trap_search search = {jvm, blob, tables_of(jvm, blob->address), pc, {.count = 0}};
    uint64_t next = first_note_from(jvm, &search.tables, (int64_t)(pc - blob->code) + 1);
    struct pc_note last = note_at(jvm, &search.tables, next - 1);
    struct method_chain before, after;
    *chain = (struct method_chain){{{blob->method, INDEX_UNKNOWN}}, 1};
    if (read_chain(jvm, blob, &search.tables, last.scope_offset, &before) &&
        read_chain(jvm, blob, &search.tables, note_at(jvm, &search.tables, next).scope_offset, &after)) {
        chain->count = count_shared(&before, &after);
        for (size_t i = 0; i < chain->count; i++) {
            chain->places[i] = after.places[after.count - chain->count + i];
            if (chain->places[i].index != before.places[before.count - chain->count + i].index)
                chain->places[i].index = INDEX_UNKNOWN;
        }
    }
    add_looping_methods(&search, blob->code + MAX(last.pc_offset, 0), chain);
    chain->places[0].index = INDEX_UNKNOWN;
}

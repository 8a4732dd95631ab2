// Reads names from an assembly's metadata.
#include "runtimes/coreclr/metadata.h"

#define SIGNATURE "BSJB"
#define SEARCH_STEP_BYTES (64 << 10)
#define FARTHEST_START_BYTES (64 << 20)
#define MAX_STARTS_TRIED 16
#define MAX_STREAMS 8
#define MAX_ROWS 0xffffff
#define MAX_SEARCHED_TYPES 16384
#define MAX_NAME_BYTES 256
#define MAX_NESTING 8
#define MAX_COLUMNS 9
#define MAX_CHOICES 22

#define HAS_EXTRA_WORD 0x40

// The image's CLI header starts with its size and version, and then has the metadata's place in the image.
#define CLI_HEADER "\x48\0\0\0\2\0\5\0"
#define BODY_IS_TINY(first_byte) (((first_byte)&3) == 2)
#define LONGEST_BODY_BYTES (64 << 10)
#define OPCODE_CALL 0x28
#define OPCODE_CALLVIRT 0x6f

// clang-format off
enum column {
    MODULE, TYPE_REF, TYPE_DEF, FIELD_POINTER, FIELD, METHOD_POINTER, METHOD_DEF, PARAM_POINTER, PARAM,
    INTERFACE_IMPL, MEMBER_REF, CONSTANT, CUSTOM_ATTRIBUTE, FIELD_MARSHAL, DECL_SECURITY, CLASS_LAYOUT,
    FIELD_LAYOUT, STAND_ALONE_SIG, EVENT_MAP, EVENT_POINTER, EVENT, PROPERTY_MAP, PROPERTY_POINTER, PROPERTY,
    METHOD_SEMANTICS, METHOD_IMPL, MODULE_REF, TYPE_SPEC, IMPL_MAP, FIELD_RVA, ENC_LOG, ENC_MAP, ASSEMBLY,
    ASSEMBLY_PROCESSOR, ASSEMBLY_OS, ASSEMBLY_REF, ASSEMBLY_REF_PROCESSOR, ASSEMBLY_REF_OS, FILE_TABLE,
    EXPORTED_TYPE, MANIFEST_RESOURCE, NESTED_CLASS, GENERIC_PARAM, METHOD_SPEC, GENERIC_PARAM_CONSTRAINT,
    // A column that is named for a table holds a row of it. These hold a row of one of several.
    TYPE_DEF_OR_REF = 64, HAS_CONSTANT, HAS_ATTRIBUTE, HAS_MARSHAL, HAS_SECURITY, MEMBER_PARENT, HAS_SEMANTICS,
    METHOD_DEF_OR_REF, FORWARDED, IMPLEMENTATION, ATTRIBUTE_TYPE, SCOPE,
    STRING, GUID, BLOB, U16, U32,
};

struct list {
    uint8_t count, items[MAX_CHOICES];
};

#define LIST(...) {sizeof((uint8_t[]){__VA_ARGS__}), {__VA_ARGS__}}
#define CHOICE(column, bits, ...) [(column) - TYPE_DEF_OR_REF] = {bits, LIST(__VA_ARGS__)}

static const struct choice {
    int tag_bits;
    struct list tables;
} choices[] = {
    CHOICE(TYPE_DEF_OR_REF, 2, TYPE_DEF, TYPE_REF, TYPE_SPEC),
    CHOICE(HAS_CONSTANT, 2, FIELD, PARAM, PROPERTY),
    CHOICE(HAS_ATTRIBUTE, 5, METHOD_DEF, FIELD, TYPE_REF, TYPE_DEF, PARAM, INTERFACE_IMPL, MEMBER_REF, MODULE,
           DECL_SECURITY, PROPERTY, EVENT, STAND_ALONE_SIG, MODULE_REF, TYPE_SPEC, ASSEMBLY, ASSEMBLY_REF,
           FILE_TABLE, EXPORTED_TYPE, MANIFEST_RESOURCE, GENERIC_PARAM, GENERIC_PARAM_CONSTRAINT, METHOD_SPEC),
    CHOICE(HAS_MARSHAL, 1, FIELD, PARAM),
    CHOICE(HAS_SECURITY, 2, TYPE_DEF, METHOD_DEF, ASSEMBLY),
    CHOICE(MEMBER_PARENT, 3, TYPE_DEF, TYPE_REF, MODULE_REF, METHOD_DEF, TYPE_SPEC),
    CHOICE(HAS_SEMANTICS, 1, EVENT, PROPERTY),
    CHOICE(METHOD_DEF_OR_REF, 1, METHOD_DEF, MEMBER_REF),
    CHOICE(FORWARDED, 1, FIELD, METHOD_DEF),
    CHOICE(IMPLEMENTATION, 2, FILE_TABLE, ASSEMBLY_REF, EXPORTED_TYPE),
    CHOICE(ATTRIBUTE_TYPE, 3, METHOD_DEF, MEMBER_REF),
    CHOICE(SCOPE, 2, MODULE, MODULE_REF, ASSEMBLY_REF, TYPE_REF),
};

// The tables follow one another, so finding the last takes the width of a row in each.
static const struct list columns[METADATA_TABLES] = {
    [MODULE] = LIST(U16, STRING, GUID, GUID, GUID),
    [TYPE_REF] = LIST(SCOPE, STRING, STRING),
    [TYPE_DEF] = LIST(U32, STRING, STRING, TYPE_DEF_OR_REF, FIELD, METHOD_DEF),
    [FIELD_POINTER] = LIST(FIELD),
    [FIELD] = LIST(U16, STRING, BLOB),
    [METHOD_POINTER] = LIST(METHOD_DEF),
    [METHOD_DEF] = LIST(U32, U16, U16, STRING, BLOB, PARAM),
    [PARAM_POINTER] = LIST(PARAM),
    [PARAM] = LIST(U16, U16, STRING),
    [INTERFACE_IMPL] = LIST(TYPE_DEF, TYPE_DEF_OR_REF),
    [MEMBER_REF] = LIST(MEMBER_PARENT, STRING, BLOB),
    [CONSTANT] = LIST(U16, HAS_CONSTANT, BLOB),
    [CUSTOM_ATTRIBUTE] = LIST(HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB),
    [FIELD_MARSHAL] = LIST(HAS_MARSHAL, BLOB),
    [DECL_SECURITY] = LIST(U16, HAS_SECURITY, BLOB),
    [CLASS_LAYOUT] = LIST(U16, U32, TYPE_DEF),
    [FIELD_LAYOUT] = LIST(U32, FIELD),
    [STAND_ALONE_SIG] = LIST(BLOB),
    [EVENT_MAP] = LIST(TYPE_DEF, EVENT),
    [EVENT_POINTER] = LIST(EVENT),
    [EVENT] = LIST(U16, STRING, TYPE_DEF_OR_REF),
    [PROPERTY_MAP] = LIST(TYPE_DEF, PROPERTY),
    [PROPERTY_POINTER] = LIST(PROPERTY),
    [PROPERTY] = LIST(U16, STRING, BLOB),
    [METHOD_SEMANTICS] = LIST(U16, METHOD_DEF, HAS_SEMANTICS),
    [METHOD_IMPL] = LIST(TYPE_DEF, METHOD_DEF_OR_REF, METHOD_DEF_OR_REF),
    [MODULE_REF] = LIST(STRING),
    [TYPE_SPEC] = LIST(BLOB),
    [IMPL_MAP] = LIST(U16, FORWARDED, STRING, MODULE_REF),
    [FIELD_RVA] = LIST(U32, FIELD),
    [ENC_LOG] = LIST(U32, U32),
    [ENC_MAP] = LIST(U32),
    [ASSEMBLY] = LIST(U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING),
    [ASSEMBLY_PROCESSOR] = LIST(U32),
    [ASSEMBLY_OS] = LIST(U32, U32, U32),
    [ASSEMBLY_REF] = LIST(U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB),
    [ASSEMBLY_REF_PROCESSOR] = LIST(U32, ASSEMBLY_REF),
    [ASSEMBLY_REF_OS] = LIST(U32, U32, U32, ASSEMBLY_REF),
    [FILE_TABLE] = LIST(U32, STRING, BLOB),
    [EXPORTED_TYPE] = LIST(U32, U32, STRING, STRING, IMPLEMENTATION),
    [MANIFEST_RESOURCE] = LIST(U32, U32, STRING, IMPLEMENTATION),
    [NESTED_CLASS] = LIST(TYPE_DEF, TYPE_DEF),
};

// Where the columns that are read are in their rows.
enum { TYPE_FLAGS, TYPE_NAME, TYPE_NAMESPACE, TYPE_METHODS = 5 };
enum { FIELD_NAME = 1, MEMBER_NAME = 1, METHOD_BODY = 0, METHOD_NAME = 3 };
enum { NESTED_INNER, NESTED_OUTER };
// clang-format on

#define TYPE_IS_NESTED(flags) (((flags)&7) > 1)

static size_t column_bytes(const struct metadata *metadata, enum column column)
{
    if (column >= U16)
        return column == U16 ? 2 : 4;
    if (column >= STRING)
        return metadata->heap_sizes >> (column - STRING) & 1 ? 4 : 2;
    if (column < TYPE_DEF_OR_REF)
        return metadata->rows[column] > UINT16_MAX ? 4 : 2;
    const struct choice *choice = &choices[column - TYPE_DEF_OR_REF];
    list_for_each (table, &choice->tables)
        if (metadata->rows[*table] > (uint32_t)UINT16_MAX >> choice->tag_bits)
            return 4;
    return 2;
}

// Of a row's first columns.
static size_t bytes_before(const struct metadata *metadata, enum column table, int place)
{
    size_t bytes = 0;
    for (int i = 0; i < MIN(place, columns[table].count); i++)
        bytes += column_bytes(metadata, columns[table].items[i]);
    return bytes;
}

// 0 for a row that is not there.
static uint32_t cell(const struct metadata *metadata, enum column table, uint32_t row, int place)
{
    if (!row || row > metadata->rows[table])
        return 0;
    uint64_t address = metadata->tables[table] + (row - 1) * bytes_before(metadata, table, MAX_COLUMNS) +
                       bytes_before(metadata, table, place);
    return column_bytes(metadata, columns[table].items[place]) == 2 ? memory_u16(metadata->memory, address)
                                                                    : memory_u32(metadata->memory, address);
}

static const char *text_in(const struct metadata *metadata, enum column table, uint32_t row, int place,
                           struct arena *arena)
{
    uint32_t offset = cell(metadata, table, row, place);
    return offset && offset < metadata->string_bytes
               ? memory_text(metadata->memory, metadata->strings + offset,
                             MIN(metadata->string_bytes - offset, MAX_NAME_BYTES), arena)
               : NULL;
}

static bool open_tables(struct metadata *metadata, uint64_t address, uint32_t size)
{
    struct {
        uint8_t unused[6], heap_sizes, reserved;
        uint64_t present, sorted;
    } header;
    if (!memory_read(metadata->memory, address, &header, sizeof(header)))
        return false;
    metadata->heap_sizes = header.heap_sizes;
    uint64_t at = address + sizeof(header);
    for (size_t table = 0; table < COUNT_OF(metadata->rows); table++) {
        if (!(header.present >> table & 1))
            continue;
        if ((metadata->rows[table] = memory_u32(metadata->memory, at)) > MAX_ROWS)
            return false;
        at += sizeof(uint32_t);
    }
    at += header.heap_sizes & HAS_EXTRA_WORD ? sizeof(uint32_t) : 0;
    for (int table = 0; table < METADATA_TABLES; table++) {
        metadata->tables[table] = at;
        at += metadata->rows[table] * bytes_before(metadata, table, MAX_COLUMNS);
    }
    return at - address <= size;
}

bool metadata_open(struct metadata *metadata, const struct memory *memory, uint64_t address)
{
    *metadata = (struct metadata){.memory = memory, .address = address};
    struct {
        char signature[4];
        uint32_t unused[2], version_bytes;
    } root;
    if (!memory_read(memory, address, &root, sizeof(root)) || memcmp(root.signature, SIGNATURE, 4) != 0)
        return false;
    uint64_t at = address + sizeof(root) + root.version_bytes + 4;
    int streams = MIN(memory_u16(memory, at - 2), MAX_STREAMS);
    bool has_tables = false;
    for (int i = 0; i < streams; i++) {
        struct {
            uint32_t offset, size;
            char name[36];
        } stream = {0};
        memory->read(memory, at, &stream, sizeof(stream) - 4);
        at += offsetof(typeof(stream), name) + (strlen(stream.name) + 4) / 4 * 4;
        if (text_equals(stream.name, "#~"))
            has_tables = open_tables(metadata, address + stream.offset, stream.size);
        if (text_equals(stream.name, "#Strings")) {
            metadata->strings = address + stream.offset;
            metadata->string_bytes = stream.size;
        }
    }
    return has_tables && metadata->strings;
}

// A step that begins below the assembly's mapping can be read only page by page.
static size_t read_up_to(const struct memory *memory, uint64_t end, char *buffer)
{
    if (memory_read(memory, end - SEARCH_STEP_BYTES, buffer, SEARCH_STEP_BYTES))
        return SEARCH_STEP_BYTES;
    size_t size = 0;
    while (size < SEARCH_STEP_BYTES &&
           memory_read(memory, end - size - MEMORY_PAGE_BYTES,
                       buffer + SEARCH_STEP_BYTES - size - MEMORY_PAGE_BYTES, MEMORY_PAGE_BYTES))
        size += MEMORY_PAGE_BYTES;
    return size;
}

// The last multiple of four before `address` that has this signature, or 0.
static uint64_t search_back(const struct memory *memory, uint64_t address, const char *signature,
                            size_t length)
{
    AUTO_FREE char *buffer = must(malloc(SEARCH_STEP_BYTES));
    uint64_t end = (address | (MEMORY_PAGE_BYTES - 1)) + 1;
    for (size_t size = SEARCH_STEP_BYTES, searched = 0;
         size == SEARCH_STEP_BYTES && searched < FARTHEST_START_BYTES; searched += size, end -= size) {
        size = read_up_to(memory, end, buffer);
        for (size_t back = length; back <= size; back += 4)
            if (end - back < address && memcmp(buffer + SEARCH_STEP_BYTES - back, signature, length) == 0)
                return end - back;
    }
    return 0;
}

uint64_t metadata_find(const struct memory *memory, uint64_t string)
{
    uint64_t start = string;
    for (int tries = 0; tries < MAX_STARTS_TRIED && string - start < FARTHEST_START_BYTES; tries++) {
        struct metadata metadata;
        start = search_back(memory, start, SIGNATURE, strlen(SIGNATURE));
        if (!start ||
            (metadata_open(&metadata, memory, start) && string - metadata.strings < metadata.string_bytes))
            return start;
    }
    return 0;
}

// The table is sorted.
static uint32_t enclosing_type(const struct metadata *metadata, uint32_t type)
{
    for (uint32_t low = 1, high = metadata->rows[NESTED_CLASS] + 1; low < high;) {
        uint32_t middle = low + (high - low) / 2, inner = cell(metadata, NESTED_CLASS, middle, NESTED_INNER);
        if (inner == type)
            return cell(metadata, NESTED_CLASS, middle, NESTED_OUTER);
        *(inner < type ? &low : &high) = middle + (inner < type);
    }
    return 0;
}

const char *metadata_type_name(const struct metadata *metadata, uint32_t type, struct arena *arena)
{
    const char *name = text_in(metadata, TYPE_DEF, type, TYPE_NAME, arena);
    for (int depth = 0; name && TYPE_IS_NESTED(cell(metadata, TYPE_DEF, type, TYPE_FLAGS)); depth++) {
        type = depth < MAX_NESTING ? enclosing_type(metadata, type) : 0;
        const char *outer = text_in(metadata, TYPE_DEF, type, TYPE_NAME, arena);
        name = outer ? arena_printf(arena, "%s+%s", outer, name) : NULL;
    }
    const char *namespace = name ? text_in(metadata, TYPE_DEF, type, TYPE_NAMESPACE, arena) : NULL;
    return namespace ? arena_printf(arena, "%s.%s", namespace, name) : name;
}

const char *metadata_method_name(const struct metadata *metadata, uint32_t type, uint32_t method,
                                 struct arena *arena)
{
    uint32_t first = cell(metadata, TYPE_DEF, type, TYPE_METHODS),
             end = type == metadata->rows[TYPE_DEF] ? UINT32_MAX
                                                    : cell(metadata, TYPE_DEF, type + 1, TYPE_METHODS);
    return first && method >= first && method < end
               ? text_in(metadata, METHOD_DEF, method, METHOD_NAME, arena)
               : NULL;
}

const char *metadata_field_name(const struct metadata *metadata, uint32_t field, struct arena *arena)
{
    return text_in(metadata, FIELD, field, FIELD_NAME, arena);
}

uint32_t metadata_find_type(const struct metadata *metadata, const char *name)
{
    for (uint32_t type = 1; type <= MIN(metadata->rows[TYPE_DEF], MAX_SEARCHED_TYPES); type++) {
        AUTO_ARENA struct arena arena = {0};
        const char *last_part = text_in(metadata, TYPE_DEF, type, TYPE_NAME, &arena);
        if (last_part && text_ends_with(name, last_part) &&
            text_equals(metadata_type_name(metadata, type, &arena), name))
            return type;
    }
    return 0;
}

// The IL is in the same section of the image as the metadata. Every byte of it is tried as an opcode.
text_list metadata_callees(const struct metadata *metadata, uint32_t method, struct arena *arena)
{
    const struct memory *memory = metadata->memory;
    uint64_t header = search_back(memory, metadata->address, CLI_HEADER, sizeof(CLI_HEADER) - 1);
    uint32_t place = cell(metadata, METHOD_DEF, method, METHOD_BODY),
             own_place = memory_u32(memory, header + sizeof(CLI_HEADER) - 1);
    uint64_t body = metadata->address - own_place + place;
    uint16_t first = memory_u16(memory, body);
    uint64_t code = body + (BODY_IS_TINY(first) ? 1 : (first >> 12) * sizeof(uint32_t));
    uint32_t size = BODY_IS_TINY(first) ? (uint8_t)first >> 2 : memory_u32(memory, body + sizeof(uint32_t));
    text_list callees = {0};
    if (metadata->address - header > own_place || !place || size > LONGEST_BODY_BYTES)
        return callees;
    for (uint32_t at = 0; at < size && callees.count < MAX_CALLEES; at++) {
        uint8_t opcode = memory_u8(memory, code + at);
        uint32_t token =
            opcode == OPCODE_CALL || opcode == OPCODE_CALLVIRT ? memory_u32(memory, code + at + 1) : 0;
        enum column table = token >> 24;
        if (table == MEMBER_REF || table == METHOD_DEF)
            *list_append(arena, &callees) = text_in(metadata, table, token & MAX_ROWS,
                                                    table == MEMBER_REF ? MEMBER_NAME : METHOD_NAME, arena);
    }
    return callees.count < MAX_CALLEES ? callees : (text_list){0};
}

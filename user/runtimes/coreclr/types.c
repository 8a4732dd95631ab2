// Names CoreCLR's classes and methods, and finds their fields.
#include "runtimes/coreclr/types.h"

#include <unistr.h>

#include "runtimes/coreclr/metadata.h"

// In a MethodTable.
#define CLASS_IS_ARRAY(flags) (((flags)&0xc0000) == 0x80000)
#define CLASS_MORE_FLAGS_OFFSET 8
#define CLASS_HAS_OTHER_MODULE 0x10 // before .NET 9, in a generic class that can be unloaded
#define CLASS_AUXILIARY_OFFSET 32
#define CLASS_DETAILS_OFFSET 40
#define DETAILS_ARE_SHARED 3 // so the pointer is to the class that has them
#define DETAILS_FIELDS_OFFSET 24
// From .NET 9, these lie before a class's auxiliary data.
#define STATICS_BYTES_BEFORE 24
#define STATICS_CLASS_BYTES_BEFORE 8

#define CHUNK_BYTES 24
#define CHUNK_TOKEN_OFFSET 18
#define ROW_BITS 24
#define METHOD_IS_GENERATED(flags) (((flags)&7) == 7)
#define MAX_GENERATED_NAME_BYTES 128

#define MAX_FIELDS 256
// The higher bits can hold a hash of the name.
#define FIELD_ROW_MASK 0x1ffff
#define FIELD_OFFSET_MASK 0x7ffffff

#define STRING_LENGTH_OFFSET 8
#define STRING_TEXT_OFFSET 12

// An assembly's simple name is in its metadata, which is searched for from there, once.
static bool open_module(struct clr *clr, const struct memory *memory, uint64_t module,
                        struct metadata *metadata)
{
    uint64_t name = module ? memory_u64(memory, module + clr->module_name_offset) : 0;
    if (!name)
        return false;
    struct cached_module *cached = clr->modules, *end = cached + MIN(clr->modules_cached, CACHED_MODULES);
    while (cached < end && cached->name != name)
        cached++;
    // Another assembly can take the place of one that has been unloaded.
    if (cached < end && (!cached->metadata || (metadata_open(metadata, memory, cached->metadata) &&
                                               name - metadata->strings < metadata->string_bytes)))
        return cached->metadata;
    if (cached == end)
        cached = &clr->modules[clr->modules_cached++ % CACHED_MODULES];
    *cached = (struct cached_module){name, metadata_find(clr->memory, name)};
    return metadata_open(metadata, memory, cached->metadata);
}

static bool open_class(struct clr *clr, const struct memory *memory, uint64_t class,
                       struct metadata *metadata)
{
    if (clr->version->major < 9 &&
        memory_u16(memory, class + CLASS_MORE_FLAGS_OFFSET) & CLASS_HAS_OTHER_MODULE)
        return false;
    return open_module(clr, memory, memory_u64(memory, class + CLASS_MODULE_OFFSET), metadata);
}

uint32_t types_class_row(const struct clr *clr, const struct memory *memory, uint64_t class)
{
    return memory_u32(memory, class + CLASS_MORE_FLAGS_OFFSET) >> (clr->version->major < 9 ? 16 : 8);
}

const char *types_class_name(struct clr *clr, const struct memory *memory, uint64_t class,
                             struct arena *arena)
{
    struct metadata metadata;
    if (!open_class(clr, memory, class, &metadata))
        return NULL;
    return CLASS_IS_ARRAY(memory_u32(memory, class))
               ? "System.Array"
               : metadata_type_name(&metadata, types_class_row(clr, memory, class), arena);
}

struct definition {
    bool is_generated;
    uint64_t class; // 0 if it is generated, or cannot be read
    uint32_t row;
};

static struct definition definition_of(const struct clr *clr, const struct memory *memory, uint64_t method)
{
    struct {
        uint16_t token;
        uint8_t place_in_chunk, unused[3];
        uint16_t flags;
    } header;
    if (!memory_read(memory, method, &header, sizeof(header)))
        return (struct definition){0};
    if (METHOD_IS_GENERATED(header.flags))
        return (struct definition){.is_generated = true};
    uint64_t chunk = method - CHUNK_BYTES - sizeof(uint64_t) * header.place_in_chunk;
    int bits = clr->version->method_token_bits;
    uint32_t token =
        (uint32_t)memory_u16(memory, chunk + CHUNK_TOKEN_OFFSET) << bits | header.token % (1U << bits);
    return (struct definition){false, memory_u64(memory, chunk), token % (1U << ROW_BITS)};
}

struct method_name types_method_name(struct clr *clr, const struct memory *memory, uint64_t method,
                                     struct arena *arena)
{
    struct definition definition = definition_of(clr, memory, method);
    if (definition.is_generated) {
        uint64_t name = memory_u64(memory, method + (clr->version->major < 9 ? 24 : 32));
        return (struct method_name){memory_text(memory, name, MAX_GENERATED_NAME_BYTES, arena), true};
    }
    uint32_t class_row = types_class_row(clr, memory, definition.class);
    struct metadata metadata;
    // The two rows come from different places, so their agreeing shows that both were read rightly.
    const char *name = open_class(clr, memory, definition.class, &metadata)
                           ? metadata_method_name(&metadata, class_row, definition.row, arena)
                           : NULL,
               *class_name = name ? metadata_type_name(&metadata, class_row, arena) : NULL;
    return (struct method_name){class_name ? arena_printf(arena, "%s.%s", class_name, name) : NULL, false};
}

text_list types_callees(struct clr *clr, uint64_t method, struct arena *arena)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(clr->memory);
    struct definition definition = definition_of(clr, &cache->memory, method);
    struct metadata metadata;
    return open_class(clr, &cache->memory, definition.class, &metadata)
               ? metadata_callees(&metadata, definition.row, arena)
               : (text_list){0};
}

uint64_t types_class_place(struct clr *clr, const char *name)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(clr->memory);
    struct metadata metadata;
    uint32_t row = clr->core_types && open_module(clr, &cache->memory, clr->core_library, &metadata)
                       ? metadata_find_type(&metadata, name)
                       : 0;
    return row ? clr->core_types + row * sizeof(uint64_t) : 0;
}

// As its FieldDesc has it; -1 if there is none.
static int64_t find_field(struct clr *clr, uint64_t class, const char *name)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(clr->memory);
    const struct memory *memory = &cache->memory;
    uint64_t details = memory_u64(memory, class + CLASS_DETAILS_OFFSET);
    if (details & DETAILS_ARE_SHARED) {
        class = details & ~(uint64_t)DETAILS_ARE_SHARED;
        details = memory_u64(memory, class + CLASS_DETAILS_OFFSET);
    }
    struct metadata metadata;
    if (!open_class(clr, memory, class, &metadata))
        return -1;
    struct {
        uint64_t class;
        uint32_t row, offset;
    } field;
    uint64_t fields = memory_u64(memory, details + DETAILS_FIELDS_OFFSET);
    for (int i = 0;
         i < MAX_FIELDS && memory_read(memory, fields + i * sizeof(field), &field, sizeof(field)) &&
         field.class == class;
         i++) {
        AUTO_ARENA struct arena arena = {0};
        if (text_equals(metadata_field_name(&metadata, field.row & FIELD_ROW_MASK, &arena), name))
            return field.offset & FIELD_OFFSET_MASK;
    }
    return -1;
}

uint32_t types_field_offset(struct clr *clr, uint64_t class, const char *name)
{
    int64_t offset = find_field(clr, class, name);
    return offset < 0 ? 0 : offset + sizeof(uint64_t);
}

uint64_t types_static_address(struct clr *clr, uint64_t class, const char *name)
{
    uint64_t auxiliary = memory_u64(clr->memory, class + CLASS_AUXILIARY_OFFSET), statics = clr->core_statics;
    // The low bit says that the class has not been initialized yet.
    if (clr->version->major >= 9 && memory_u64(clr->memory, auxiliary - STATICS_CLASS_BYTES_BEFORE) == class)
        statics = memory_u64(clr->memory, auxiliary - STATICS_BYTES_BEFORE) & ~UINT64_C(1);
    int64_t offset = statics ? find_field(clr, class, name) : -1;
    return offset < 0 ? 0 : statics + offset;
}

const char *types_string(const struct clr *clr, uint64_t object, struct arena *arena)
{
    uint16_t text[MAX_NAME_CHARACTERS];
    size_t length = MIN(memory_u32(clr->memory, object + STRING_LENGTH_OFFSET), COUNT_OF(text)), size = 0;
    if (!length || !memory_read(clr->memory, object + STRING_TEXT_OFFSET, text, length * sizeof(*text)) ||
        clr_class_of(clr->memory, object) != clr->string_class)
        return NULL;
    AUTO_FREE uint8_t *bytes = u16_to_u8(text, length, NULL, &size);
    return bytes ? arena_printf(arena, "%.*s", (int)size, bytes) : NULL;
}

// Reads Java objects and classes from outside.
#include "runtimes/hotspot/objects.h"

#include <unistr.h>

#include "frame_layout.h"
#include "runtimes/hotspot/varint.h"

#define MAX_SYMBOL_BYTES 512
#define MAX_ANCESTORS 32
#define MAX_FIELDS 256
#define ARRAY_U1_U2_DATA 4

void objects_prepare(struct objects *objects, const struct memory *memory, const struct layout *layout,
                     const struct hotspot_symbols *symbols, bool generational_zgc)
{
    *objects = (struct objects){
        .memory = memory,
        .layout = layout,
        .references =
            {
                .base = memory_u64(memory, layout->oop_base),
                .identity_mask = UINT64_MAX,
                .shift = memory_u8(memory, layout->oop_shift) & 31,
                .compressed = memory_u8(memory, hotspot_address(symbols, SYM_COMPRESSED_OOPS)),
                .shifted = generational_zgc,
                .has_fixed_shift = ARCH_Z_FIXED_SHIFT,
                .by_handle = layout_has(layout->oop_handle),
                // From JDK 27 they always are, and there is no flag.
                .compressed_classes = !hotspot_address(symbols, SYM_COMPRESSED_CLASSES) ||
                                      memory_u8(memory, hotspot_address(symbols, SYM_COMPRESSED_CLASSES)),
                .compact_headers = memory_u8(memory, hotspot_address(symbols, SYM_COMPACT_HEADERS)),
            },
        .class_base = memory_u64(memory, layout->class_base),
        .class_shift = memory_u8(memory, layout->class_shift) & 31,
    };
}

uint64_t objects_handle(const struct objects *objects, uint64_t address)
{
    return objects_root(objects,
                        objects->references.by_handle ? memory_u64(objects->memory, address) : address);
}

uint64_t objects_root(const struct objects *objects, uint64_t address)
{
    uint64_t reference = memory_u64(objects->memory, address);
    if (reference & objects->refused_colours)
        return 0;
    return forwarding_follow(&objects->forwarding, objects->memory, objects->layout, reference,
                             java_address(&objects->references, reference));
}

uint64_t objects_field(const struct objects *objects, uint64_t object, uint32_t offset)
{
    if (!object || !offset)
        return 0;
    if (!objects->references.compressed)
        return objects_root(objects, object + offset);
    uint64_t narrow = memory_u32(objects->memory, object + offset);
    return narrow ? objects->references.base + (narrow << objects->references.shift) : 0;
}

struct java_array objects_array(const struct objects *objects, uint64_t array)
{
    uint64_t class = objects_class_of(objects, array);
    int32_t layout = (int32_t)memory_u32(objects->memory, class + objects->layout->class_layout_helper);
    if (layout >= 0) // it is no array
        return (struct java_array){0};
    return (struct java_array){
        array, memory_u32(objects->memory, array + java_array_length_offset(&objects->references)),
        (uint8_t)(layout >> 16)};
}

uint64_t objects_element(const struct objects *objects, const struct java_array *array, uint32_t index)
{
    uint64_t bytes = objects->references.compressed ? sizeof(uint32_t) : sizeof(uint64_t);
    return objects_field(objects, array->address + index * bytes, array->header_bytes);
}

uint64_t objects_decode_class(const struct objects *objects, uint64_t bits)
{
    return bits && objects->references.compressed_classes
               ? objects->class_base + (bits << objects->class_shift)
               : bits;
}

uint64_t objects_class_bits(const struct objects *objects, uint64_t object)
{
    uint64_t header[2];
    if (!object || !memory_read(objects->memory, object, header, sizeof(header)))
        return 0;
    if (objects->references.compact_headers)
        return header[0] >> COMPACT_CLASS_SHIFT;
    return objects->references.compressed_classes ? (uint32_t)header[1] : header[1];
}

uint64_t objects_class_of(const struct objects *objects, uint64_t object)
{
    return objects_decode_class(objects, objects_class_bits(objects, object));
}

static char *symbol_text(const struct objects *objects, uint64_t symbol, struct arena *arena)
{
    size_t length = memory_u16(objects->memory, symbol + objects->layout->symbol_length);
    length = MIN(length, MAX_SYMBOL_BYTES);
    char *text = arena_allocate(arena, length + 1);
    if (!length || !memory_read(objects->memory, symbol + objects->layout->symbol_body, text, length))
        return NULL;
    // No name holds a NUL, and freed memory usually does.
    return strlen(text) == length ? text : NULL;
}

const char *objects_class_name(const struct objects *objects, uint64_t class, struct arena *arena)
{
    char *name =
        symbol_text(objects, memory_u64(objects->memory, class + objects->layout->class_name), arena);
    for (char *slash = name; slash && (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

const char *objects_pool_text(const struct objects *objects, uint64_t pool, uint32_t index,
                              struct arena *arena)
{
    uint64_t entry = pool + objects->layout->constant_pool_size + index * sizeof(uint64_t);
    // Before JDK 11 the lowest bit is a tag.
    return symbol_text(objects, memory_u64(objects->memory, entry) & ~UINT64_C(1), arena);
}

uint64_t objects_find_ancestor(const struct objects *objects, uint64_t class, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    for (int i = 0; class && i < MAX_ANCESTORS; i++) {
        if (text_equals(objects_class_name(objects, class, &arena), name))
            return class;
        class = memory_u64(objects->memory, class + objects->layout->class_super);
    }
    return 0;
}

static uint32_t find_in_field_array(const struct objects *objects, uint64_t class, uint64_t pool,
                                    const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    uint64_t fields = memory_u64(objects->memory, class + objects->layout->class_fields) + ARRAY_U1_U2_DATA;
    size_t count = memory_u16(objects->memory, class + objects->layout->class_field_count);
    for (size_t i = 0; i < MIN(count, MAX_FIELDS); i++) {
        struct {
            uint16_t access, name, signature, initial_value;
            uint32_t tagged_offset;
        } field;
        if (!memory_read(objects->memory, fields + i * sizeof(field), &field, sizeof(field)))
            break;
        if (text_equals(objects_pool_text(objects, pool, field.name, &arena), name))
            return field.tagged_offset >> 2;
    }
    return 0;
}

// From JDK 21.
static uint32_t find_in_field_stream(const struct objects *objects, uint64_t class, uint64_t pool,
                                     const char *name)
{
    // Each of these flags adds a number to its field's entry.
    const struct layout *layout = objects->layout;
    uint32_t with_extra = layout_bit(layout->field_initialized) | layout_bit(layout->field_generic) |
                          layout_bit(layout->field_contended) | layout_bit(layout->field_flat) |
                          layout_bit(layout->field_null_marker);
    AUTO_ARENA struct arena arena = {0};
    uint64_t array = memory_u64(objects->memory, class + objects->layout->class_field_stream);
    struct varint_stream stream = {objects->memory, array + ARRAY_U1_U2_DATA, .skips_zero = true};
    uint32_t count = varint_next(&stream);
    varint_next(&stream); // the number of injected fields, which come last
    for (uint32_t i = 0; i < MIN(count, MAX_FIELDS) && !stream.failed; i++) {
        uint32_t name_index = varint_next(&stream);
        varint_next(&stream); // signature
        uint32_t offset = varint_next(&stream);
        varint_next(&stream); // access
        uint32_t flags = varint_next(&stream);
        for (int extra = __builtin_popcount(flags & with_extra); extra; extra--)
            varint_next(&stream);
        if (text_equals(objects_pool_text(objects, pool, name_index, &arena), name))
            return offset;
    }
    return 0;
}

uint32_t objects_field_offset(const struct objects *objects, uint64_t class, const char *name)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(objects->memory);
    struct objects cached = *objects;
    cached.memory = &cache->memory;
    uint64_t pool = memory_u64(cached.memory, class + objects->layout->class_constants);
    return layout_has(objects->layout->class_field_stream) ? find_in_field_stream(&cached, class, pool, name)
                                                           : find_in_field_array(&cached, class, pool, name);
}

static const char *array_text(const struct objects *objects, uint64_t array, bool bytes_are_utf16,
                              struct arena *arena)
{
    uint64_t class = objects_class_of(objects, array);
    const char *type = objects_class_name(objects, class, arena);
    bool of_chars = text_equals(type, "[C"), utf16 = of_chars || bytes_are_utf16;
    if (!of_chars && !text_equals(type, "[B"))
        return NULL;
    size_t length_offset = java_array_length_offset(&objects->references);
    size_t count = memory_u32(objects->memory, array + length_offset) / (utf16 && !of_chars ? 2 : 1);
    count = MIN(count, MAX_STRING_CHARACTERS);
    uint8_t header_bytes = memory_u32(objects->memory, class + objects->layout->class_layout_helper) >> 16;
    uint8_t bytes[2 * MAX_STRING_CHARACTERS];
    if (!memory_read(objects->memory, array + header_bytes, bytes, utf16 ? 2 * count : count))
        return NULL;
    uint16_t units[MAX_STRING_CHARACTERS];
    for (size_t i = 0; i < count; i++)
        units[i] = utf16 ? bytes[2 * i] | bytes[2 * i + 1] << 8 : bytes[i];
    uint8_t *text = arena_allocate(arena, 3 * count + 1), *end = text;
    for (size_t i = 0; i < count;) {
        ucs4_t character;
        i += u16_mbtouc(&character, units + i, count - i);
        end += u8_uctomb(end, character, 4);
    }
    return (const char *)text;
}

const char *objects_string(struct objects *objects, uint64_t string, struct arena *arena)
{
    uint64_t class = objects_class_of(objects, string);
    if (!text_equals(objects_class_name(objects, class, arena), "java.lang.String"))
        return array_text(objects, string, false, arena); // early JDK 8 names a thread with a char[]
    if (!objects->string_value_offset) {
        objects->string_value_offset = objects_field_offset(objects, class, "value");
        objects->string_coder_offset = objects_field_offset(objects, class, "coder");
    }
    bool utf16 =
        objects->string_coder_offset && memory_u8(objects->memory, string + objects->string_coder_offset);
    return array_text(objects, objects_field(objects, string, objects->string_value_offset), utf16, arena);
}

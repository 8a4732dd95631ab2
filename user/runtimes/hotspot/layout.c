// Reads the tables in which HotSpot describes its own structures.
#include "runtimes/hotspot/layout.h"

#define MAX_ENTRIES 4096
#define MAX_NAME_BYTES 64

#define AS_ROW(member, ...) {offsetof(struct layout, member), {__VA_ARGS__}},
static const struct wanted {
    size_t offset;
    const char *names[4];
} wanted[] = {HOTSPOT_LAYOUT(AS_ROW)};

struct reader {
    struct layout *layout;
    const struct memory *memory;
    const struct hotspot_symbols *symbols;
};

static uint64_t *member_of(struct layout *layout, const struct wanted *row)
{
    return (uint64_t *)((char *)layout + row->offset);
}

static void offer(struct layout *layout, const char *name, uint64_t value)
{
    for (const struct wanted *row = wanted; row < wanted + COUNT_OF(wanted); row++)
        for (const char *const *known_as = row->names; *known_as; known_as++)
            if (**known_as == *name && strcmp(*known_as, name) == 0)
                *member_of(layout, row) = value;
}

static uint64_t exported(const struct reader *reader, enum hotspot_symbol symbol)
{
    return memory_u64(reader->memory, hotspot_address(reader->symbols, symbol));
}

// A column of an entry, whose position is itself exported.
static uint64_t column(const struct reader *reader, uint64_t entry, enum hotspot_symbol position)
{
    return memory_u64(reader->memory, entry + exported(reader, position));
}

static void read_fields(const struct reader *reader, struct arena *arena)
{
    uint64_t entry = exported(reader, SYM_FIELDS), stride = exported(reader, SYM_FIELD_STRIDE);
    for (int i = 0; i < MAX_ENTRIES && stride; i++, entry += stride) {
        const char *type =
            memory_text(reader->memory, column(reader, entry, SYM_FIELD_TYPE_NAME_AT), MAX_NAME_BYTES, arena);
        const char *name =
            memory_text(reader->memory, column(reader, entry, SYM_FIELD_NAME_AT), MAX_NAME_BYTES, arena);
        if (!type || !name)
            break;
        bool is_static = (uint32_t)column(reader, entry, SYM_FIELD_IS_STATIC_AT);
        offer(reader->layout, arena_printf(arena, "%s::%s", type, name),
              column(reader, entry, is_static ? SYM_FIELD_ADDRESS_AT : SYM_FIELD_OFFSET_AT));
    }
}

static void read_types(const struct reader *reader, struct arena *arena)
{
    uint64_t entry = exported(reader, SYM_TYPES), stride = exported(reader, SYM_TYPE_STRIDE);
    for (int i = 0; i < MAX_ENTRIES && stride; i++, entry += stride) {
        const char *type =
            memory_text(reader->memory, column(reader, entry, SYM_TYPE_NAME_AT), MAX_NAME_BYTES, arena);
        if (!type)
            break;
        offer(reader->layout, type, column(reader, entry, SYM_TYPE_SIZE_AT));
    }
}

// The two tables of constants differ only in the width of their values.
static const struct constant_table {
    enum hotspot_symbol entries, stride, name_at, value_at;
    uint64_t mask;
} constant_tables[] = {
    {SYM_INTS, SYM_INT_STRIDE, SYM_INT_NAME_AT, SYM_INT_VALUE_AT, UINT32_MAX},
    {SYM_LONGS, SYM_LONG_STRIDE, SYM_LONG_NAME_AT, SYM_LONG_VALUE_AT, UINT64_MAX},
};

static void read_constants(const struct reader *reader, const struct constant_table *table,
                           struct arena *arena)
{
    uint64_t entry = exported(reader, table->entries), stride = exported(reader, table->stride);
    for (int i = 0; i < MAX_ENTRIES && stride; i++, entry += stride) {
        const char *name =
            memory_text(reader->memory, column(reader, entry, table->name_at), MAX_NAME_BYTES, arena);
        if (!name)
            break;
        offer(reader->layout, name, column(reader, entry, table->value_at) & table->mask);
    }
}

void layout_read(struct layout *layout, const struct memory *memory, const struct hotspot_symbols *symbols)
{
    for (const struct wanted *row = wanted; row < wanted + COUNT_OF(wanted); row++)
        *member_of(layout, row) = LAYOUT_MISSING;
    AUTO_ARENA struct arena arena = {0};
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(memory);
    struct reader reader = {layout, &cache->memory, symbols};
    read_fields(&reader, &arena);
    read_types(&reader, &arena);
    for (size_t i = 0; i < COUNT_OF(constant_tables); i++)
        read_constants(&reader, &constant_tables[i], &arena);
}

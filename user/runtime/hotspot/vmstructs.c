// The table in which HotSpot describes its own structures.
#include "runtime/hotspot/vmstructs.h"

#define MAX_ENTRIES 4096
#define MAX_NAME_BYTES 96

void vmstructs_read(struct vmstructs *table, const struct memory *process_memory,
                    const struct hotspot_symbols *symbols)
{
    AUTO_FREE struct memory_cache *cache = memory_cache_new(process_memory);
    const struct memory *memory = &cache->memory;
#define VALUE_OF(symbol) memory_u64(memory, hotspot_address(symbols, symbol))
    uint64_t entry = VALUE_OF(SYM_FIELDS), stride = VALUE_OF(SYM_FIELD_STRIDE);
    uint64_t type_at = VALUE_OF(SYM_FIELD_TYPE_NAME_AT), name_at = VALUE_OF(SYM_FIELD_NAME_AT);
    uint64_t offset_at = VALUE_OF(SYM_FIELD_OFFSET_AT), address_at = VALUE_OF(SYM_FIELD_ADDRESS_AT);
    *table = (struct vmstructs){0};
    for (int i = 0; i < MAX_ENTRIES && stride; i++, entry += stride) {
        struct vm_field field = {
            .type = memory_text(memory, memory_u64(memory, entry + type_at), MAX_NAME_BYTES, &table->arena),
            .name = memory_text(memory, memory_u64(memory, entry + name_at), MAX_NAME_BYTES, &table->arena),
            .offset = memory_u64(memory, entry + offset_at),
            .address = memory_u64(memory, entry + address_at),
        };
        if (!field.type || !field.name)
            break;
        *list_append(&table->arena, &table->fields) = field;
    }
}

void vmstructs_free(struct vmstructs *table)
{
    arena_free(&table->arena);
    *table = (struct vmstructs){0};
}

static const struct vm_field *find_field(const struct vmstructs *table, const char *type, const char *name)
{
    list_for_each (field, &table->fields)
        if (text_equals(field->name, name) && text_equals(field->type, type))
            return field;
    return NULL;
}

uint64_t vmstructs_static(const struct vmstructs *table, const char *type, const char *name)
{
    const struct vm_field *field = find_field(table, type, name);
    return field ? field->address : 0;
}

// The JVM's flags, by the table that it exports for debuggers.
#include "runtimes/hotspot/flags.h"

#define MAX_FLAGS 4096
#define MAX_NAME_BYTES 64

flag_list flags_list(const struct jvm *jvm, struct arena *arena)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(jvm->memory);
    const struct memory *memory = &cache->memory;
    const struct layout *layout = &jvm->layout;
    flag_list flags = {0};
    uint64_t entry = memory_u64(memory, layout->flags), count = memory_u64(memory, layout->flag_count);
    for (uint64_t i = 0; i < MIN(count, MAX_FLAGS); i++, entry += layout->flag_size) {
        const char *name =
            memory_text(memory, memory_u64(memory, entry + layout->flag_name), MAX_NAME_BYTES, arena);
        if (!name)
            break;
        *list_append(arena, &flags) = (struct flag){name, memory_u64(memory, entry + layout->flag_value)};
    }
    return flags;
}

uint64_t flags_address(const flag_list *flags, const char *name)
{
    list_for_each (flag, flags)
        if (text_equals(flag->name, name))
            return flag->address;
    return 0;
}

enum flag_state flags_read(const struct jvm *jvm, const flag_list *flags, const char *name)
{
    uint64_t address = flags_address(flags, name);
    uint8_t value;
    if (!address || !memory_read(jvm->memory, address, &value, sizeof(value)))
        return FLAG_ABSENT;
    return value ? FLAG_ON : FLAG_OFF;
}

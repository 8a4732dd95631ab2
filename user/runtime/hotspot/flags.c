// The JVM's flags, by the table that it exports for debuggers.
#include "runtime/hotspot/flags.h"

#define MAX_FLAGS 4096
#define MAX_NAME_BYTES 64

enum flag_state flags_read(const struct jvm *jvm, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE struct memory_cache *cache = memory_cache_new(jvm->memory);
    const struct memory *memory = &cache->memory;
    const struct layout *layout = &jvm->layout;
    uint64_t flag = memory_u64(memory, layout->flags), count = memory_u64(memory, layout->flag_count);
    for (uint64_t i = 0; i < MIN(count, MAX_FLAGS); i++, flag += layout->flag_size) {
        uint64_t text = memory_u64(memory, flag + layout->flag_name);
        uint8_t value;
        if (text_equals(memory_text(memory, text, MAX_NAME_BYTES, &arena), name) &&
            memory_read(memory, memory_u64(memory, flag + layout->flag_value), &value, sizeof(value)))
            return value ? FLAG_ON : FLAG_OFF;
    }
    return FLAG_ABSENT;
}

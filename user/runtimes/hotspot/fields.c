// The fields of Java objects, by name.
#include "runtimes/hotspot/fields.h"

#include "util/clock.h"

#define MAX_ANCESTORS 32
#define CACHED_FIELDS 128
// A class can be unloaded, and another take its place.
#define KEEP_NS (10 * NS_PER_S)

struct field_cache {
    struct cached_field {
        uint64_t class;
        const char *name;
        uint32_t offset;
    } fields[CACHED_FIELDS];
    size_t count;
    int64_t expiry_ns;
};

uint32_t fields_offset(struct jvm *jvm, uint64_t class, const char *name)
{
    if (!class)
        return 0;
    struct field_cache *cache = jvm->fields = jvm->fields ? jvm->fields : allocate_zeroed(sizeof(*cache));
    int64_t now_ns = clock_now_ns();
    if (now_ns > cache->expiry_ns || cache->count == CACHED_FIELDS) {
        cache->count = 0;
        cache->expiry_ns = now_ns + KEEP_NS;
    }
    for (size_t i = 0; i < cache->count; i++)
        if (cache->fields[i].class == class && cache->fields[i].name == name)
            return cache->fields[i].offset;
    struct cached_field *field = &cache->fields[cache->count++];
    *field = (struct cached_field){class, name, 0};
    // The furthest ancestor's counts, since an application's class may use the name again.
    for (int i = 0; class && i < MAX_ANCESTORS; i++) {
        uint32_t offset = objects_field_offset(&jvm->objects, class, name);
        field->offset = offset ? offset : field->offset;
        class = memory_u64(jvm->memory, class + jvm->layout.class_super);
    }
    return field->offset;
}

static uint32_t offset_in(struct jvm *jvm, uint64_t object, const char *name)
{
    return fields_offset(jvm, objects_class_of(&jvm->objects, object), name);
}

uint64_t fields_reference(struct jvm *jvm, uint64_t object, const char *name)
{
    return objects_field(&jvm->objects, object, offset_in(jvm, object, name));
}

int32_t fields_int(struct jvm *jvm, uint64_t object, const char *name)
{
    uint32_t offset = offset_in(jvm, object, name);
    return offset ? (int32_t)memory_u32(jvm->memory, object + offset) : 0;
}

int64_t fields_long(struct jvm *jvm, uint64_t object, const char *name)
{
    uint32_t offset = offset_in(jvm, object, name);
    return offset ? (int64_t)memory_u64(jvm->memory, object + offset) : 0;
}

uint64_t fields_static_reference(struct jvm *jvm, uint64_t class, const char *name)
{
    uint64_t mirror = objects_root(&jvm->objects, memory_u64(jvm->memory, class + jvm->layout.class_mirror));
    return objects_field(&jvm->objects, mirror, fields_offset(jvm, class, name));
}

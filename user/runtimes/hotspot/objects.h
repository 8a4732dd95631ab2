// Reads Java objects and classes from outside. The collector may move an object at any moment, so a caller
// checks that what it read is of the class that it expected. Addresses are 0 for null and for failure.
#pragma once

#include "runtimes/hotspot/forwarding.h"

struct objects {
    const struct memory *memory;
    const struct layout *layout;
    struct reference_format references;
    struct forwarding forwarding;
    uint64_t class_base;
    int class_shift;
    uint64_t refused_colours;     // a reference that has one of these bits reads as null
    uint32_t string_value_offset; // 0 until the first string is read
    uint32_t string_coder_offset;
};

void objects_prepare(struct objects *objects, const struct memory *memory, const struct layout *layout,
                     const struct hotspot_symbols *symbols, bool generational_zgc);

// Follows a reference in one of the JVM's own structures, a plain one outside the heap, and one that is a
// field of an object.
uint64_t objects_handle(const struct objects *objects, uint64_t address);
uint64_t objects_root(const struct objects *objects, uint64_t address);
uint64_t objects_field(const struct objects *objects, uint64_t object, uint32_t offset);

struct java_array {
    uint64_t address;
    uint32_t length;
    uint32_t header_bytes;
};

// Empty if it is not an array. Only one of references has elements to follow.
struct java_array objects_array(const struct objects *objects, uint64_t array);
uint64_t objects_element(const struct objects *objects, const struct java_array *array, uint32_t index);

uint64_t objects_class_of(const struct objects *objects, uint64_t object);

// The bits that an object's header has for its class, and the class that they stand for.
uint64_t objects_class_bits(const struct objects *objects, uint64_t object);
uint64_t objects_decode_class(const struct objects *objects, uint64_t bits);

// "java.lang.Thread", or NULL.
const char *objects_class_name(const struct objects *objects, uint64_t class, struct arena *arena);

// The text of entry `index` of a constant pool, or NULL.
const char *objects_pool_text(const struct objects *objects, uint64_t pool, uint32_t index,
                              struct arena *arena);

// The class, or its ancestor, that has this name.
uint64_t objects_find_ancestor(const struct objects *objects, uint64_t class, const char *name);

// The offset of a field that the class itself declares, or 0.
uint32_t objects_field_offset(const struct objects *objects, uint64_t class, const char *name);

// A java.lang.String as UTF-8, cut at 256 characters; NULL if it is not one.
const char *objects_string(struct objects *objects, uint64_t string, struct arena *arena);

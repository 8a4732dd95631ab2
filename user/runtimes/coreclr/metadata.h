// Reads names from an assembly's metadata (ECMA-335, part II, chapters 22 and 24), which is hostile memory.
#pragma once

#include "runtime/threads.h"

#define METADATA_TABLES 42 // up to NestedClass

struct metadata {
    const struct memory *memory;
    uint64_t address;
    uint64_t strings;
    uint32_t string_bytes;
    uint8_t heap_sizes;
    uint32_t rows[64];
    uint64_t tables[METADATA_TABLES];
};

// Where the metadata starts that has this string in its heap, or 0.
uint64_t metadata_find(const struct memory *memory, uint64_t string);

bool metadata_open(struct metadata *metadata, const struct memory *memory, uint64_t address);

// These take rows, which count from 1, and give NULL for what cannot be read.

// As in "Shop.Order+Line".
const char *metadata_type_name(const struct metadata *metadata, uint32_t type, struct arena *arena);
// NULL also if it is not a method of that type.
const char *metadata_method_name(const struct metadata *metadata, uint32_t type, uint32_t method,
                                 struct arena *arena);
const char *metadata_field_name(const struct metadata *metadata, uint32_t field, struct arena *arena);

// The row of the type with this full name, or 0.
uint32_t metadata_find_type(const struct metadata *metadata, const char *name);

// What a method's IL calls, as struct runtime_stacks asks.
text_list metadata_callees(const struct metadata *metadata, uint32_t method, struct arena *arena);

// The runtime's own table of its program's functions, the pclntab, which stripping leaves in.
#pragma once

#include "runtimes/go/sections.h"
#include "util/optional.h"

// Each address is the file's own.
struct go_function_table {
    uint64_t count; // 0 if there is no table
    uint64_t entries;
    uint64_t names;
    uint64_t text;
    uint64_t values; // lists of those that change along a function's code
    uint8_t instruction_bytes;
    uint8_t flags_offset; // in a function's description
};

struct go_function {
    uint64_t start, end; // both 0 if there is none
};

struct go_function_table go_function_table_find(const struct elf_image *file,
                                                const struct go_sections *sections);

// Looks for some of the runtime's own functions, which come early.
void go_function_table_search(const struct go_function_table *table, const struct memory *file,
                              const char *const names[], size_t count, struct go_function found[]);

bool go_function_table_covers(const struct go_function_table *table, const struct memory *file,
                              uint64_t address);

// Of the function that holds an address, or NULL.
const char *go_function_table_name(const struct go_function_table *table, const struct memory *file,
                                   uint64_t address, struct arena *arena);

// How many bytes the function that holds an address has taken from the stack by then. Unknown if it has no
// caller, or moves to another stack.
optional go_function_table_frame_bytes(const struct go_function_table *table, const struct memory *file,
                                       uint64_t address);

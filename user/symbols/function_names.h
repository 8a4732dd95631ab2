// Names the functions of one file by address. The names stay in the file until they are asked for.
#pragma once

#include "symbols/elf_image.h"

struct function_names {
    struct named_function *functions;
    size_t count;
    size_t capacity;
    uint64_t names_offset;
};

// `symbols` is the library itself, or its debug file.
void function_names_read(struct function_names *names, const struct elf_image *library,
                         const struct elf_image *symbols);
size_t function_names_bytes(const struct function_names *names);
void function_names_free(struct function_names *names);

// Demangled. NULL if no symbol covers the address.
const char *function_name_at(const struct function_names *names, const struct elf_image *library,
                             const struct elf_image *symbols, uint64_t address, struct arena *arena);

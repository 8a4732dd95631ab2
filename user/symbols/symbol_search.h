// Finds a fixed set of names in a file's symbol tables, reading each file once however many processes map it.
#pragma once

#include "symbols/elf_image.h"

struct symbol {
    uint64_t address; // 0 if the name is absent, or names more than one place
    uint64_t size;
};

// A name that ends in '*' matches any ending, but never a compiler's partial copy such as ".part.0". No name
// may be the start of such a pattern, nor start with one. `names` must last for good: it is a cache key.
void symbol_search(const struct elf_image *file, const char *const names[], size_t count,
                   struct symbol found[]);

// Visits the defined symbols of .symtab, or of .dynsym in a file without one. Returns where in the file their
// names start.
uint64_t symbol_for_each(const struct elf_image *file,
                         void (*visit)(const char *name, const GElf_Sym *, void *), void *context);

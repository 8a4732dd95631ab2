// Finds functions and variables in a file that has no symbols, by the strings that they use.
#pragma once

#include "arch.h"
#include "symbols/elf_image.h"

#define MAX_PLACES 16

// A few distinct addresses. With too many to hold, a search has no answer.
struct places {
    uint64_t items[MAX_PLACES];
    size_t count;
    bool overflowed;
};

void places_add(struct places *places, uint64_t address);
bool places_have(const struct places *places, uint64_t address);

// 0 unless there is exactly one.
uint64_t places_only(const struct places *places);

// Where some bytes occur in the file's read-only data.
struct places code_find_bytes(const struct elf_image *file, const void *bytes, size_t size);
struct places code_find_writable_bytes(const struct elf_image *file, const void *bytes, size_t size);

// Where the loader puts the number of the file's own block of thread-local storage, or 0.
uint64_t code_find_own_tls_module(const struct elf_image *file);

// Where the loader puts a pointer to one of these.
struct places code_find_pointers(const struct elf_image *file, const struct places *targets);

// What the loader points to from one place, or 0.
uint64_t code_pointer_at(const struct elf_image *file, uint64_t place);

// The instructions of one kind that refer to one of the targets, plus an offset.
struct places code_find_uses(const struct elf_image *file, enum reference_kind kind,
                             const struct places *targets, uint64_t offset);

#define MAX_NEAR_REFERENCES 32

struct references {
    struct reference items[MAX_NEAR_REFERENCES];
    size_t count;
};

// The first references, in order, from some bytes before a place in a function to some bytes after it.
struct references code_references_near(const struct elf_image *file, uint64_t place, size_t before,
                                       size_t after);

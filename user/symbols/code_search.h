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

// Every mention of an address in a file's code, in order.
struct code_index {
    const struct elf_image *file;
    struct reference *items;
    size_t count;
};

// It is left empty for a file past the size limit.
void code_index_read(struct code_index *index, const struct elf_image *file);
void code_index_free(struct code_index *index);

// Where some bytes occur in the file's read-only data.
struct places code_find_bytes(const struct elf_image *file, const void *bytes, size_t size);

// Where the loader puts a pointer to one of these.
struct places code_find_pointers(const struct elf_image *file, const struct places *targets);

// The instructions of one kind that refer to one of the targets, plus an offset.
struct places code_find_uses(const struct code_index *index, enum reference_kind kind,
                             const struct places *targets, uint64_t offset);

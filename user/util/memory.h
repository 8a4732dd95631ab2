// Bounded reads from an address space that we do not trust: a process's, or a file's as it would be loaded.
#pragma once

#include "util/arena.h"

struct memory {
    // Returns how many bytes could be read, which may be fewer than asked for.
    size_t (*read)(const struct memory *memory, uint64_t address, void *buffer, size_t size);
};

bool memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t size);

// These give 0 for what cannot be read, so that a chain of pointers needs one check, at its end.
uint64_t memory_u64(const struct memory *memory, uint64_t address);
uint32_t memory_u32(const struct memory *memory, uint64_t address);
uint16_t memory_u16(const struct memory *memory, uint64_t address);
uint8_t memory_u8(const struct memory *memory, uint64_t address);

#define MEMORY_MAX_TEXT_BYTES 4096

// A C string, cut at `limit` bytes. NULL if it cannot be read or is empty.
const char *memory_text(const struct memory *memory, uint64_t address, size_t limit, struct arena *arena);

// Bytes that were copied from an address space, at the address that they had.
struct memory_copy {
    struct memory memory;
    uint64_t address;
    const void *bytes;
    size_t size;
};

struct memory_copy memory_copy_of(uint64_t address, const void *bytes, size_t size);

#define MEMORY_PAGE_BYTES 4096
#define MEMORY_CACHE_PAGES 32

// Saves system calls during a burst of small reads. It never notices a change, so keep it briefly.
struct memory_cache {
    struct memory memory;
    const struct memory *source;
    struct cached_page {
        uint64_t number_plus_one;
        size_t size;
        char bytes[MEMORY_PAGE_BYTES];
    } pages[MEMORY_CACHE_PAGES];
};

#define AUTO_CACHE __attribute__((cleanup(memory_cache_release)))

struct memory_cache *memory_cache_new(const struct memory *source);
void memory_cache_release(struct memory_cache **cache);

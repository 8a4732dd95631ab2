// Memory that is freed all at once. Not an obstack, because libiberty's clashes with glibc's.
#include "util/arena.h"

#include <stdalign.h>
#include <stdarg.h>

// AddressSanitizer sees only the ends of blocks, so under it each allocation has its own.
#ifdef SANITIZED
#define FIRST_BLOCK_BYTES 8
#define LARGEST_BLOCK_BYTES 8
#else
#define FIRST_BLOCK_BYTES 4000
#define LARGEST_BLOCK_BYTES 32000
#endif

struct arena_block {
    struct arena_block *previous;
    size_t capacity;
    size_t free_bytes; // the block is used from its end
    alignas(8) char bytes[];
};

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->previous;
        free(block);
    }
}

void *arena_allocate(struct arena *arena, size_t size)
{
    size = roundup(size, 8);
    if (!arena->newest || arena->newest->free_bytes < size) {
        size_t usual =
            arena->newest ? MIN(2 * arena->newest->capacity, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        struct arena_block *block = must(malloc(sizeof(*block) + MAX(size, usual)));
        block->previous = arena->newest;
        block->capacity = block->free_bytes = MAX(size, usual);
        arena->newest = block;
    }
    arena->newest->free_bytes -= size;
    return memset(arena->newest->bytes + arena->newest->free_bytes, 0, size);
}

const char *arena_text(struct arena *arena, const char *text)
{
    return text ? memcpy(arena_allocate(arena, strlen(text) + 1), text, strlen(text) + 1) : NULL;
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

// A list's capacity is its count rounded up to a power of two, so it need not be stored.
void *arena_make_room(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (count & (count - 1)) {
        memset((char *)items + count * item_size, 0, item_size);
        return items;
    }
    void *grown = arena_allocate(arena, MAX(2 * count, 1) * item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}

// Bounded reads from an address space that we do not trust.
#include "util/memory.h"

bool memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    return memory->read(memory, address, buffer, size) == size;
}

#define DEFINE_READER(name, type)                                                                            \
    type name(const struct memory *memory, uint64_t address)                                                 \
    {                                                                                                        \
        type value;                                                                                          \
        return memory_read(memory, address, &value, sizeof(value)) ? value : 0;                              \
    }

DEFINE_READER(memory_u64, uint64_t)
DEFINE_READER(memory_u32, uint32_t)
DEFINE_READER(memory_u16, uint16_t)
DEFINE_READER(memory_u8, uint8_t)

const char *memory_text(const struct memory *memory, uint64_t address, size_t limit, struct arena *arena)
{
    char text[MEMORY_MAX_TEXT_BYTES + 1];
    text[memory->read(memory, address, text, MIN(limit, MEMORY_MAX_TEXT_BYTES))] = '\0';
    return text[0] ? arena_text(arena, text) : NULL;
}

static size_t read_copy(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    const struct memory_copy *copy = (const struct memory_copy *)memory;
    uint64_t offset = address - copy->address;
    if (offset >= copy->size)
        return 0;
    size = MIN(size, copy->size - offset);
    memcpy(buffer, (const char *)copy->bytes + offset, size);
    return size;
}

struct memory_copy memory_copy_of(uint64_t address, const void *bytes, size_t size)
{
    return (struct memory_copy){{read_copy}, address, bytes, size};
}

static size_t read_through_cache(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    struct memory_cache *cache = (struct memory_cache *)memory;
    size_t done = 0;
    while (done < size) {
        uint64_t number = (address + done) / MEMORY_PAGE_BYTES;
        size_t offset = (address + done) % MEMORY_PAGE_BYTES;
        struct cached_page *page = &cache->pages[number % MEMORY_CACHE_PAGES];
        if (page->number_plus_one != number + 1) {
            page->size = cache->source->read(cache->source, number * MEMORY_PAGE_BYTES, page->bytes,
                                             MEMORY_PAGE_BYTES);
            page->number_plus_one = number + 1;
        }
        // A file's segment can start in mid-page.
        if (offset >= page->size)
            return done +
                   cache->source->read(cache->source, address + done, (char *)buffer + done, size - done);
        size_t length = MIN(size - done, page->size - offset);
        memcpy((char *)buffer + done, page->bytes + offset, length);
        done += length;
    }
    return done;
}

// One is kept, because faulting in the pages of a new one takes as long as unwinding a stack with it.
static struct memory_cache *spare_cache;

void memory_cache_release(struct memory_cache **cache)
{
    free(__atomic_exchange_n(&spare_cache, *cache, __ATOMIC_SEQ_CST));
}

struct memory_cache *memory_cache_new(const struct memory *source)
{
    struct memory_cache *cache = __atomic_exchange_n(&spare_cache, NULL, __ATOMIC_SEQ_CST);
    cache = cache ? cache : must(malloc(sizeof(*cache)));
    cache->memory.read = read_through_cache;
    cache->source = source;
    for (int i = 0; i < MEMORY_CACHE_PAGES; i++)
        cache->pages[i].number_plus_one = 0;
    return cache;
}

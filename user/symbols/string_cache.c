// The string constants of a file, read once each.
#include "symbols/string_cache.h"

#include <ctype.h>
#include <uthash.h>

#include "util/transient_error.h"

#define MAX_STRINGS 2048
#define MAX_STRING_BYTES 96

struct cached_string {
    uint64_t address;
    const char *text;
    UT_hash_handle hh;
};

static const char *trim_if_printable(char *text)
{
    char *end = text;
    for (char *next = text; next && *next; next++) {
        if (!isprint((unsigned char)*next))
            return NULL;
        end = *next == ' ' ? end : next + 1;
    }
    if (end == text)
        return NULL;
    *end = '\0';
    return text + strspn(text, " ");
}

const char *string_cache_get(struct string_cache *cache, const struct memory *file, uint64_t address)
{
    struct cached_string *string;
    HASH_FIND(hh, cache->strings, &address, sizeof(address), string);
    if (string)
        return string->text;
    // Addresses outside the file cost nothing to refuse again, and could fill the cache.
    if (HASH_COUNT(cache->strings) >= MAX_STRINGS || !memory_u8(file, address))
        return NULL;
    unsigned errors = transient_error_count();
    char *text = (char *)memory_text(file, address, MAX_STRING_BYTES, &cache->arena);
    if (transient_error_count() != errors)
        return NULL;
    string = arena_allocate(&cache->arena, sizeof(*string));
    string->address = address;
    string->text = trim_if_printable(text);
    HASH_ADD(hh, cache->strings, address, sizeof(address), string);
    return string->text;
}

void string_cache_free(struct string_cache *cache)
{
    HASH_CLEAR(hh, cache->strings);
    arena_free(&cache->arena);
}

// The string constants of a file, read once each. A zeroed cache is empty.
#pragma once

#include "util/memory.h"

struct string_cache {
    struct cached_string *strings;
    struct arena arena;
};

// Without spaces around it. NULL if there is no printable string there, or the cache is full. It lasts as
// long as the cache.
const char *string_cache_get(struct string_cache *cache, const struct memory *file, uint64_t address);
void string_cache_free(struct string_cache *cache);

// Memory that is freed all at once, and lists that live in it. A zeroed arena is ready for use.
#pragma once

#include "util/base.h"

struct arena {
    struct arena_block *newest;
};

#define AUTO_ARENA __attribute__((cleanup(arena_free)))

void arena_free(struct arena *arena);

// Zeroed, and never NULL.
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));

// A copy; NULL for NULL.
const char *arena_text(struct arena *arena, const char *text);
const char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

#define LIST_OF(type)                                                                                        \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count;                                                                                        \
    }

// Adds a zeroed item and gives its address. Earlier items may move.
#define list_append(arena, list)                                                                             \
    ((list)->items = arena_make_room(arena, (list)->items, (list)->count, sizeof(*(list)->items)),           \
     &(list)->items[(list)->count++])

#define list_for_each(item, list)                                                                            \
    for (typeof(*(list)->items) *item = (list)->items; item && item < (list)->items + (list)->count; item++)

#define list_sort(list, compare)                                                                             \
    ((list)->count ? qsort((list)->items, (list)->count, sizeof(*(list)->items), compare) : (void)0)

void *arena_make_room(struct arena *arena, void *items, size_t count, size_t item_size);

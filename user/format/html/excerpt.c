// Copies a record by following its schema, and cuts what is too long.
#include "format/html/excerpt.h"

#include "format/schema.h"

#define MAX_TEXT_BYTES 600
#define MAX_TEXTS_IN_LIST 128
// Room for G1's table with 128 workers. Lists end here.
#define MAX_JSON_BYTES 40000
#define NUMBER_BYTES 8

static bool is_within_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

const char *excerpt_text(struct arena *arena, const char *text, size_t max_bytes)
{
    if (!text || strnlen(text, max_bytes + 1) <= max_bytes)
        return arena_text(arena, text);
    size_t room = max_bytes - strlen("…");
    int head = (int)(room - room / 3);
    const char *tail = text + strlen(text) - room / 3;
    while (head && is_within_character(text[head]))
        head--;
    while (is_within_character(*tail))
        tail++;
    return arena_printf(arena, "%.*s…%s", head, text, tail);
}

// Each of these replaces what a value points to with the excerpt's own copy.
static void own(struct excerpt *excerpt, const struct shape *shape, void *value);

static void own_text(struct excerpt *excerpt, const char **text)
{
    if (!*text)
        return;
    excerpt->shortened |= strnlen(*text, MAX_TEXT_BYTES + 1) > MAX_TEXT_BYTES;
    *text = excerpt_text(&excerpt->record.arena, *text, MAX_TEXT_BYTES);
    excerpt->json_bytes += strlen(*text) + strlen("\"\",");
}

static void own_fields(struct excerpt *excerpt, const struct field *fields, void *base)
{
    for (const struct field *field = fields; field->name; field++) {
        size_t before = excerpt->json_bytes;
        own(excerpt, field->shape, (char *)base + field->offset);
        if (excerpt->json_bytes > before)
            excerpt->json_bytes += strlen(field->name) + strlen("\"\":");
    }
}

static void own_list(struct excerpt *excerpt, const struct shape *element, void *value)
{
    struct any_list list, copy = {0};
    memcpy(&list, value, sizeof(list));
    size_t limit =
        MIN(list.count, element->kind == SHAPE_TEXT ? MAX_TEXTS_IN_LIST : MAX_JSON_BYTES / NUMBER_BYTES);
    if (limit && excerpt->json_bytes < MAX_JSON_BYTES)
        copy.items = memcpy(arena_allocate(&excerpt->record.arena, limit * element->size), list.items,
                            limit * element->size);
    for (; copy.count < limit && excerpt->json_bytes < MAX_JSON_BYTES; copy.count++) {
        own(excerpt, element, copy.items + copy.count * element->size);
        excerpt->json_bytes += 2;
    }
    excerpt->shortened |= copy.count < list.count;
    memcpy(value, &copy, sizeof(copy));
}

static void own_map(struct excerpt *excerpt, number_map *map)
{
    number_map copy = {0};
    while (copy.count < map->count && excerpt->json_bytes < MAX_JSON_BYTES) {
        struct named_number item = map->items[copy.count];
        own_text(excerpt, &item.name);
        excerpt->json_bytes += NUMBER_BYTES;
        *list_append(&excerpt->record.arena, &copy) = item;
    }
    excerpt->shortened |= copy.count < map->count;
    *map = copy;
}

static void own(struct excerpt *excerpt, const struct shape *shape, void *value)
{
    void **pointer = value;
    switch (shape->kind) {
    case SHAPE_INTEGER:
    case SHAPE_BOOLEAN:
        excerpt->json_bytes += ((optional *)value)->known ? NUMBER_BYTES : 0;
        break;
    case SHAPE_REAL:
        excerpt->json_bytes += NUMBER_BYTES;
        break;
    case SHAPE_TEXT:
        own_text(excerpt, value);
        break;
    case SHAPE_OBJECT:
        own_fields(excerpt, shape->fields, value);
        break;
    case SHAPE_POINTER:
        if (!*pointer)
            break;
        *pointer = memcpy(arena_allocate(&excerpt->record.arena, shape->element->size), *pointer,
                          shape->element->size);
        own(excerpt, shape->element, *pointer);
        break;
    case SHAPE_LIST:
        own_list(excerpt, shape->element, value);
        break;
    case SHAPE_MAP:
        own_map(excerpt, value);
        break;
    case SHAPE_TEXT_MAP: // The page has the cures that its findings give.
        *(advice_list *)value = (advice_list){0};
        break;
    }
}

struct excerpt *excerpt_new(const struct record *record)
{
    struct excerpt *excerpt = allocate_zeroed(sizeof(*excerpt));
    excerpt->record = *record;
    excerpt->record.arena = (struct arena){0};
    own_text(excerpt, &excerpt->record.host);
    own_fields(excerpt, process_fields, &excerpt->record);
    own_fields(excerpt, record_schemas[record->type].fields, &excerpt->record);
    return excerpt;
}

void excerpt_free(struct excerpt *excerpt)
{
    if (excerpt)
        record_free(&excerpt->record);
    free(excerpt);
}

json_t *excerpt_to_json(const struct excerpt *excerpt)
{
    json_t *json = excerpt ? json_of_record(&excerpt->record) : NULL;
    if (json && excerpt->shortened)
        json_object_set_new(json, "shortened", json_true());
    return json;
}

// Turns one line of JSON into a record.
#include "format/json_read.h"

#include <jansson.h>

#include "format/schema.h"
#include "util/timestamp.h"

#define MAX_NESTING 32

struct decoder {
    struct arena *arena;
    const char *bad_field;
    int depth;
};

static bool decode(struct decoder *decoder, const struct shape *shape, const json_t *json, void *value);

static bool decode_fields(struct decoder *decoder, const struct field *fields, const json_t *object,
                          void *base)
{
    bool valid = ++decoder->depth <= MAX_NESTING;
    for (const struct field *field = fields; valid && field->name; field++) {
        const json_t *json = json_object_get(object, field->name);
        if (json && !json_is_null(json))
            valid = decode(decoder, field->shape, json, (char *)base + field->offset);
        else
            valid = !field->required || field->shape->kind == SHAPE_LIST;
        if (!valid && !decoder->bad_field)
            decoder->bad_field = field->name;
    }
    decoder->depth--;
    return valid;
}

static bool decode_list(struct decoder *decoder, const struct shape *element, const json_t *array,
                        void *value)
{
    struct any_list list = {.count = json_array_size(array)};
    list.items = arena_allocate(decoder->arena, list.count * element->size);
    memcpy(value, &list, sizeof(list));
    for (size_t i = 0; i < list.count; i++) {
        const json_t *item = json_array_get(array, i);
        bool unknown = json_is_null(item) && element->kind == SHAPE_INTEGER;
        if (!unknown && !decode(decoder, element, item, list.items + i * element->size))
            return false;
    }
    return true;
}

static bool decode_map(struct decoder *decoder, const json_t *object, number_map *map)
{
    const char *name;
    const json_t *number;
    json_object_foreach ((json_t *)object, name, number) {
        if (!json_is_integer(number) || json_integer_value(number) < 0)
            return false;
        *list_append(decoder->arena, map) =
            (struct named_number){arena_text(decoder->arena, name), known(json_integer_value(number))};
    }
    return true;
}

static bool decode_text_map(struct decoder *decoder, const json_t *object, advice_list *map)
{
    const char *key;
    const json_t *text;
    json_object_foreach ((json_t *)object, key, text) {
        if (!json_is_string(text))
            return false;
        *list_append(decoder->arena, map) = (struct advice){
            arena_text(decoder->arena, key), arena_text(decoder->arena, json_string_value(text))};
    }
    return true;
}

static bool decode(struct decoder *decoder, const struct shape *shape, const json_t *json, void *value)
{
    switch (shape->kind) {
    case SHAPE_INTEGER:
        *(optional *)value = known(json_integer_value(json));
        return json_is_integer(json) && json_integer_value(json) >= 0;
    case SHAPE_REAL:
        *(optional_real *)value = (optional_real){json_number_value(json), true};
        return json_is_number(json);
    case SHAPE_BOOLEAN:
        *(optional *)value = known(json_is_true(json));
        return json_is_boolean(json);
    case SHAPE_TEXT:
        *(const char **)value = arena_text(decoder->arena, json_string_value(json));
        return json_is_string(json);
    case SHAPE_OBJECT:
        return json_is_object(json) && decode_fields(decoder, shape->fields, json, value);
    case SHAPE_POINTER:
        *(void **)value = arena_allocate(decoder->arena, shape->element->size);
        return decode(decoder, shape->element, json, *(void **)value);
    case SHAPE_LIST:
        return json_is_array(json) && decode_list(decoder, shape->element, json, value);
    case SHAPE_MAP:
        return json_is_object(json) && decode_map(decoder, json, value);
    case SHAPE_TEXT_MAP:
        return json_is_object(json) && decode_text_map(decoder, json, value);
    }
    return false;
}

// Returns the name of a field that is missing or wrong, or NULL.
static const char *decode_record(const json_t *object, struct record *record)
{
    const struct record_schema *schema = &record_schemas[record->type];
    record->host = arena_text(&record->arena, json_string_value(json_object_get(object, "host")));
    if (!record->host)
        return "host";
    const char *time = json_string_value(json_object_get(object, "time"));
    if (!time || !timestamp_parse(time, &record->time_us))
        return "time";
    struct decoder decoder = {.arena = &record->arena};
    if (!decode_fields(&decoder, process_fields, object, record) ||
        !decode_fields(&decoder, schema->fields, object, record))
        return decoder.bad_field;
    return schema->about_a_process && !record->pid.known ? "pid" : NULL;
}

enum json_read_result json_read_record(const char *line, size_t length, struct record *record,
                                       const char **problem)
{
    json_error_t error;
    json_auto_t *object = json_loadb(line, length, 0, &error);
    if (!object) {
        *problem = arena_printf(&record->arena, "not JSON: %s", error.text);
        return JSON_READ_NOT_JSON;
    }
    const char *type = json_string_value(json_object_get(object, "type"));
    while (record->type < RECORD_TYPE_COUNT && !text_equals(record_schemas[record->type].type, type))
        record->type++;
    if (type && record->type == RECORD_TYPE_COUNT)
        return JSON_READ_UNKNOWN_TYPE;
    const char *bad_field = type ? decode_record(object, record) : "type";
    if (!bad_field)
        return JSON_READ_OK;
    *problem = arena_printf(&record->arena, "\"%s\" is missing or has a wrong value", bad_field);
    return JSON_READ_INVALID;
}

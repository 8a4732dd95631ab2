// Writes records as JSON Lines.
#include "format/json_write.h"

#include "format/format.h"
#include "format/schema.h"
#include "util/timestamp.h"
#include "util/unicode.h"

static json_t *encode(const struct shape *shape, const void *value);

json_t *json_of_text(const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    json_t *valid = json_string(text);
    return valid || !text ? valid : json_string(unicode_repair(&arena, text));
}

static json_t *encode_fields(json_t *object, const struct field *fields, const void *base)
{
    for (const struct field *field = fields; field->name; field++) {
        json_t *value = encode(field->shape, (const char *)base + field->offset);
        if (!value && field->required && field->shape->kind == SHAPE_LIST)
            value = json_array();
        if (value)
            json_object_set_new_nocheck(object, field->name, value);
    }
    return object;
}

static json_t *encode_list(const struct shape *element, const void *value)
{
    struct any_list list;
    memcpy(&list, value, sizeof(list));
    json_t *array = list.count ? json_array() : NULL;
    for (size_t i = 0; i < list.count; i++) {
        json_t *item = encode(element, list.items + i * element->size);
        json_array_append_new(array, item ? item : json_null());
    }
    return array;
}

static json_t *encode_map(const number_map *map)
{
    AUTO_ARENA struct arena arena = {0};
    json_t *object = map->count ? json_object() : NULL;
    list_for_each (item, map)
        json_object_set_new(object, unicode_repair(&arena, item->name), json_integer(item->number.value));
    return object;
}

static json_t *encode_text_map(const advice_list *map)
{
    json_t *object = map->count ? json_object() : NULL;
    list_for_each (item, map)
        json_object_set_new(object, item->key, json_of_text(item->text));
    return object;
}

// NULL for what is unknown.
static json_t *encode(const struct shape *shape, const void *value)
{
    const optional *number = value;
    const void *const *pointer = value;
    switch (shape->kind) {
    case SHAPE_INTEGER:
        return number->known ? json_integer(number->value) : NULL;
    case SHAPE_REAL:
        return ((const optional_real *)value)->known ? json_real(((const optional_real *)value)->value)
                                                     : NULL;
    case SHAPE_BOOLEAN:
        return number->known ? json_boolean(number->value) : NULL;
    case SHAPE_TEXT:
        return json_of_text(*pointer);
    case SHAPE_OBJECT:
        return encode_fields(json_object(), shape->fields, value);
    case SHAPE_POINTER:
        return *pointer ? encode(shape->element, *pointer) : NULL;
    case SHAPE_LIST:
        return encode_list(shape->element, value);
    case SHAPE_MAP:
        return encode_map(value);
    case SHAPE_TEXT_MAP:
        return encode_text_map(value);
    }
    return NULL;
}

json_t *json_of_record(const struct record *record)
{
    const struct record_schema *schema = &record_schemas[record->type];
    json_t *object = must(json_object());
    json_object_set_new(object, "type", json_string(schema->type));
    json_object_set_new(object, "host", json_of_text(record->host));
    json_object_set_new(object, "time", json_string(timestamp_format(record->time_us).text));
    encode_fields(object, process_fields, record);
    return encode_fields(object, schema->fields, record);
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    (void)format;
    json_auto_t *object = json_of_record(record);
    json_dumpf(object, out, JSON_STYLE);
    fputc('\n', out);
}

static void finish(struct format *format, FILE *out)
{
    (void)out;
    free(format);
}

struct format *json_format_new(void)
{
    struct format *format = allocate_zeroed(sizeof(*format));
    *format = (struct format){write_record, finish};
    return format;
}

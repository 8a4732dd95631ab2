// The formats that `report --format` names.
#include "format/format.h"

static const struct format_row {
    const char *name;
    struct format *(*create)(void);
} rows[] = {
    {"json", json_format_new},
    {"html", html_format_new},
    {"trace", trace_format_new},
    {"folded", folded_format_new},
};

format_constructor format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_equals(rows[i].name, name))
            return rows[i].create;
    return NULL;
}

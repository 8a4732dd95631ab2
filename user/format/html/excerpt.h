// A copy of a record that is small enough for the page, whatever a target put in it.
#pragma once

#include "format/json_write.h"

struct excerpt {
    struct record record;
    size_t json_bytes; // roughly
    bool shortened;    // a text or a list was cut
};

// Much cheaper than JSON, which matters because most excerpts are displaced before the end.
struct excerpt *excerpt_new(const struct record *record);
void excerpt_free(struct excerpt *excerpt);

// The record, with `shortened` if it was. NULL for NULL.
json_t *excerpt_to_json(const struct excerpt *excerpt);

// A copy of at most `max_bytes`. An ellipsis takes the place of the middle, because long names often differ
// only at the end. NULL for NULL.
const char *excerpt_text(struct arena *arena, const char *text, size_t max_bytes);

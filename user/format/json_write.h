// Records as Jansson values, for the formats that embed them. The caller owns what is returned.
#pragma once

#include <jansson.h>

#include "model/record.h"

// All ASCII, so that no control character from a target can reach a terminal.
#define JSON_STYLE (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(3))

json_t *json_of_record(const struct record *record);

// Repairs what is not UTF-8. NULL for NULL.
json_t *json_of_text(const char *text);

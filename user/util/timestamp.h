// RFC 3339 times, to and from microseconds since 1970.
#pragma once

#include "util/base.h"

struct timestamp {
    char text[40];
};

struct timestamp timestamp_format(int64_t time_us);
bool timestamp_parse(const char *text, int64_t *time_us);

// Numbers as people read them. What is unknown is shown as "-".
#pragma once

#include "util/optional.h"

struct label {
    char text[32];
};

// Three significant digits: "41.0us", "30.1ms", "2.20s".
struct label units_duration(optional ns);
struct label units_size(optional bytes);
struct label units_count(optional count);
struct label units_share(optional part, optional whole);

// The local time of day, to the millisecond.
struct label units_time_of_day(int64_t time_us);

// "2026-03-01 14:03:05.120", local too.
struct label units_date_and_time(int64_t time_us);

// "s", unless the count is 1.
const char *units_plural(int64_t count);

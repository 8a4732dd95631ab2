// Dates and times as people type them.
#pragma once

#include "util/base.h"

// What was typed stands for the time from `from_us`, for as long as its last digit: "03:12" is a minute.
struct typed_time {
    int64_t from_us;
    int64_t length_us;
};

struct time_span {
    int64_t from_us;
    int64_t to_us;
};

#define TIME_SPAN_EMPTY ((struct time_span){INT64_MAX, 0})

// Whether it is a time of day alone, which needs a span to give it a date.
bool typed_time_lacks_date(const char *text);

// A time with no zone is local. One with no date is on the day that puts it in `span`, or nearest to it.
// Returns NULL, or what is wrong, to follow the text in a sentence.
const char *typed_time_parse(const char *text, int64_t now_us, struct time_span span,
                             struct typed_time *time);

// Turns one line of JSON into a record.
#pragma once

#include "model/record.h"

enum json_read_result {
    JSON_READ_OK,
    JSON_READ_UNKNOWN_TYPE, // a later version's record, to be ignored
    JSON_READ_NOT_JSON,
    JSON_READ_INVALID,
};

// Fills a zeroed record, which the caller frees whatever the result. `problem` lives in its arena.
enum json_read_result json_read_record(const char *line, size_t length, struct record *record,
                                       const char **problem);

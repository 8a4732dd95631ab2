// The lines of a file that is plain, gzipped, or pieces of both one after another.
#pragma once

#include "util/base.h"

#define LINES_MAX_BYTES (1 << 20)

enum lines_end {
    LINES_MORE,
    LINES_WHOLE,
    LINES_GZIP_CUT_OFF,
    LINES_GZIP_DAMAGED,
    LINES_TOO_LONG,
    LINES_UNREADABLE, // errno says why
};

struct lines *lines_new(int fd);
void lines_free(struct lines **lines);

#define AUTO_LINES __attribute__((cleanup(lines_free)))

// The next line, with its newline if it has one. It lasts until the next call, and may hold NUL bytes. NULL
// at the end.
const char *lines_next(struct lines *lines, size_t *length);

enum lines_end lines_end(const struct lines *lines);

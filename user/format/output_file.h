// Creates the file of -o.
#pragma once

#include "util/base.h"

// Opens it for appending, without waiting for a pipe's reader. Unless `may_hold_data`, it refuses a file that
// does, with EEXIST. Returns -1 with errno set on failure.
int output_file_open(const char *path, bool may_hold_data);

// Says why that failed, from errno. Returns false.
bool output_file_complain(const char *path);

// Writes all the bytes, as one gzip member if the path ends in ".gz". Returns 0 or an errno value; after an
// error the file is as it was, so that whatever is added to it later can be read.
int output_file_append(int fd, const char *path, const char *bytes, size_t size);

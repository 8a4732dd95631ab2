// Reads a recording, line by line.
#pragma once

#include "model/record.h"

// Sends every good record of a file ("-" is standard input) to the sink. A damaged line is reported, the
// rest is still read, and the result is false.
bool recording_read(const char *path, const struct record_sink *sink);

// Whether a regular file starts with a record. It reports nothing.
bool recording_is_at(const char *path);

// Sends the records that can be read, and reports nothing.
void recording_skim(const char *path, const struct record_sink *sink);

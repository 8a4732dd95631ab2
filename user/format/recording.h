// Reads a recording, line by line.
#pragma once

#include "model/record.h"

#define RECORDING_MAX_LINE_BYTES (1 << 20)

// Sends every good record of a file ("-" is standard input) to the sink. A damaged line is reported, the
// rest is still read, and the result is false.
bool recording_read(const char *path, const struct record_sink *sink);

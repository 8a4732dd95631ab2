// What the fuzzers share.
#pragma once

#include "model/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A descriptor of a file that has these bytes.
int fuzz_file(const uint8_t *data, size_t size);

// A descriptor of a directory like /proc/PID, in which each of the names is that file.
int fuzz_process_directory(int file_fd, const char *const names[]);

// Writes a record as text and as JSON. It aborts if either has a control character, or the JSON cannot be
// read back.
void fuzz_check_record(void *unused, const struct record *record);

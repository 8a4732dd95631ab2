// Writes records to a descriptor from a thread of its own. A reader that falls behind costs counted records,
// and never a wait.
#pragma once

#include "format/format.h"

// Takes over the format. Reports its own failure.
struct outlet *outlet_new(int fd, struct format *format);

// Calls must not overlap.
void outlet_write(struct outlet *outlet, const struct record *record);

// Whether the reader has gone away or a write has failed. Any thread may ask.
bool outlet_is_broken(const struct outlet *outlet);

// Waits until all is written, and frees the outlet. False after an error, which it reports; a closed pipe is
// none.
bool outlet_finish(struct outlet *outlet);

// The recordings that `report` and `diff` read. Each function reports its own failure.
#pragma once

#include "cli/options.h"

// Sets the window and the moment from the times as typed. One with no date takes it from the files, which are
// read an extra time for that. False if a time is wrong.
bool inputs_place_times(struct options *options);

// The files that a word stands for: itself, those in a directory, or those that a pattern matches.
bool inputs_expand(const char *word, text_list *files, struct arena *arena);

// Sends the chosen processes' records to `next`, with their findings. Widens `span` to all that was read.
// False if a file could not be read whole.
bool inputs_read(const struct options *options, const text_list *files, struct record_sink next,
                 struct time_span *span);

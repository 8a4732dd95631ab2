// The words that records have for scripts and their event loops.
#pragma once

#include "util/base.h"

// The `op` of a stall of an event loop, where it is not the name of a call.
#define OP_START_UP "start-up"
#define OP_REGULAR_EXPRESSION "a regular expression"

// A script's frame is "function (file:line)". Gives the part from the file on, or NULL for any other frame.
static inline const char *frame_script(const char *frame)
{
    const char *file = text_ends_with(frame, ")") ? strstr(frame, " (") : NULL;
    return file ? file + strlen(" (") : NULL;
}

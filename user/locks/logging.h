// Which locks belong to a logger, and what to do about it.
#pragma once

#include "runtime/threads.h"

struct logger {
    const char *log;  // in words
    const char *cure; // or NULL
};

// By the frames from the one that takes the lock outwards. NULL if it is not a logger's.
const struct logger *logger_of(const struct frame *frames, size_t count);

// The logger that a thread is writing for: the innermost on its stack, other than a bare stream. Or NULL.
const struct logger *logger_in(const struct stack *stack);

// What to call things in a table or a sentence.
#pragma once

#include "model/record.h"

// Its cause, or else its operation. The steps of a cycle share a cause, so they go by operation if that tells
// them apart. May be NULL.
const char *pause_title(const struct pause *pause);

// "\"main\"", or "thread 12", or "a thread". `thread` may be NULL.
const char *thread_label(const struct thread *thread, struct arena *arena);

// "write(/var/log/gc.log)" or "futex", or NULL if it is not blocked in a system call.
const char *thread_blocked_label(const struct thread *thread, struct arena *arena);

// Takes turns at reading large files. One can need 100 MB for a moment, and anyone can offer many at once.
#pragma once

#include "util/base.h"

#define READERS_AT_ONCE 2

// Waits for a turn, and returns its ticket. A reader that is stuck on its file loses its turn after 2 s.
int64_t read_limiter_enter(void);
void read_limiter_leave(int64_t ticket);

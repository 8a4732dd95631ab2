// C++ names as people read them.
#pragma once

#include "util/arena.h"

// Without parameters or a compiler's suffix, and cut at 200 bytes. Other names come back as they are.
const char *demangle(const char *symbol, struct arena *arena);

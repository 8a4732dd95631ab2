// Finds the way to a .NET process's threads, methods and locks, and checks it against the process.
#pragma once

#include "runtimes/coreclr/clr.h"
#include "runtimes/coreclr/landmarks.h"

// NULL for one that is not known.
const struct clr_version *layout_of_version(int major);

void layout_read_variables(struct clr *clr, const struct landmarks *landmarks);

// These need a version, and each needs the one before. They give NULL, or what did not hold, as a clause.
// That can be only because the process is still starting.
const char *layout_find_threads(struct clr *clr, const struct landmarks *landmarks, uint32_t finalizer_tid);
const char *layout_find_methods(struct clr *clr);
const char *layout_find_locks(struct clr *clr);

// Whether the core library's classes and static fields can be found.
bool layout_find_statics(struct clr *clr);

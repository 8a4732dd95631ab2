// Tells by its contents whether a process's own program has a runtime linked in. Any thread may ask.
#pragma once

#include "runtime/runtime.h"

// NULL if it has none. A file that has been seen before is not read again.
const struct runtime *runtime_of_program(const struct process *process);

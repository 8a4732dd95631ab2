// A .NET process's threads.
#pragma once

#include "runtimes/coreclr/clr.h"

extern const struct runtime_threads coreclr_threads;

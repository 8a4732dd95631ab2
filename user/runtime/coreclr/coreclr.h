// .NET's runtime.
#pragma once

#include "runtime/runtime.h"

extern const struct runtime coreclr_runtime;

// The HotSpot JVM, from JDK 8 on.
#pragma once

#include "runtime/runtime.h"

extern const struct runtime hotspot_runtime;

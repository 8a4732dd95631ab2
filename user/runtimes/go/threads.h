// A Go process's threads, as they are seen from user space.
#pragma once

#include "runtime/threads.h"

extern const struct runtime_threads go_threads;

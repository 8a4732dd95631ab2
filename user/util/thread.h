// Background threads.
#pragma once

#include <pthread.h>

#include "util/base.h"

// Starts a detached thread. On failure errno says why.
bool thread_start(void *(*run)(void *), void *argument);

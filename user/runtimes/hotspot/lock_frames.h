// What the frames of a JVM's waiting thread say about its wait.
#pragma once

#include "runtime/threads.h"

extern const struct lock_frames hotspot_lock_frames;
extern const char *const hotspot_helper_threads[];

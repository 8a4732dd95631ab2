// Tries what this folder assumes about HotSpot on the JVM at hand, so that whatever a new release has changed
// shows in `missing`.
#pragma once

#include "runtimes/hotspot/jvm.h"

// Once its objects and threads are prepared. Returns whether any of its Java locks can be read.
bool assumptions_check(struct jvm *jvm);

// JavaScript stacks. A function's frame is named as in V8's own traces: "handle (/app/server.js:12)".
#pragma once

#include "runtimes/node/node.h"

extern const struct runtime_stacks node_stacks;
extern const struct lock_frames node_lock_frames;

bool node_frames_have_script(const struct thread *thread);
bool node_frames_load_module(const struct thread *thread);

// What of Node.js's own the program called, if that is known to be slow or to block. Or NULL.
const char *node_frames_slow_call(const struct thread *thread, struct arena *arena);

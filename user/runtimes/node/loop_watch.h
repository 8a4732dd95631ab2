// The watch for a blocked event loop.
#pragma once

#include "runtimes/node/node.h"

// To be freed with free().
struct loop_watch *loop_watch_new(const struct process *process);

// The main thread has just been captured. Unwinding can take long, and the loop may turn meanwhile.
void loop_watch_note_capture(struct node *node);

int64_t loop_watch_poll(struct target *target, int64_t now_ns);

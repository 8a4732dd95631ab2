// What a target's thread does between the attach and the detach.
#pragma once

#include "trace/target.h"

// Turns the target's events into records, and watches for hangs, until its inbox is closed.
void session_run(struct target *target);

// Decides from its stack whether a thread that waits on a condition has work to do, and what it lacks.
#pragma once

#include "locks/wait_site.h"
#include "runtime/target.h"

// For a wait for a library's lock, a pool or room in a queue; any other is FORM_IDLE. The site's name is the
// class of that, and its depth is that of the frame that asked, whatever its form.
struct wait_site condition_site(struct target *target, const struct stack *stack, struct arena *arena);

// Whether the thread was put to sleep by the runtime, and not by a call of its own.
bool condition_is_runtimes(const struct lock_frames *frames, const struct stack *stack);

bool lone_wait_counts(enum lone_wait rule, int64_t waited_ns);

// The logger in whose queue this thread waits for room, or NULL.
const struct logger *condition_full_logger(const struct lock_frames *frames, const struct stack *stack);

// One problem's account: what it has cost, who is to blame, and the finding that says so.
#pragma once

#include "findings/rule.h"

// Whether this event is about the problem's lock.
bool problem_has_lock(const struct problem *problem, const struct event *event);

// Whether this event is the end of what the problem had only a `stall` record of.
bool problem_is_ended_by(const struct problem *problem, const struct event *event);

// Returns whether it is too much, or for one that is not quiet, whether it still goes on.
bool problem_charge(struct problem *problem, const struct context *context, const struct event *event,
                    const struct charge *charge);

// Begins one that is quiet, if it has some recent evidence, because its effect has been seen.
bool problem_presume(struct problem *problem, int64_t now_us);

// When it will have ended, if nothing more comes.
int64_t problem_deadline_us(const struct problem *problem);

// Fills in all but the state.
struct finding problem_finding(const struct problem *problem, const struct context *context,
                               struct arena *arena);

void problem_free(struct problem *problem);

// A deadlock is reported less and less often, but lasts until it is seen to end.
void problem_go_on(struct problem *problem, int64_t now_us);

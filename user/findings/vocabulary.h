// What the runtimes' own words mean. No other file here knows any of them.
#pragma once

#include "model/record.h"

// What brought a pause or a cycle about.
enum origin {
    ORIGIN_ALLOCATION,
    ORIGIN_LARGE_OBJECT,
    ORIGIN_CLASS_SPACE,
    ORIGIN_ASKED_TO_COLLECT,
    ORIGIN_ASKED_TO_OPERATE,
    ORIGIN_HOUSEKEEPING, // no collection, and nobody asked
};

struct meaning {
    enum origin origin;
    // How many in half a minute are too many, however brief they are; 0 if there is no such number. Some are
    // usual in a start-up, but not again and again from one thread at one place.
    int too_many;
    int too_many_alike;
};

// Any of these may be NULL.
struct meaning vocabulary_meaning(const char *kind, const char *cause, const char *op);

// Whether the runtime says by this cause, which may be NULL, that its heap could not grow.
bool vocabulary_is_out_of_space(const char *cause);

// Whether a collection ran only because a set amount had been allocated since the last.
bool vocabulary_is_by_budget(const char *cause);

// Whether it only finishes a cycle, and so keeps all that was allocated during that.
bool vocabulary_finishes_cycle(const struct pause *pause);

// The frame that says whose code this is: the first outside the runtime and well-known libraries, or else the
// most telling of those. -1 if there is no method in the stack.
int vocabulary_own_frame(const struct thread *thread);

// Whether it befalls whichever thread is running, such as the one that loads a class.
bool vocabulary_is_unasked_handshake(const char *op);

// The cure if it is the runtime's own library that asks for a collection, or NULL.
const char *vocabulary_cure_for_caller(const struct thread *thread);

// On whose behalf one of the runtime's threads asks for things, or NULL.
const char *vocabulary_acts_for(const struct thread *thread);

// Whether the thread, which may be NULL, is loading a class.
bool vocabulary_loads_class(const struct thread *thread);

// The frame in which the thread chose to sleep or wait, or NULL.
const char *vocabulary_sleeps(const struct thread *thread);

// Whether its wait for a lock has a time limit.
bool vocabulary_may_give_up(const struct thread *thread);

// Whether it waits for a task to end, instead of awaiting that.
bool vocabulary_blocks_on_task(const struct thread *thread);

// What its own code called that blocks, or NULL.
const char *vocabulary_blocking_call(const struct thread *thread, struct arena *arena);

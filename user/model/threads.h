// Copying and comparing threads, and choosing a typical one.
#pragma once

#include "model/record.h"

// NULL for NULL.
struct thread *thread_copy(const struct thread *thread, struct arena *arena);
thread_list threads_copy(const thread_list *threads, struct arena *arena);

bool thread_has_same_stack(const struct thread *a, const struct thread *b);

#define MAX_DISTINCT_STACKS 16

// Counts it with one that has its stack, or else adds it. False if there is no room for another stack.
bool threads_fold(thread_list *folded, const struct thread *thread, struct arena *arena);

// Small, so that what a lock is used for now soon outvotes what it was used for.
#define THREAD_VOTE_MAX_LEAD 3

// Keeps the stack that most samples have had, if most have had one. A zeroed vote has none.
struct thread_vote {
    struct thread *leader;
    int lead;
    struct arena arena;
};

// `thread` may be NULL.
void thread_vote_add(struct thread_vote *vote, const struct thread *thread);
void thread_vote_clear(struct thread_vote *vote);

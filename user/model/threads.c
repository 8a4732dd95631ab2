// Copying and comparing threads, and choosing a typical one.
#include "model/threads.h"

struct thread *thread_copy(const struct thread *thread, struct arena *arena)
{
    if (!thread)
        return NULL;
    struct thread *copy = arena_allocate(arena, sizeof(*copy));
    *copy = *thread;
    copy->name = arena_text(arena, thread->name);
    copy->blocked_in = arena_text(arena, thread->blocked_in);
    copy->path = arena_text(arena, thread->path);
    copy->waits_for = arena_text(arena, thread->waits_for);
    copy->lines = (typeof(copy->lines)){0};
    list_for_each (line, &thread->lines)
        *list_append(arena, &copy->lines) = *line;
    copy->stack = (text_list){0};
    list_for_each (frame, &thread->stack)
        *list_append(arena, &copy->stack) = arena_text(arena, *frame);
    return copy;
}

thread_list threads_copy(const thread_list *threads, struct arena *arena)
{
    thread_list copy = {0};
    list_for_each (thread, threads)
        *list_append(arena, &copy) = *thread_copy(thread, arena);
    return copy;
}

bool thread_has_same_stack(const struct thread *a, const struct thread *b)
{
    if (a->stack.count != b->stack.count)
        return false;
    for (size_t i = 0; i < a->stack.count; i++)
        if (!text_equals(a->stack.items[i], b->stack.items[i]))
            return false;
    return true;
}

void thread_vote_clear(struct thread_vote *vote)
{
    arena_free(&vote->arena);
    *vote = (struct thread_vote){0};
}

bool threads_fold(thread_list *folded, const struct thread *thread, struct arena *arena)
{
    list_for_each (twin, folded) {
        if (thread_has_same_stack(twin, thread) && text_equals(twin->path, thread->path)) {
            twin->count = known(twin->count.known ? twin->count.value + 1 : 2);
            return true;
        }
    }
    if (folded->count == MAX_DISTINCT_STACKS)
        return false;
    *list_append(arena, folded) = *thread;
    return true;
}

void thread_vote_add(struct thread_vote *vote, const struct thread *thread)
{
    if (!thread)
        return;
    bool agrees = vote->leader && thread_has_same_stack(vote->leader, thread);
    int lead = agrees ? MIN(vote->lead + 1, THREAD_VOTE_MAX_LEAD) : vote->lead - 1;
    if (agrees || lead <= 0) {
        thread_vote_clear(vote);
        vote->leader = thread_copy(thread, &vote->arena);
    }
    vote->lead = MAX(lead, 1);
}

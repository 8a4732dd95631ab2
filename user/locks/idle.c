// Tells a lock that keeps nobody from work.
#include "locks/idle.h"

// It takes from a queue in its main loop. One that does so in a task wants something for that task, such as a
// pooled connection.
static bool is_between_tasks(const struct lock_frames *frames, const struct thread *thread, bool is_managed)
{
    // The queue's own code can meet one of the runtime's native locks, as when it wakes another thread.
    text_list rest = thread->stack, *stack = &rest;
    for (; !is_managed && rest.count && !name_matches(rest.items[0], frames->primitives); rest.count--)
        rest.items++;
    size_t site = wait_site_depth(frames, stack), caller = 0;
    for (size_t i = 0; i < stack->count; i++)
        if ((i <= site || (caller && i == caller)) && name_matches(stack->items[i], frames->dequeuing))
            caller = i + 1;
    if (!caller || caller == stack->count || thread->stack_truncated.value)
        return false;
    for (size_t i = caller + 1; i < stack->count; i++)
        if (!name_matches(stack->items[i], frames->starting) ||
            (text_ends_with(stack->items[i], frames->pool_loop) &&
             !text_ends_with(stack->items[i - 1], frames->pool_idle)))
            return false;
    return true;
}

// A client's wait for its server's answer is in read or poll. That is work, and so can a selector's be.
static bool waits_for_work(const struct lock_frames *frames, const struct thread *holder, bool is_managed)
{
    if (text_starts_with(holder->blocked_in, "accept"))
        return true;
    if (!is_managed)
        return text_starts_with(holder->blocked_in, "epoll_");
    return holder->blocked_in && (any_name_matches(&holder->stack, SIZE_MAX, frames->accepting) ||
                                  is_between_tasks(frames, holder, true));
}

// Then the waiter would only do what the holder is doing.
static bool is_inside(const struct thread *holder, const char *site)
{
    list_for_each (frame, &holder->stack)
        if (text_equals(*frame, site))
            return true;
    return false;
}

bool lock_is_idle(const struct lock_frames *frames, const struct wait_class *class,
                  const struct thread *waiter, const struct thread *holder)
{
    if (!waiter || lock_form_is_condition(class->form))
        return false;
    bool is_managed = lock_form_is_managed(class->form);
    const text_list *stack = &waiter->stack;
    size_t site = wait_site_depth(frames, stack);
    if (is_managed ? any_name_matches(stack, site + 1, frames->accepting) ||
                         any_name_matches(stack, site + 1, frames->selecting)
                   : !class->logger && name_matches(waiter->name, frames->helper_threads))
        return true;
    if (is_between_tasks(frames, waiter, is_managed))
        return true;
    return holder && stack->count && waits_for_work(frames, holder, is_managed) &&
           is_inside(holder, is_managed ? stack->items[site] : class->name);
}

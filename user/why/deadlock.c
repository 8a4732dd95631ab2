// Follows each waiting thread to the owner of its lock.
//
// The process runs on meanwhile, so the links are not of one moment. But a thread that stays in one wait
// takes no lock and gives none back. So a link that is read while both its threads are known to have been in
// their waits all along is true for as long as they still are.
#include "why/deadlock.h"

#include "locks/holder.h"

#define MAX_LINKS 64

struct link {
    struct observed_thread *waiter;
    struct ownership ownership;
};

struct chain {
    struct link links[MAX_LINKS];
    size_t count;
    size_t first_stuck; // those before it only queue
};

static bool wants_to_write(const struct lock_frames *frames, const struct thread *thread)
{
    list_for_each (frame, &thread->stack)
        if (name_matches(*frame, frames->writing))
            return true;
    return false;
}

// False if its wait may end by itself.
static bool read_link(struct inspector *inspector, struct observation *observation, struct link *link,
                      struct arena *arena)
{
    struct observed_thread *thread = link->waiter;
    link->ownership =
        holder_ownership(inspector, thread->lock, &thread->snapshot, &observation->snapshots, arena);
    const struct ownership *ownership = &link->ownership;
    if (ownership->may_give_up || (!ownership->owner && !ownership->ended_owner))
        return false;
    // A reader waits for a writer that is queued before it, which may give up.
    if (ownership->is_shared) {
        observation_describe(observation, inspector, thread);
        return wants_to_write(inspector->target->lock_frames, thread->description);
    }
    // A thread that waits for a mutex of its own is using it as a signal.
    return ownership->ended_owner || ownership->owner->identity.tid != thread->snapshot.identity.tid;
}

// False unless it ends in a cycle, or at an owner that has ended.
static bool follow(struct inspector *inspector, struct observation *observation, uint32_t tid,
                   struct chain *chain, struct arena *arena)
{
    while (chain->count < MAX_LINKS) {
        for (chain->first_stuck = 0; chain->first_stuck < chain->count; chain->first_stuck++)
            if (chain->links[chain->first_stuck].waiter->snapshot.identity.tid == tid)
                return true;
        struct link *link = &chain->links[chain->count++];
        link->waiter = observation_thread(observation, tid);
        if (!link->waiter || !read_link(inspector, observation, link, arena))
            return false;
        if (link->ownership.ended_owner)
            return true;
        tid = link->ownership.owner->identity.tid;
    }
    return false;
}

// Some waiters wake now and then, only to look at their lock.
static uint64_t wait_began_ns(const struct thread_snapshot *thread)
{
    return thread->waits_on.type   ? thread->waiting_since_ns
           : thread->woken.woke_ns ? thread->woken.since_ns
                                   : 0;
}

static bool is_still_waiting(const struct thread_snapshot *before, const snapshot_list *now)
{
    list_for_each (after, now)
        if (after->identity.tid == before->identity.tid)
            return (!before->on_cpu && !after->on_cpu && after->switches == before->switches &&
                    after->activity != ACTIVITY_RUNNING) ||
                   (wait_began_ns(before) && wait_began_ns(before) == wait_began_ns(after));
    return false;
}

void deadlock_find(struct inspector *inspector, struct observation *observation,
                   const struct observed_thread *waiter, struct stall *stall, struct arena *arena)
{
    struct chain chain = {.count = 0};
    // In a pause every thread stands still, and objects move.
    if (process_state_pause(inspector->state).began_ns ||
        !follow(inspector, observation, waiter->snapshot.identity.tid, &chain, arena))
        return;
    snapshot_list second_look = inspector_threads(inspector, arena);
    for (size_t i = 0; i < chain.count; i++)
        if (!is_still_waiting(&chain.links[i].waiter->snapshot, &second_look))
            return;
    for (const struct link *link = chain.links + chain.first_stuck; link < chain.links + chain.count;
         link++) {
        const struct wait_class *class = link->waiter->lock;
        observation_describe(observation, inspector, link->waiter);
        struct thread *thread = list_append(arena, &stall->deadlock);
        *thread = *link->waiter->description;
        thread->blocked_in = NULL; // it is always futex
        thread->waits_for = link->ownership.lock ? link->ownership.lock : class ? class->name : NULL;
        if (class && class->form == FORM_CLASS_INIT)
            thread->waits_for_initializer = known(true);
        if (link->ownership.ended_owner)
            stall->owner_ended = known(true);
    }
}

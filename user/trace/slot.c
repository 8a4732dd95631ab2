// Cheap questions about a slot.
#include "trace/slot.h"

int64_t slot_pause_began_ns(const struct slot *slot)
{
    const volatile struct pause_state *pause = &slot->pause;
    int64_t begin_ns = (int64_t)pause->begin_ns;
    return pause->released_ns || pause->is_postponed ? 0 : begin_ns;
}

bool slot_may_have_wait_older_than(const struct slot *slot, int64_t age_ns, int64_t now_ns)
{
    // The bucket that looks oldest is the one that may have begun since `now_ns`.
    for (int64_t bucket = (now_ns - MAX(age_ns, 0)) >> WAIT_AGE_SHIFT;
         bucket > (now_ns >> WAIT_AGE_SHIFT) - WAIT_AGE_BUCKETS + 1; bucket--)
        if (__atomic_load_n(&slot->waits_by_age[(uint64_t)bucket % WAIT_AGE_BUCKETS], __ATOMIC_RELAXED))
            return true;
    return false;
}

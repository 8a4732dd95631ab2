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
         bucket > (now_ns >> WAIT_AGE_SHIFT) - WAIT_AGE_BUCKETS + 1; bucket--) {
        size_t i = (uint64_t)bucket % WAIT_AGE_BUCKETS;
        uint64_t waits = __atomic_load_n(&slot->waits_by_age[i], __ATOMIC_RELAXED);
        if ((uint32_t)waits && waits >> 32 != slot->waits_dismissed[i])
            return true;
    }
    return false;
}

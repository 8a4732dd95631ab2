// Reads and writes what the kernel side keeps for one process.
#include "kernel/process_state.h"

#include "bpf/shared/process_state.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)

unsigned process_state_index(const struct slot *slot)
{
    return slot->index;
}

uint32_t process_state_generation(const struct slot *slot)
{
    return LOAD(slot->owner);
}

void process_state_configure(struct slot *slot, const struct target_config *config)
{
    slot->config = *config;
}

void *process_state_runtime_config(struct slot *slot)
{
    return slot->config.runtime_data;
}

void process_state_arm(struct slot *slot, bool is_armed)
{
    STORE(slot->armed, is_armed);
}

struct pause_status process_state_pause(const struct slot *slot)
{
    const struct pause_state *pause = &slot->pause;
    int64_t opened_ns = (int64_t)LOAD(pause->begin_ns);
    return (struct pause_status){
        .opened_ns = opened_ns,
        .began_ns = LOAD(pause->released_ns) || LOAD(pause->is_postponed) ? 0 : opened_ns,
        .synchronized_ns = (int64_t)LOAD(pause->synchronized_ns),
        .operation = LOAD(pause->event.operation),
        .runner_tid = LOAD(pause->tid),
        .is_slow_to_stop = LOAD(pause->is_slow),
        .any_has_begun = LOAD(pause->serial),
    };
}

void process_state_mark_collection(struct slot *slot)
{
    STORE(slot->pause.is_for_gc, true);
}

bool process_state_works_for_collector(const struct slot *slot, enum thread_role role)
{
    return works_for_collector(slot, role);
}

struct cpu_use process_state_cpu_use(const struct slot *slot)
{
    return (struct cpu_use){LOAD(slot->cpu_use.process_ns), LOAD(slot->cpu_use.gc_ns)};
}

struct cpu_quota process_state_quota(const struct slot *slot)
{
    return (struct cpu_quota){LOAD(slot->quota.quota_ns), LOAD(slot->quota.period_ns)};
}

uint32_t process_state_pause_count(const struct slot *slot)
{
    return LOAD(slot->epoch);
}

uint32_t process_state_thread_count(const struct slot *slot)
{
    return LOAD(slot->thread_count);
}

uint64_t process_state_lost(const struct slot *slot, enum event_type type)
{
    return LOAD(slot->lost[type]);
}

void process_state_add_lost(struct slot *slot, enum event_type type, uint64_t count)
{
    __atomic_fetch_add(&slot->lost[type], count, __ATOMIC_RELAXED);
}

void process_state_filter_samples(struct slot *slot, struct sample_filter filter)
{
    slot->sample_filter = filter;
}

bool process_state_may_have_wait_older_than(const struct slot *slot, int64_t age_ns, int64_t now_ns)
{
    // The bucket that looks oldest is the one that may have begun since `now_ns`.
    for (int64_t bucket = (now_ns - MAX(age_ns, 0)) >> WAIT_AGE_SHIFT;
         bucket > (now_ns >> WAIT_AGE_SHIFT) - WAIT_AGE_BUCKETS + 1; bucket--) {
        size_t i = (uint64_t)bucket % WAIT_AGE_BUCKETS;
        uint64_t waits = LOAD(slot->waits_by_age[i]);
        if ((uint32_t)waits && waits >> 32 != LOAD(slot->waits_dismissed[i]))
            return true;
    }
    return false;
}

struct wait_counts process_state_wait_counts(const struct slot *slot)
{
    struct wait_counts counts;
    for (int i = 0; i < WAIT_AGE_BUCKETS; i++)
        counts.begun[i] = LOAD(slot->waits_by_age[i]) >> 32;
    return counts;
}

void process_state_dismiss_waits(struct slot *slot, const struct wait_counts *counts, int bucket)
{
    STORE(slot->waits_dismissed[bucket], counts->begun[bucket]);
}

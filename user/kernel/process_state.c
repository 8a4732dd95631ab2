// Reads and writes what the kernel side keeps for one process.
#include "kernel/process_state.h"

#include "bpf/shared/process_state.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)

unsigned process_state_index(const struct process_state *state)
{
    return state->index;
}

uint32_t process_state_generation(const struct process_state *state)
{
    return LOAD(state->generation);
}

void process_state_configure(struct process_state *state, const struct target_config *config)
{
    state->config = *config;
}

void *process_state_runtime_config(struct process_state *state)
{
    return state->config.runtime_data;
}

void process_state_arm(struct process_state *state, bool is_armed)
{
    STORE(state->armed, is_armed);
}

struct pause_status process_state_pause(const struct process_state *state)
{
    const struct pause_state *pause = &state->pause;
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

void process_state_release_pause(struct process_state *state, int64_t opened_ns, int64_t now_ns)
{
    if ((int64_t)LOAD(state->pause.begin_ns) == opened_ns)
        STORE(state->pause.released_ns, now_ns);
}

void process_state_mark_collection(struct process_state *state)
{
    STORE(state->pause.is_for_gc, true);
}

bool process_state_works_for_collector(const struct process_state *state, enum thread_role role)
{
    return works_for_collector(state, role);
}

struct cpu_use process_state_cpu_use(const struct process_state *state)
{
    return (struct cpu_use){LOAD(state->cpu_use.process_ns), LOAD(state->cpu_use.gc_ns)};
}

struct cpu_quota process_state_quota(const struct process_state *state)
{
    return (struct cpu_quota){LOAD(state->quota.quota_ns), LOAD(state->quota.period_ns)};
}

struct neighbours_event process_state_neighbours(const struct process_state *state)
{
    return state->neighbours;
}

struct process_death process_state_death(const struct process_state *state)
{
    return state->death;
}

uint32_t process_state_pause_count(const struct process_state *state)
{
    return LOAD(state->pause_count);
}

uint32_t process_state_thread_count(const struct process_state *state)
{
    return LOAD(state->thread_count);
}

uint64_t process_state_lost(const struct process_state *state, enum event_type type)
{
    return LOAD(state->lost[type]);
}

void process_state_add_lost(struct process_state *state, enum event_type type, uint64_t count)
{
    __atomic_fetch_add(&state->lost[type], count, __ATOMIC_RELAXED);
}

void process_state_filter_samples(struct process_state *state, struct sample_filter filter)
{
    state->sample_filter = filter;
}

bool process_state_may_have_wait_older_than(const struct process_state *state, int64_t age_ns, int64_t now_ns)
{
    // The bucket that looks oldest is the one that may have begun since `now_ns`.
    for (int64_t bucket = (now_ns - MAX(age_ns, 0)) >> WAIT_AGE_SHIFT;
         bucket > (now_ns >> WAIT_AGE_SHIFT) - WAIT_AGE_BUCKETS + 1; bucket--) {
        size_t i = (uint64_t)bucket % WAIT_AGE_BUCKETS;
        uint64_t waits = LOAD(state->waits_by_age[i]);
        if ((uint32_t)waits && waits >> 32 != LOAD(state->waits_dismissed[i]))
            return true;
    }
    return false;
}

struct wait_counts process_state_wait_counts(const struct process_state *state)
{
    struct wait_counts counts;
    for (int i = 0; i < WAIT_AGE_BUCKETS; i++)
        counts.begun[i] = LOAD(state->waits_by_age[i]) >> 32;
    return counts;
}

void process_state_dismiss_waits(struct process_state *state, const struct wait_counts *counts, int bucket)
{
    STORE(state->waits_dismissed[bucket], counts->begun[bucket]);
}

// Divides a pause or an allocation stall among the verdicts.
#include "model/verdict.h"

// The thread that runs a pause naps for about this long between looks at the others.
#define NAP_NS (2 * NS_PER_MS)

static const char *const names[VERDICT_COUNT] = {
    [VERDICT_UNKNOWN] = "unknown",
    [VERDICT_GC_WORK] = "gc_work",
    [VERDICT_VM_WORK] = "vm_work",
    [VERDICT_SLOW_TO_SAFEPOINT] = "slow_to_safepoint",
    [VERDICT_CPU_THROTTLED] = "cpu_throttled",
    [VERDICT_CPU_CONTENDED] = "cpu_contended",
    [VERDICT_BLOCKED_IO] = "blocked_io",
    [VERDICT_PAGE_FAULTS] = "page_faults",
    [VERDICT_LOCK_WAIT] = "lock_wait",
    [VERDICT_SUSPENDED] = "suspended",
};

const char *verdict_name(enum verdict verdict)
{
    return names[verdict];
}

bool verdict_is_work(const char *name)
{
    return text_equals(name, names[VERDICT_GC_WORK]) || text_equals(name, names[VERDICT_VM_WORK]);
}

static int64_t sum_of(const struct shares *shares)
{
    int64_t sum = 0;
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        sum = add_saturating(sum, shares->ns[verdict]);
    return sum;
}

enum verdict shares_largest(const struct shares *shares)
{
    enum verdict largest = VERDICT_UNKNOWN;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        largest = shares->ns[verdict] > shares->ns[largest] ? verdict : largest;
    return largest;
}

// Adds up to `ns` in the proportions of `source`, but never more than was measured. Returns how much.
static int64_t add_in_proportion(struct shares *shares, const struct shares *source, int64_t ns)
{
    int64_t measured = sum_of(source), added = 0;
    ns = MIN(MAX(ns, 0), measured);
    for (int verdict = 0; verdict < VERDICT_COUNT && ns; verdict++) {
        int64_t part = MIN((int64_t)((__int128)source->ns[verdict] * ns / measured), ns - added);
        shares->ns[verdict] += part;
        added += part;
    }
    shares->ns[shares_largest(source)] += ns - added;
    return ns;
}

static void move(struct shares *shares, enum verdict from, enum verdict to, int64_t most_ns)
{
    int64_t ns = MIN(shares->ns[from], MAX(most_ns, 0));
    shares->ns[from] -= ns;
    shares->ns[to] += ns;
}

// A worker's lock is held by another worker, so that wait is down to whatever the others were doing. Where
// they were running, it is a lock wait.
static struct shares with_holders_causes(const struct shares *workers)
{
    struct shares result = *workers, holders = *workers;
    holders.ns[VERDICT_LOCK_WAIT] = holders.ns[VERDICT_GC_WORK];
    holders.ns[VERDICT_GC_WORK] = 0;
    int64_t passed_on_ns = add_in_proportion(&result, &holders, workers->ns[VERDICT_LOCK_WAIT]);
    result.ns[VERDICT_LOCK_WAIT] -= passed_on_ns;
    return result;
}

// Returns how much of `ns` it explained.
static int64_t add_stopping(struct shares *shares, const struct pause_timeline *timeline, int64_t ns,
                            struct shares *late_part)
{
    int64_t late_ns = add_in_proportion(late_part, &timeline->late_thread.busy, ns);
    move(late_part, VERDICT_GC_WORK, VERDICT_SLOW_TO_SAFEPOINT, INT64_MAX);
    add_in_proportion(shares, late_part, late_ns);
    struct shares coordinator = timeline->coordinator[0].busy;
    coordinator.ns[VERDICT_GC_WORK] += MIN(timeline->coordinator[0].idle_ns, NAP_NS);
    // While another thread was late, this one's time explains only the nap that followed.
    return late_ns + add_in_proportion(shares, &coordinator,
                                       late_ns && !coordinator.ns[VERDICT_CPU_THROTTLED] &&
                                               !coordinator.ns[VERDICT_SUSPENDED]
                                           ? MIN(ns - late_ns, NAP_NS)
                                           : ns - late_ns);
}

static int64_t add_operation(struct shares *shares, const struct pause_timeline *timeline, int64_t ns)
{
    struct shares spent = timeline->coordinator[1].busy,
                  workers = with_holders_causes(&timeline->workers.busy);
    // A stop that woke this thread is in its own account already.
    if (spent.ns[VERDICT_SUSPENDED])
        workers.ns[VERDICT_SUSPENDED] = 0;
    add_in_proportion(&spent, &workers, timeline->coordinator[1].idle_ns);
    struct shares operation = {0};
    int64_t explained_ns = add_in_proportion(&operation, &spent, ns);
    // The clean-up is taken to have been as short of CPU as the rest.
    struct shares runnable = {.ns = {[VERDICT_GC_WORK] = operation.ns[VERDICT_GC_WORK],
                                     [VERDICT_CPU_THROTTLED] = operation.ns[VERDICT_CPU_THROTTLED],
                                     [VERDICT_CPU_CONTENDED] = operation.ns[VERDICT_CPU_CONTENDED]}},
                  cleanup = {0};
    add_in_proportion(&cleanup, &runnable, timeline->cleanup_ns);
    move(&operation, VERDICT_GC_WORK, VERDICT_VM_WORK, cleanup.ns[VERDICT_GC_WORK]);
    return add_in_proportion(shares, &operation, explained_ns);
}

struct shares shares_of_pause(const struct pause_timeline *timeline, struct shares *late_part)
{
    struct shares shares = {0};
    *late_part = shares;
    int64_t stopping_ns = MIN(MAX(timeline->stopping_ns, 0), timeline->total_ns);
    int64_t explained_ns = add_stopping(&shares, timeline, stopping_ns, late_part);
    explained_ns += add_operation(&shares, timeline, timeline->total_ns - stopping_ns);
    shares.ns[VERDICT_UNKNOWN] += timeline->total_ns - explained_ns;
    move(&shares, VERDICT_LOCK_WAIT, VERDICT_BLOCKED_IO, timeline->log_holder_blocked_ns);
    if (!timeline->is_collection)
        move(&shares, VERDICT_GC_WORK, VERDICT_VM_WORK, INT64_MAX);
    return shares;
}

struct shares shares_of_alloc_stall(int64_t total_ns, const struct spent_time *collector,
                                    int64_t log_blocked_ns)
{
    struct shares shares = {.ns[VERDICT_BLOCKED_IO] = MIN(MAX(log_blocked_ns, 0), total_ns)},
                  rest = collector->busy;
    if (log_blocked_ns > 0)
        rest.ns[VERDICT_BLOCKED_IO] = rest.ns[VERDICT_LOCK_WAIT] = 0;
    rest = with_holders_causes(&rest);
    add_in_proportion(&shares, &rest, total_ns - shares.ns[VERDICT_BLOCKED_IO]);
    shares.ns[VERDICT_UNKNOWN] += total_ns - sum_of(&shares);
    return shares;
}

number_map shares_by_name(const struct shares *shares, struct arena *arena)
{
    number_map parts = {0};
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (shares->ns[verdict])
            *list_append(arena, &parts) = (struct named_number){names[verdict], known(shares->ns[verdict])};
    return parts;
}

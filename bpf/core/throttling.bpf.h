// Reports what a CPU quota costs a process, in pauses and between them. A thread that is throttled leaves its
// CPU, so looking at a switch now and then is enough, and user space has nothing to poll.
#pragma once

#include "bpf/core/capture.bpf.h"
#include "bpf/core/fast_path.bpf.h"

#define QUOTA_LOOK_NS (1000 * NS_PER_MS)

// Of the cgroups that hold the process, tells of the one that was throttled most since the last look.
__noinline int report_throttling(__u32 process_index, __u64 last_look_ns, __u64 now_ns)
{
    struct process_state *process = process_at(process_index);
    // Only one CPU takes each look.
    if (!process || !swap_if(&process->quota_look_ns, last_look_ns, now_ns))
        return 0;
    struct throttled_event event = {.header.time_ns = last_look_ns, .span_ns = now_ns - last_look_ns};
    struct task_group *group;
    int level;
    for_each_cpu_group (group, level, KERNEL(current_task()->group_leader)) {
        struct quota_counters *last = &process->quota_counters[level];
        struct quota_counters counters = {
            KERNEL(group->css.serial_nr), KERNEL(group->cfs_bandwidth.throttled_time),
            KERNEL(group->cfs_bandwidth.nr_periods), KERNEL(group->cfs_bandwidth.nr_throttled)};
        if (counters.group == last->group &&
            counters.throttled_ns - last->throttled_ns > event.throttled_ns) {
            event.throttled_ns = counters.throttled_ns - last->throttled_ns;
            event.periods = counters.periods - last->periods;
            event.throttled_periods = counters.throttled_periods - last->throttled_periods;
            event.quota.period_ns = KERNEL(group->cfs_bandwidth.period);
            event.quota.quota_ns =
                KERNEL(group->cfs_bandwidth.quota) == NO_QUOTA ? 0 : KERNEL(group->cfs_bandwidth.quota);
        }
        *last = counters;
    }
    if (event.throttled_ns && last_look_ns)
        emit(process, EVENT_THROTTLED, &event, sizeof(event));
    return 0;
}

static __always_inline void report_throttling_if_due(struct process_state *process, __u64 now_ns)
{
    __u32 time = coarse_time();
    if (process->quota_look_time == time)
        return;
    process->quota_look_time = time;
    __u64 last_look_ns = process->quota_look_ns;
    if (now_ns >= last_look_ns + QUOTA_LOOK_NS)
        report_throttling(process->index, last_look_ns, now_ns);
}

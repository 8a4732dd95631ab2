// What one process adds to its service's gauges. They are worked out anew for each scrape, so that they go
// when it does. A zeroed one has nothing to show.
#pragma once

#include "model/metrics.h"
#include "model/open_stalls.h"

struct process_gauges {
    int open_findings[FINDING_KIND_COUNT];
    optional heap_after_gc_bytes, heap_limit_bytes;
    struct open_stalls stalls;
    // The latest stall of each sort, for those whose end no record tells.
    struct seen_stall {
        int64_t from_us, to_us;
    } seen[METRICS_STALLS];
};

void process_gauges_note(struct process_gauges *gauges, const struct record *record);
void process_gauges_show(const struct process_gauges *gauges, const struct live_status *status,
                         int64_t wall_us, struct service_metrics *service);
void process_gauges_reset(struct service_metrics *service);
void process_gauges_clear(struct process_gauges *gauges);

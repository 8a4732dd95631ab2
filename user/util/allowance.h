// Keeps a kind of search within a share of a core, after a first allowance. A zeroed one has spent nothing.
#pragma once

#include "util/clock.h"

#define FIRST_ALLOWANCE_NS (100 * NS_PER_MS)

struct allowance {
    int64_t paid_until_ns;
};

// For a share of one part in `parts`: from when the next search can be afforded.
static inline int64_t allowance_next_ns(const struct allowance *allowance, int64_t parts)
{
    return allowance->paid_until_ns - FIRST_ALLOWANCE_NS * parts;
}

// Pays for the CPU time that this thread has used since `began_cpu_ns`.
static inline void allowance_pay(struct allowance *allowance, int64_t parts, int64_t began_cpu_ns,
                                 int64_t now_ns)
{
    allowance->paid_until_ns =
        MAX(allowance->paid_until_ns, now_ns) + (clock_thread_cpu_ns() - began_cpu_ns) * parts;
}

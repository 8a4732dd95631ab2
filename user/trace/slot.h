// Cheap questions about a slot, which the kernel side keeps changing. Any thread may ask.
#pragma once

#include "bpf/shared.h"
#include "util/base.h"

// When the pause in progress began, or 0.
int64_t slot_pause_began_ns(const struct slot *slot);

// It can say yes for a wait that is up to 134 ms younger, and now and then no for one of many seconds.
bool slot_may_have_wait_older_than(const struct slot *slot, int64_t age_ns, int64_t now_ns);

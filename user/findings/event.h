// A record as the rules see it: something that has ended looks the same as something that is still going.
#pragma once

#include "findings/vocabulary.h"
#include "model/verdict.h"

enum event_sort {
    SORT_OTHER,
    SORT_PAUSE,
    SORT_CYCLE,
    SORT_MEMORY_WAIT,
    SORT_LOCK_WAIT,
    SORT_LOG_WRITE,
    SORT_CARRIERS,
    SORT_THREAD_POOL,
    SORT_EVENT_LOOP,
    SORT_THROTTLE,
    SORT_HANDSHAKE,
};

// It borrows from its record.
struct event {
    const struct record *record;
    enum event_sort sort;
    bool is_going; // the record is a `stall`
    int64_t from_us, to_us;
    int64_t ns;         // of all its threads together
    int64_t max_ns;     // of one of them; 0 if that is not known
    int64_t count;      // of the pauses or waits that it sums
    bool is_collection; // a whole one: a cycle counts once, and its steps do not
    struct meaning meaning;
    const char *kind, *cause, *op;
    const struct why *why;
    enum verdict verdict;
    struct shares parts;
    const struct thread *requester;
    const struct thread *waiter;
    struct lock lock; // for SORT_LOCK_WAIT
};

struct event event_of(const struct record *record);

// Its cause, or else its operation. May be NULL.
const char *event_title(const struct event *event);

// The part of a pause that nothing outside the runtime is to blame for.
int64_t event_own_ns(const struct event *event);

// Whether this verdict has a finding of its own.
bool verdict_is_outside(enum verdict verdict);

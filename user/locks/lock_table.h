// One process's locks, and which of them each of the kernel side's keys belongs to.
//
// A native lock is its address, and a pool or a queue is the place where it is waited for. A Java lock has no
// lasting address, since collections move it and monitors are recycled. Two addresses between the same two
// pauses are different locks. Across a pause, an address continues the lock of its class that was taken at
// the same place, and by the same threads.
#pragma once

#include "locks/wait_classes.h"
#include "model/histogram.h"
#include "model/threads.h"

// Past the first, a new lock is added to one like it, so that the last places are left for other sorts.
#define MANY_LOCKS 256
#define MAX_LOCKS 320
#define MAX_ADDRESSES 256
#define SITES_PER_LOCK 8

struct waiter_set {
    __u64 bits[WAITER_BITS / 64];
};

// The stacks that were caught at one address, until they can be given to a lock.
struct address_samples {
    struct lock_key key; // its pause_count is the first at which it was seen
    uint32_t last_pause_count;
    uint64_t site; // a hash of the frame that takes it; 0 if unknown
    const struct logger *logger;
    bool is_class_init;
    bool is_shared;
    bool is_held_by_readers, is_behind_queue; // as the holder was last found
    char *initialized_class;
    struct thread_vote waiter;
    struct thread_vote holder;
    bool wants_holder;
    int64_t searched_ns;
    uint64_t lock_id; // 0 until it has been given to one
    uint64_t last_use;
};

struct tracked_lock {
    uint64_t id;
    struct wait_class class; // its own copy; zeroed for the one that stands for those past the limit
    const struct logger *logger;
    bool is_class_init;
    bool is_shared; // several threads have waited on one of the conditions at its site
    bool is_held_by_readers, is_behind_queue;
    char *initialized_class;
    int64_t named_until_ns; // the end of the waits that were last reported under that name
    int early_records;      // since it was last quiet
    int64_t busy_ns;        // when it last was not
    uint32_t depth;         // of a waiter's stack
    // Where it was last seen.
    uint64_t address;
    uint32_t pause_count;
    uint64_t batch;
    bool address_is_doubtful;
    uint64_t sites[SITES_PER_LOCK];
    size_t site_count;
    struct waiter_set recent_waiters;
    struct thread_vote waiter;
    struct thread_vote holder;
    // Since its last record.
    int64_t waits;
    int64_t total_ns;
    int64_t max_ns;
    int64_t from_ns;
    int64_t until_ns;
    int64_t counts[HISTOGRAM_POWERS];
    struct waiter_set waiters;
};

// A zeroed table is empty, and needs only its frames.
struct lock_table {
    const struct lock_frames *frames;
    struct tracked_lock *locks[MAX_LOCKS + 1];
    size_t lock_count;
    struct address_samples *addresses[MAX_ADDRESSES];
    size_t address_count;
    uint64_t last_id;
    uint64_t batch;
    uint64_t uses;
};

struct classified_waits {
    struct lock_key key;
    struct lock_waits waits;
    const struct wait_class *class;
    int rank; // for lock_table_add_batch()
};

uint64_t lock_waits_count(const struct lock_waits *waits);

// The samples for a key. They start afresh if there are none, or if `is_new` says that the address may have
// changed hands.
struct address_samples *lock_table_samples(struct lock_table *table, const struct lock_key *key,
                                           const struct wait_class *class, bool is_new);

// Takes in all the sums of one harvest, which it reorders.
void lock_table_add_batch(struct lock_table *table, struct classified_waits *batch, size_t count);

// Gives each lock the stacks that were caught at its addresses since its last waits were summed.
void lock_table_gather_stacks(struct lock_table *table);

// Whether its waits since its last record keep nobody from work.
bool lock_table_is_idle(const struct lock_table *table, const struct tracked_lock *lock);

// Describes a lock's waits since the last time. The texts and threads still belong to the table.
struct lock lock_table_take_record(const struct lock_table *table, struct tracked_lock *lock,
                                   struct arena *arena);

void lock_table_free(struct lock_table *table);

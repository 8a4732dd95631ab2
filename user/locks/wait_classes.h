// What the kernel side's keys stand for: each native call site and each class of a runtime's lock, learned
// once and taught back to it. A zeroed table is empty.
#pragma once

#include "locks/wait_site.h"
#include "stacks/inspector.h"

struct wait_class {
    enum lock_form form;
    bool yields_to_pauses;
    const char *name; // the waiting function, or the class
    const struct logger *logger;
    enum lone_wait lone_wait;
    uint64_t site;        // for a condition, a hash of the method that waits on it
    uint8_t futex_offset; // in a native lock
};

struct wait_classes {
    struct known_class *known;
    size_t count;
};

// What all waiters for one native lock have in common.
uint64_t wait_class_address(const struct wait_class *class, uint64_t futex, uint64_t site_hash);

bool wait_class_equals(const struct wait_class *a, const struct wait_class *b);

// A runtime's class is read if it is new, or may have been unloaded. NULL for a call site that has not been
// learned. The result lasts until wait_classes_trim().
const struct wait_class *wait_class_of(struct wait_classes *classes, struct inspector *inspector,
                                       const struct lock_key *key);

// Learns from an example, and tells the kernel side whether to go on counting such waits.
const struct wait_class *wait_class_learn(struct wait_classes *classes, struct inspector *inspector,
                                          const struct lock_key *key, const struct capture *capture,
                                          const struct stack *stack);

// The same for a thread that is asleep on a condition. Its key has the condition's class, and gets the site.
// It unwinds the stack only if that is new and `*unwinds_left` allows.
const struct wait_class *wait_class_of_sleeper(struct wait_classes *classes, struct inspector *inspector,
                                               const struct thread_snapshot *thread, struct lock_key *key,
                                               int *unwinds_left);

// The kernel side passes over waits on a class that is no lock, so it would not notice a lock's class in its
// place. Call this now and then.
void wait_classes_recheck(struct wait_classes *classes, struct inspector *inspector);

// Makes room, if the table is nearly full.
void wait_classes_trim(struct wait_classes *classes, struct inspector *inspector);

void wait_classes_free(struct wait_classes *classes);

uint64_t lock_name_hash(const char *name);

// A thread that went to sleep before its site was learned has a key that other sites share. This changes it
// to that of its own. False if its site has yet to be learned.
bool wait_class_settle(struct wait_classes *classes, struct inspector *inspector,
                       struct thread_snapshot *thread);

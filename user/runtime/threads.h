// What a runtime knows about its threads, their stacks and their locks.
#pragma once

#include "bpf/shared/events.h"
#include "runtime/frames.h"
#include "util/memory.h"

struct target;

// What a function on the way to a futex wait says about it. One further out overrides one further in.
enum primitive_meaning {
    PRIMITIVE_PASSES_ON, // nothing: it only calls the next
    PRIMITIVE_IDLE,
    PRIMITIVE_MUTEX,
    PRIMITIVE_RWLOCK,
    PRIMITIVE_SEMAPHORE,
    PRIMITIVE_SIGNAL,        // a semaphore that is a lock only in a logger
    PRIMITIVE_RUNTIME_MUTEX, // which application threads also wait on because of a pause
};

struct primitive {
    const char *part_of_name;
    enum primitive_meaning meaning;
};

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

// What a runtime's frames say about a lock. The lists are of shell patterns, and end with NULL.
struct lock_frames {
    const struct primitive *native; // ends with one that has no name
    // The rest may be NULL.
    const char *const *primitives; // methods that only carry a wait out
    const char *const *accepting;  // in which a thread waits for a connection
    const char *const *selecting;  // in which it waits for a selector's events, or only ends that wait
    const char *const *dequeuing;
    const char *const *starting; // what a thread's main loop is called through
    const char *pool_loop;       // one of those, which runs tasks unless it is in the next
    const char *pool_idle;
    const char *const *helper_threads; // names of the runtime's own, whose waits delay no work
    const char *const *loading;  // native functions that take a lock for whichever code first uses a class
    const char *class_init_lock; // the class of that lock
    // These tell what a wait on a condition is for.
    const char *const *waiting; // methods that only carry such a wait out
    const char *const *parking; // the innermost of those
    const char *const *sleeping;
    const char *const *thread_starts; // the runtime's own frames at the bottom of a stack
    const char *const *enqueuing;
    const char *const *locking; // methods of locks that are made of such a wait
    const char *const *main;
    const char *const *acquiring;                            // a permit
    const char *const *acquire_calls, *const *release_calls; // of a semaphore, without their class
    const char *const *borrowing;                            // from a pool
    const char *const *timed;                                // waits that give up
    const char *const *serving;                              // a request
    const char *const *task_runners; // which call a task, unless the next frame is one of these two:
    const char *const *between_tasks;
    const char *const *scheduled;
    const char *const *initializing; // native functions that wait for a class's initializer
    const char *const *writing;      // methods that take the write half of a lock
};

// A lock's owner, and the word in memory that says so for as long as it is.
struct ownership {
    const struct thread_snapshot *owner; // or NULL
    struct sample_filter proof;
    uint64_t virtual_owner; // one that has no carrier
    struct thread *ended_owner;
    bool is_shared;   // by readers, of whom the owner is one
    bool may_give_up; // the waiter has a time limit
    const char *lock; // its class, or the class that is being initialized
};

enum lock_sort {
    NO_LOCK,
    MAYBE_A_POOL, // only a waiter's stack can tell
    A_LOCK,
    AN_INITIALIZER, // of the class in the key
};

enum sleeper_state {
    SLEEPER_IDLE,
    SLEEPER_IN_NATIVE_CODE, // the application's own
    SLEEPER_IN_RUNTIME,
};

// Why a thread ran on while a pause waited for it. Any part may be NULL.
struct lateness {
    const char *method;
    const char *doing; // a clause, for a thread that was not in the method's own code
    const char *cure;
};

struct runtime_threads {
    enum thread_role (*role)(struct target *target, struct thread_snapshot *thread);
    // Whether a pause that has asked all threads to stop must still wait for this one.
    bool (*holds_pause_up)(struct target *target, const struct thread_snapshot *thread);
    // For a thread that was asleep at the attach. It changes the key if that waits for one of the runtime's
    // locks or conditions.
    enum sleeper_state (*sleeper_state)(struct target *target, const struct thread_snapshot *thread,
                                        struct lock_key *key);
    // Adds what the runtime knows to a capture that was made from user space.
    void (*complete_capture)(struct target *target, struct capture *capture);
    // NULL if it has none for that thread.
    const char *(*name)(struct target *target, const struct thread_identity *identity, struct arena *arena);
    // As the kernel side's hook of this name, for a sleeper that may wake only to sleep again, or else 0. May
    // be NULL.
    uint64_t (*wait_mark)(struct target *target, const struct thread_snapshot *thread);
};

#define MAX_CALLEES 1024

struct runtime_stacks {
    // For a runtime that has code of its own in mapped files, where native unwinding must stop. May be NULL.
    bool (*owns_code)(struct target *target, uint64_t pc);
    // Adds the runtime's frames. `native_end` is where native unwinding stopped at other code, or NULL.
    // Returns true if it has moved that on to more native frames, and is to be called again after those.
    bool (*walk)(struct target *target, const struct capture *capture, const struct memory *stack_copy,
                 struct frame_registers *native_end, struct stack *stack, struct arena *arena);
    // The rest may be NULL.
    bool (*is_in_loop)(struct target *target, const struct frame *frame);
    // What a frame's method calls, without the classes. There may be false ones, or none if any could be
    // missing.
    text_list (*callees)(struct target *target, const struct frame *frame, struct arena *arena);
    // Says whether a frame, native or not, has to do with a logger.
    void (*mark_logging)(struct target *target, struct frame *frame);
    bool (*waits_for_memory)(const struct stack *stack);
    struct lateness (*explain_lateness)(struct target *target, const struct stack *stack,
                                        struct arena *arena);
};

struct runtime_locks {
    // The name of the class in a key, or NULL.
    const char *(*lock_class)(struct target *target, const struct lock_key *key, enum lock_sort *sort,
                              struct arena *arena);
    // Who owns the runtime's lock that `waiter` is waiting for at this moment. Zeroed if it waits for none.
    struct ownership (*find_owner)(struct target *target, const struct thread_snapshot *waiter,
                                   const struct thread_snapshot *threads, size_t thread_count,
                                   struct arena *arena);
};

// What a runtime knows about its threads, their stacks and their locks.
#pragma once

#include "bpf/shared.h"
#include "util/memory.h"

#define MAX_FRAMES 64

struct logger;
struct subject;

struct frame {
    const char *name;
    bool is_native;
    bool in_c_library;
    bool is_stub;                 // code that the runtime made for itself
    bool is_compiled;             // a method that is not being interpreted
    const struct logger *own_log; // if this function writes the runtime's own log
    uint64_t pc;
    uint64_t pc_address; // where on the stack that was; 0 for the innermost
};

struct stack {
    LIST_OF(struct frame) frames; // innermost first
    bool complete;
};

static inline bool frame_is_method(const struct frame *frame)
{
    return !frame->is_native && !frame->is_stub;
}

// The innermost frame of the runtime's own language, or else the innermost at all. NULL if there is none.
static inline const char *stack_innermost_method(const struct stack *stack)
{
    list_for_each (frame, &stack->frames)
        if (frame_is_method(frame))
            return frame->name;
    return stack->frames.count ? stack->frames.items[0].name : NULL;
}

struct frame_registers {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
};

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

// A lock's owner, and the word in memory that says so for as long as it is.
struct ownership {
    const struct thread_snapshot *owner;
    struct sample_filter proof;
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
    enum thread_role (*role)(struct subject *subject, struct thread_snapshot *thread);
    // Whether a pause that has asked all threads to stop must still wait for this one.
    bool (*holds_pause_up)(struct subject *subject, const struct thread_snapshot *thread);
    // For a thread that was asleep at the attach. It changes the key if that waits for one of the runtime's
    // locks.
    enum sleeper_state (*sleeper_state)(struct subject *subject, const struct thread_snapshot *thread,
                                        struct lock_key *key);
    bool (*waits_for_memory)(const struct stack *stack);
    // Adds what the runtime knows to a capture that was made from user space.
    void (*complete_capture)(struct subject *subject, struct capture *capture);
    // NULL if it has none for that thread.
    const char *(*name)(struct subject *subject, const struct thread_identity *identity, struct arena *arena);
    // Whether the native frames would only show how the runtime waits.
    bool (*skips_native_frames)(const struct capture *capture);
    // Adds the runtime's frames. `native_end` is where native unwinding left the mapped files, or NULL.
    void (*walk)(struct subject *subject, const struct capture *capture, const struct memory *stack_copy,
                 const struct frame_registers *native_end, struct stack *stack, struct arena *arena);
    // The name of the class in a key, or NULL. `is_lock` is false for a condition, a queue and the like.
    const char *(*lock_class)(struct subject *subject, const struct lock_key *key, bool *is_lock,
                              struct arena *arena);
    // Who owns the runtime's lock that `waiter` is waiting for at this moment.
    bool (*find_owner)(struct subject *subject, const struct thread_snapshot *waiter,
                       const struct thread_snapshot *threads, size_t thread_count,
                       struct ownership *ownership);
    struct lateness (*explain_lateness)(struct subject *subject, const struct stack *stack,
                                        struct arena *arena);
    // What to do about faults on a file that the runtime maps for itself. NULL for any other.
    const char *(*cure_for_file)(struct subject *subject, const char *path);
    // The runtime's own log, if a native function is one that writes it, or NULL.
    const struct logger *(*own_log)(struct subject *subject, const char *function);
};

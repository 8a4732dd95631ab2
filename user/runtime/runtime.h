// What a language runtime supplies: which library is its own, where the probes go, and what their events
// mean. Each folder in runtimes/ defines NAME_runtime, and the Makefile lists them.
#pragma once

#include "bpf/shared/events.h"
#include "model/record.h"
#include "process/maps.h"
#include "runtime/threads.h"

struct elf_image;
struct target;

enum runtime_match {
    MATCH_NONE,
    MATCH_EMBEDDED, // the runtime is linked into the program itself
    MATCH_LIBRARY,
};

enum readiness {
    READY,
    NOT_YET, // it is still starting, and examine() will be called again
    UNTRACEABLE,
};

struct activity_under_way {
    int64_t began_ns; // 0 if there is none
    bool is_lower_bound;
    const char *operation;
    const char *phase;
};

struct progress {
    struct activity_under_way pause;
    bool is_stopping; // the pause is still waiting for threads
    bool pause_is_known;
    bool pause_is_collection;
    const char *pause_kind; // and what it is collecting, so far as it has said
    struct collection pause_gc;
    struct activity_under_way cycles[2];
};

// Each target's calls come from one thread, which may block on that target.
struct runtime {
    const char *name;
    const char *bpf_program; // that its probes run
    // Then the scheduler cannot tell the collector's CPU time, and only the runtime's own figures do.
    bool collects_on_any_thread;

    // What mapping a file as code says of a process. May be NULL.
    enum runtime_match (*match)(const char *path);
    // For a runtime that no path gives away. It is asked once about each program on the host. May be NULL.
    bool (*is_linked_into)(const struct elf_image *program);

    // Fills in the target's name, facts, probes, config and tables. Short of READY, it sets the skip reason.
    enum readiness (*examine)(struct target *target);
    // Turns a pause, an allocation stall or an event of its own into records, now or later.
    void (*decode)(struct target *target, const struct event_header *event);
    // The probes have just gone in: it notes what was already under way.
    void (*note_start)(struct target *target, const struct thread_snapshot *threads, size_t count,
                       int64_t attached_ns);
    // Without an arena it gives only times, and is cheap.
    struct progress (*progress)(struct target *target, struct arena *arena);
    // Adds what only it knows to a stall. False if that is none after all. May be NULL.
    bool (*review_stall)(struct target *target, struct stall *stall, struct arena *arena);
    // Does what no event prompts. Returns when to call it again, or INT64_MAX. May be NULL.
    int64_t (*poll)(struct target *target, int64_t now_ns);
    // Sends the records that it was holding for a later event. May be NULL.
    void (*flush)(struct target *target);
    // Frees target->runtime_state, which may be NULL.
    void (*release)(struct target *target);
    // What to do about faults on a file that the runtime maps for itself, or NULL. May be NULL.
    const char *(*cure_for_file)(struct target *target, const char *path);
};

// Ends with NULL.
extern const struct runtime *const runtimes[];

// What the kernel side calls it; 0 for NULL.
uint32_t runtime_number(const struct runtime *runtime);

// NULL for an unknown name.
const struct runtime *runtime_named(const char *name);

// NULL for a file that is no sign of a runtime.
const struct runtime *runtime_of_library(const char *path);

// The runtime that a process maps, or NULL. The mapping's path is put in the arena.
const struct runtime *runtime_of_process(const struct process *process, struct mapping *mapping,
                                         struct arena *arena);

// The same, without the mapping.
const struct runtime *runtime_in(const struct process *process);

// One process as a runtime sees it: what it is, and how to trace it. `list` examines one; tracing goes on to
// attach to it.
#pragma once

#include "kernel/uprobes.h"
#include "model/record.h"
#include "runtime/runtime.h"
#include "symbols/elf_image.h"

struct subject {
    struct process process;
    const char *host;
    struct record_sink sink;
    struct arena arena; // lasts as long as the subject

    const struct runtime *runtime; // NULL for a process with no known runtime
    void *runtime_state;
    struct mapping mapping; // of the runtime's library
    struct elf_image library;
    uint64_t bias; // added to the library's addresses, it gives the process's

    const char *name;
    struct attach facts;
    const char *skip_reason;
    struct probe_list probes;
    struct target_config config;

    // Each is NULL if the runtime cannot read those here. Stacks and locks need threads.
    const struct runtime_threads *threads;
    const struct runtime_stacks *stacks;
    const struct runtime_locks *locks;
    const struct lock_frames *lock_frames; // never NULL

    // While it is traced: adds the verdict to the record that was made of an event.
    void (*explain)(void *context, const struct event_header *event, struct record *record);
    void *explain_context;
    struct slot *slot; // once it is attached, with the kernel side's copy of the config
};

// Never blocks. On failure errno says why, and there is nothing to close.
bool subject_open(struct subject *subject, pid_t pid, const char *host, struct record_sink sink);

// Call it again after NOT_YET.
enum readiness subject_examine(struct subject *subject);

// Lets go of the library, which would keep its file system from being unmounted.
void subject_release_runtime(struct subject *subject);
void subject_close(struct subject *subject);

// An empty record about this process, for something that began at a time on the monotonic clock.
struct record subject_record(const struct subject *subject, enum record_type type, int64_t began_ns);

// A thread with the runtime's full name for it, or else the kernel's.
struct thread *subject_thread(struct subject *subject, const struct thread_identity *identity,
                              struct arena *arena);

// Sends its `attach` or `skip`.
void subject_announce(const struct subject *subject, enum record_type type, int64_t now_ns);

// For runtimes. Sets the skip reason, and returns UNTRACEABLE.
enum readiness subject_skip(struct subject *subject, const char *format, ...) PRINTF_LIKE(2);

// For runtimes. `feature` and `reason` must last as long as the subject.
void subject_lacks(struct subject *subject, const char *feature, const char *reason);

// For runtimes. Refuses an address at which a probe might corrupt the process.
bool subject_add_probe(struct subject *subject, uint8_t kind, uint64_t address);

// For runtimes that cannot read their threads. Only the first 8 bytes of each name count.
void subject_know_roles_by_name(struct subject *subject, const char *gc_thread,
                                const char *background_gc_thread);

// For runtimes. Sends the pause or the allocation stall that was made of an event, with its verdict.
void subject_send_explained(const struct subject *subject, const struct event_header *event,
                            struct record *record);

// Whether the kernel has really put every probe into the process.
bool subject_has_breakpoints(const struct subject *subject);

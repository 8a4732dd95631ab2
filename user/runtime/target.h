// One process as a runtime sees it: what it is, and how to trace it. `list` examines one; tracing goes on to
// attach to it.
#pragma once

#include "kernel/uprobes.h"
#include "libc/libc.h"
#include "model/finding_kinds.h"
#include "model/record.h"
#include "runtime/runtime.h"
#include "runtime/virtual_threads.h"
#include "symbols/elf_image.h"

struct target {
    struct process process;
    const char *host;
    struct record_sink sink;
    struct record_sink after_review;
    struct arena arena; // lasts as long as the target

    const struct runtime *runtime; // NULL for a process with no known runtime
    void *runtime_state;
    struct mapping mapping; // of the runtime's library
    struct elf_image library;
    uint64_t bias; // added to the library's addresses, it gives the process's

    const char *workload;
    const char *name;
    struct attach facts;
    const char *skip_reason;
    const struct libc *libc; // never NULL
    bool knows_descriptor;
    uint64_t descriptor_bytes_below; // a thread's pointer
    struct probe_list probes;
    struct target_config config;

    // Each is NULL if the runtime cannot read those here. Stacks and locks need threads.
    const struct runtime_threads *threads;
    const struct runtime_stacks *stacks;
    const struct runtime_locks *locks;
    const struct runtime_virtual_threads *virtual_threads;
    const struct lock_frames *lock_frames; // never NULL

    // While it is traced: adds the verdict to the record that was made of an event.
    void (*explain)(void *context, const struct event_header *event, struct record *record);
    void *explain_context;
    // While it is traced: the thread in a capture, or a thread as it is now, with its stack. The second gives
    // NULL if it cannot be read, and sets `lateness`, unless that is NULL, to why it might be slow to stop.
    struct thread *(*describe)(void *context, const struct capture *capture, struct arena *arena);
    struct thread *(*describe_thread)(void *context, uint32_t tid, struct lateness *lateness,
                                      struct arena *arena);
    const struct thread_snapshot *(*list_threads)(void *context, size_t *count, struct arena *arena);
    void *describe_context;
    int64_t stall_ns;            // for the stalls that its runtime finds itself
    struct process_state *state; // once it is attached, with the kernel side's copy of the config
};

// Never blocks. On failure errno says why, and there is nothing to close.
bool target_open(struct target *target, pid_t pid, const char *host, struct record_sink sink);

// Has its runtime review each stall, before whatever the sink now leads to.
void target_review_stalls(struct target *target);

// Call it again after NOT_YET.
enum readiness target_examine(struct target *target);

// Lets go of the library, which would keep its file system from being unmounted.
void target_release_runtime(struct target *target);
void target_close(struct target *target);

// An empty record about this process, for something that began at a time on the monotonic clock.
struct record target_record(const struct target *target, enum record_type type, int64_t began_ns);

// A thread with the runtime's full name for it, or else the kernel's.
struct thread *target_thread(struct target *target, const struct thread_identity *identity,
                             struct arena *arena);

// Sends its `attach` or `skip`.
void target_announce(const struct target *target, enum record_type type, int64_t now_ns);

// For runtimes. Sets the skip reason, and returns UNTRACEABLE.
enum readiness target_skip(struct target *target, const char *format, ...) PRINTF_LIKE(2);

// For runtimes. `feature` and `reason` must last as long as the target.
void target_lacks(struct target *target, const char *feature, const char *reason);

// For runtimes. Gives a cure for what `key` names. Both must last as long as the target.
void target_advise(struct target *target, const char *key, const char *cure);

// For runtimes. The same for each kind of finding whose cure is not NULL.
void target_advise_findings(struct target *target, const char *const cures[FINDING_KIND_COUNT]);

// For runtimes. Probes a function, of which so many arguments will be read. Refuses an address at which a
// probe might corrupt the process.
bool target_add_probe(struct target *target, uint8_t kind, uint64_t address, int arguments);

// For runtimes whose code has no unwind table. The caller has made sure that an instruction starts there.
bool target_add_probe_at(struct target *target, uint8_t kind, uint64_t address);

// For runtimes whose GC threads are known only by name. Only the first 8 bytes of each name count.
void target_know_roles_by_name(struct target *target, const char *gc_thread,
                               const char *background_gc_thread);

// By those names, or as the thread that runs the open pause. Any other is ROLE_OTHER.
enum thread_role target_role_by_name(const struct target *target, const struct thread_snapshot *thread);

// False also if its runtime cannot tell.
bool target_frame_is_in_loop(struct target *target, const struct frame *frame);

// For runtimes. Sends the pause or the allocation stall that was made of an event, with its verdict.
void target_send_explained(const struct target *target, const struct event_header *event,
                           struct record *record);

// Whether the kernel has really put every probe into the process.
bool target_has_breakpoints(const struct target *target);

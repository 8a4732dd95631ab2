// The one sentence for a person that goes with a verdict: the evidence and, where there is one, the usual
// cure.
#pragma once

#include "bpf/shared/events.h"
#include "model/verdict.h"
#include "runtime/threads.h"
#include "stacks/inspector.h"

// What is not known is left zeroed.
struct explanation {
    enum verdict verdict;
    optional ns;           // how long it took
    struct thread *thread; // to blame
    bool thread_was_late;
    struct lateness lateness;
    const char *operation;       // for vm_work
    const struct logger *logger; // whose write blocked
    struct cpu_quota quota;
    int64_t major_faults;
    struct faulted_file file;
    const char *lock;
    const char *lock_kind;   // as in a record
    bool is_memory_map_lock; // the kernel's, which has no name in the process
};

// Running is VERDICT_GC_WORK, and idling VERDICT_UNKNOWN.
enum verdict verdict_of_activity(enum activity activity);

struct why *sentence_explain(const struct explanation *explanation, struct arena *arena);

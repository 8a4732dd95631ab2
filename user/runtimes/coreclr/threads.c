// A .NET process's threads.
#include "runtimes/coreclr/threads.h"

#include <sys/syscall.h>

#include "runtimes/coreclr/managed_locks.h"
#include "runtimes/coreclr/types.h"

#define OBJECT_HANDLE_OFFSET 8 // from the tid
#define THREAD_OBJECT_WORDS 8

// A thread's table of TLS blocks can be too short to have the runtime's, and then leads anywhere.
static uint64_t thread_of(const struct clr *clr, const struct thread_snapshot *snapshot)
{
    uint64_t thread = clr_thread_at(clr, snapshot->registers.thread_pointer);
    return thread && memory_u64(clr->memory, thread + clr->version->thread.tid) == snapshot->own_tid ? thread
                                                                                                     : 0;
}

static enum thread_role role(struct target *target, struct thread_snapshot *snapshot)
{
    snapshot->identity.runtime_thread = thread_of(target->runtime_state, snapshot);
    enum thread_role role = target_role_by_name(target, snapshot);
    return role == ROLE_OTHER && snapshot->identity.runtime_thread ? ROLE_APPLICATION : role;
}

static bool holds_pause_up(struct target *target, const struct thread_snapshot *snapshot)
{
    const struct clr *clr = target->runtime_state;
    uint64_t thread = target_role_by_name(target, snapshot) == ROLE_OTHER ? thread_of(clr, snapshot) : 0;
    return thread &&
           memory_u32(clr->memory, thread + clr->version->thread.state + CORECLR_MANAGED_MODE_OFFSET);
}

static enum sleeper_state sleeper_state(struct target *target, const struct thread_snapshot *snapshot,
                                        struct lock_key *key)
{
    struct clr *clr = target->runtime_state;
    uint64_t thread = thread_of(clr, snapshot);
    struct clr_wait wait = thread && snapshot->registers.syscall == SYS_futex ? clr_thread_wait(clr, thread)
                                                                              : (struct clr_wait){0};
    if (!wait.sort)
        return SLEEPER_IN_NATIVE_CODE;
    *key = managed_locks_key(clr, thread, &wait);
    return SLEEPER_IN_RUNTIME;
}

static void complete_capture(struct target *target, struct capture *capture)
{
    const struct clr *clr = target->runtime_state;
    uint64_t thread = capture->thread.runtime_thread = clr_thread_at(clr, capture->registers.thread_pointer);
    if (thread && capture->registers.syscall == SYS_futex)
        capture->in_runtime_wait = clr_thread_wait(clr, thread).sort;
}

// Its object has one string. That is believed if it starts as the kernel's name for the thread does, since
// the Thread may be another's by now. The main thread's is never given to the kernel.
static const char *name(struct target *target, const struct thread_identity *identity, struct arena *arena)
{
    const struct clr *clr = target->runtime_state;
    uint64_t thread = identity->runtime_thread, fields[THREAD_OBJECT_WORDS] = {0};
    uint64_t handle =
        thread ? memory_u64(clr->memory, thread + clr->version->thread.tid + OBJECT_HANDLE_OFFSET) : 0;
    memory_read(clr->memory, memory_u64(clr->memory, handle), fields, sizeof(fields));
    for (size_t i = 1; i < COUNT_OF(fields); i++) {
        const char *text = fields[i] ? types_string(clr, fields[i], arena) : NULL;
        if (text && (identity->tid == (uint32_t)target->process.pid ||
                     strncmp(text, identity->comm, sizeof(identity->comm) - 1) == 0))
            return text;
    }
    return NULL;
}

const struct runtime_threads coreclr_threads = {
    .role = role,
    .holds_pause_up = holds_pause_up,
    .sleeper_state = sleeper_state,
    .complete_capture = complete_capture,
    .name = name,
};

// A Node.js process's threads. Before version 24 they all have one name.
#include "runtimes/node/threads.h"

#include "arch.h"
#include "runtimes/node/loop_watch.h"

// glibc keeps the function that a thread runs in its descriptor, next to the thread pointer.
#define DESCRIPTOR_WORDS 256

static bool is_helper(const struct node *node, const struct thread_snapshot *thread)
{
    if (memmem(thread->identity.comm, sizeof(thread->identity.comm), "V8Worker", strlen("V8Worker")))
        return true;
    const struct memory *memory = &node->target->process.memory;
    uint64_t words[DESCRIPTOR_WORDS];
    uint64_t from =
        thread->registers.thread_pointer - (ARCH_DESCRIPTOR_IS_AT_THREAD_POINTER ? 0 : sizeof(words));
    size_t size = memory->read(memory, from, words, sizeof(words));
    for (size_t i = 0; node->image.helper_main && i < size / sizeof(*words); i++)
        if (words[i] == node->target->bias + node->image.helper_main)
            return true;
    return false;
}

// They are all started before the heap is made.
void node_threads_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                             int64_t attached_ns)
{
    (void)attached_ns;
    struct node_config *config = node_config(target);
    for (size_t i = 0, found = 0; i < count && found < NODE_MAX_HELPERS; i++)
        if (is_helper(target->runtime_state, &threads[i]))
            config->helper_tids[found++] = threads[i].identity.tid;
    __atomic_store_n(&config->knows_helpers, true, __ATOMIC_RELEASE);
}

static enum thread_role role(struct target *target, struct thread_snapshot *thread)
{
    const struct node_config *config = node_config(target);
    if (thread->identity.tid == config->main_tid)
        return process_state_pause(target->state).began_ns ? ROLE_PAUSE_RUNNER : ROLE_APPLICATION;
    for (size_t i = 0; i < NODE_MAX_HELPERS; i++)
        if (config->helper_tids[i] == thread->identity.tid)
            return ROLE_GC;
    return ROLE_OTHER;
}

// The one thread that a pause stops is the one that runs it.
static bool holds_pause_up(struct target *target, const struct thread_snapshot *thread)
{
    (void)target, (void)thread;
    return false;
}

static enum sleeper_state sleeper_state(struct target *target, const struct thread_snapshot *thread,
                                        struct lock_key *key)
{
    (void)target, (void)thread, (void)key;
    return SLEEPER_IN_NATIVE_CODE;
}

static void complete_capture(struct target *target, struct capture *capture)
{
    if (capture->thread.tid == (uint32_t)target->process.pid)
        loop_watch_note_capture(target->runtime_state);
}

static const char *name(struct target *target, const struct thread_identity *identity, struct arena *arena)
{
    (void)arena;
    return identity->tid == (uint32_t)target->process.pid ? "main" : NULL;
}

const struct runtime_threads node_threads = {
    .role = role,
    .holds_pause_up = holds_pause_up,
    .sleeper_state = sleeper_state,
    .complete_capture = complete_capture,
    .name = name,
};

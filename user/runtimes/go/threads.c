// A Go process's threads. They have no names and no fixed jobs.
#include "runtimes/go/threads.h"

#include "runtime/target.h"

static enum thread_role role(struct target *target, struct thread_snapshot *thread)
{
    return target_role_by_name(target, thread) == ROLE_PAUSE_RUNNER ? ROLE_PAUSE_RUNNER : ROLE_APPLICATION;
}

// The world stops without those that are in a system call or in C code.
static bool holds_pause_up(struct target *target, const struct thread_snapshot *thread)
{
    bool is_busy = thread->activity != ACTIVITY_IDLE && thread->registers.syscall < 0;
    return is_busy && target_role_by_name(target, thread) != ROLE_PAUSE_RUNNER &&
           target->stacks->owns_code(target, thread->registers.pc);
}

static enum sleeper_state sleeper_state(struct target *target, const struct thread_snapshot *thread,
                                        struct lock_key *key)
{
    (void)target, (void)thread, (void)key;
    return SLEEPER_IDLE;
}

static void complete_capture(struct target *target, struct capture *capture)
{
    (void)target, (void)capture;
}

static const char *name(struct target *target, const struct thread_identity *identity, struct arena *arena)
{
    (void)target, (void)identity, (void)arena;
    return NULL;
}

const struct runtime_threads go_threads = {
    .role = role,
    .holds_pause_up = holds_pause_up,
    .sleeper_state = sleeper_state,
    .complete_capture = complete_capture,
    .name = name,
};

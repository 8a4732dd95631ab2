// Reads the runtime's own structure for a thread.
#include "runtimes/coreclr/thread_state.h"

#define TLS_TABLE_OFFSET 8 // from the thread pointer

uint64_t clr_thread_at(const struct clr *clr, uint64_t thread_pointer)
{
    const struct coreclr_config *config = coreclr_config(clr->target);
    uint64_t table = memory_u64(clr->memory, thread_pointer + TLS_TABLE_OFFSET);
    return memory_u64(clr->memory, memory_u64(clr->memory, table + config->tls_entry) + config->tls_offset);
}

uint32_t clr_thread_state(const struct clr *clr, uint64_t thread)
{
    return memory_u32(clr->memory, thread + clr->version->thread.state);
}

uint64_t clr_thread_last_frame(const struct clr *clr, uint64_t thread)
{
    return memory_u64(clr->memory, thread + clr->version->thread.state + CORECLR_LAST_FRAME_OFFSET);
}

uint32_t clr_thread_id(const struct clr *clr, uint64_t thread)
{
    return memory_u32(clr->memory, thread + (clr->version->major < 9 ? 32 : 16));
}

struct clr_wait clr_thread_wait(const struct clr *clr, uint64_t thread)
{
    const struct coreclr_thread_layout *layout = &clr->version->thread;
    struct clr_wait wait = {0};
    if (clr_thread_state(clr, thread) & CORECLR_THREAD_IS_IN_WAIT) {
        memory_read(clr->memory, memory_u64(clr->memory, thread + layout->blocking_item), &wait.item,
                    sizeof(wait.item));
        wait.sort = !wait.item.monitor               ? CORECLR_WAIT_OTHER
                    : wait.item.is_waiting_for_pulse ? CORECLR_WAIT_FOR_PULSE
                                                     : CORECLR_WAIT_IN_RUNTIME;
        return wait;
    }
    uint64_t lock = memory_u64(clr->memory, thread + layout->blocking_lock);
    if (lock && memory_read(clr->memory, lock, &wait.initializer, sizeof(wait.initializer)) &&
        CORECLR_IS_CLASS(wait.initializer.subject))
        return (struct clr_wait){CORECLR_WAIT_IN_RUNTIME, .initializer_lock = lock,
                                 .initializer = wait.initializer};
    return (struct clr_wait){0};
}

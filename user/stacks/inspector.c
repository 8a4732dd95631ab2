// Looks at one traced process's threads from outside.
#include "stacks/inspector.h"

#include <malloc.h>

#include "arch.h"
#include "stacks/profile_sample.h"
#include "stacks/system_calls.h"
#include "trace/slot.h"
#include "util/clock.h"

#define FIRST_KEEP_TABLES_NS NS_PER_S
#define LONGEST_KEEP_TABLES_NS (256 * NS_PER_S)
#define PROFILE_TIMEOUT_MS 20

struct inspector *inspector_new(struct subject *subject, struct kernel *kernel, struct slot *slot)
{
    struct inspector *inspector = allocate_zeroed(sizeof(*inspector));
    *inspector = (struct inspector){.subject = subject, .kernel = kernel, .slot = slot};
    address_space_renew(&inspector->space, &subject->process, subject->mapping.start, 0);
    return inspector;
}

void inspector_free(struct inspector *inspector)
{
    address_space_clear(&inspector->space);
    free(inspector);
}

int64_t inspector_tidy(struct inspector *inspector, int64_t now_ns, int64_t deadline_ns)
{
    if (!inspector->unwound_ns)
        return deadline_ns;
    int64_t expiry_ns = inspector->unwound_ns + inspector->keep_tables_ns;
    if (now_ns < expiry_ns)
        return MIN(deadline_ns, expiry_ns);
    address_space_renew(&inspector->space, &inspector->subject->process, inspector->subject->mapping.start,
                        inspector->unwound_ns);
    malloc_trim(0);
    inspector->unwound_ns = 0;
    return deadline_ns;
}

snapshot_list inspector_threads(struct inspector *inspector, struct arena *arena)
{
    return kernel_snapshot(inspector->kernel, inspector->slot, inspector->subject->process.pid, 0, arena);
}

enum thread_role inspector_role(struct inspector *inspector, struct thread_snapshot *thread)
{
    struct subject *subject = inspector->subject;
    if (subject_threads(subject))
        return subject_threads(subject)->role(subject, thread);
    if (slot_pause_began_ns(inspector->slot) && thread->identity.tid == inspector->slot->pause.tid)
        return ROLE_VM;
    const __u64 *names = subject->config.gc_thread_names;
    for (int pool = 0; pool < POOL_COUNT; pool++)
        if (names[pool] && memcmp(thread->identity.comm, &names[pool], sizeof(*names)) == 0)
            return ROLE_GC;
    return ROLE_OTHER;
}

bool inspector_holds_pause_up(struct inspector *inspector, const struct thread_snapshot *thread)
{
    struct subject *subject = inspector->subject;
    // Thousands of threads can be idle, and one that is idle inside the runtime is rare.
    bool may_be_busy = thread->activity != ACTIVITY_IDLE || thread->waits_on.type == LOCK_NATIVE;
    return subject_threads(subject) && may_be_busy &&
           subject_threads(subject)->holds_pause_up(subject, thread);
}

struct progress inspector_progress(struct inspector *inspector, struct arena *arena)
{
    struct subject *subject = inspector->subject;
    return subject->runtime ? subject->runtime->progress(subject, arena) : (struct progress){0};
}

static bool snapshot_one(struct inspector *inspector, uint32_t tid, struct thread_snapshot *thread)
{
    AUTO_ARENA struct arena arena = {0};
    snapshot_list found = kernel_snapshot(inspector->kernel, inspector->slot, inspector->subject->process.pid,
                                          (pid_t)tid, &arena);
    if (found.count)
        *thread = found.items[0];
    return found.count;
}

static void complete(struct inspector *inspector, struct capture *capture)
{
    if (subject_threads(inspector->subject))
        subject_threads(inspector->subject)->complete_capture(inspector->subject, capture);
}

// If the thread has not run between two snapshots, all that was read between them is of one moment.
static bool capture_still(struct inspector *inspector, const struct thread_snapshot *before,
                          const struct sample_filter *proof, struct capture *capture)
{
    const struct memory *memory = &inspector->subject->process.memory;
    capture->stack_address = before->registers.sp;
    // A thread's own data is at the top of its stack. Beyond it may be a mapped file, which could block.
    uint64_t size = MIN(before->registers.thread_pointer - before->registers.sp, STACK_COPY_BYTES);
    capture->stack_bytes = memory->read(memory, capture->stack_address, capture->stack, size);
    complete(inspector, capture);
    if (before->kernel_state == TASK_STATE_RUNNABLE) // it was preempted, and is not blocked in anything
        capture->registers.syscall = -1;
    struct thread_snapshot after;
    return (!proof || (memory_u64(memory, proof->address) & proof->mask) == proof->value) &&
           snapshot_one(inspector, before->identity.tid, &after) && !after.on_cpu &&
           after.switches == before->switches;
}

static bool capture_running(struct inspector *inspector, const struct sample_filter *proof,
                            struct capture *capture)
{
    inspector->slot->sample_filter = proof ? *proof : (struct sample_filter){0};
    if (!profile_sample((pid_t)capture->thread.tid, kernel_sample_filter_fd(inspector->kernel),
                        PROFILE_TIMEOUT_MS, capture))
        return false;
    // What the runtime notes about it has moved on since.
    complete(inspector, capture);
    capture->anchor = (struct java_anchor){0};
    return true;
}

bool inspector_capture(struct inspector *inspector, uint32_t tid, const struct sample_filter *proof,
                       struct capture *capture)
{
    struct thread_snapshot thread;
    if (!snapshot_one(inspector, tid, &thread))
        return false;
    memset(capture, 0, offsetof(struct capture, stack));
    capture->thread = thread.identity;
    capture->registers = thread.registers;
    return thread.on_cpu ? capture_running(inspector, proof, capture)
                         : capture_still(inspector, &thread, proof, capture);
}

// Tables that had to be read again are kept for longer the next time.
static void note_tables_used(struct inspector *inspector)
{
    if (!inspector->unwound_ns)
        inspector->keep_tables_ns =
            MIN(MAX(16 * inspector->keep_tables_ns, FIRST_KEEP_TABLES_NS), LONGEST_KEEP_TABLES_NS);
    inspector->unwound_ns = clock_now_ns();
}

// Hand-written loops, such as those that copy memory, may have no unwind table. They have no frame either, so
// the return address is still on top. That is believed if it leads on through functions that have tables.
static bool walk_past_leaf(struct inspector *inspector, const struct memory *copy,
                           struct frame_registers *registers, struct stack *stack, struct arena *arena)
{
    struct frame_registers caller = {memory_u64(copy, registers->sp),
                                     registers->sp - ARCH_COMPILED_RETURN_ADDRESS, registers->fp};
    bool left_files =
        native_frames_walk(&inspector->space, &inspector->subject->process, copy, &caller, stack, arena);
    if (stack->frames.count > 1 && (left_files || stack->complete)) {
        *registers = caller;
        return left_files;
    }
    stack->frames.count = 1;
    return false;
}

struct stack inspector_unwind(struct inspector *inspector, const struct capture *capture, struct arena *arena)
{
    struct subject *subject = inspector->subject;
    const struct runtime_threads *runtime = subject_threads(subject);
    struct memory_copy copy =
        memory_copy_of(capture->stack_address, capture->stack, MIN(capture->stack_bytes, STACK_COPY_BYTES));
    struct frame_registers registers = {capture->registers.pc, capture->registers.sp, capture->registers.fp};
    struct stack stack = {0};
    bool left_files = false;
    if (!runtime || !runtime->skips_native_frames(capture)) {
        left_files =
            native_frames_walk(&inspector->space, &subject->process, &copy.memory, &registers, &stack, arena);
        if (!left_files && !stack.complete && stack.frames.count == 1 && capture->registers.syscall < 0)
            left_files = walk_past_leaf(inspector, &copy.memory, &registers, &stack, arena);
        note_tables_used(inspector);
    }
    if (!runtime)
        return stack;
    list_for_each (frame, &stack.frames)
        frame->own_log = runtime->own_log(subject, frame->name);
    runtime->walk(subject, capture, &copy.memory, left_files ? &registers : NULL, &stack, arena);
    return stack;
}

struct lateness inspector_explain_lateness(struct inspector *inspector, const struct stack *stack,
                                           struct arena *arena)
{
    const struct runtime_threads *runtime = subject_threads(inspector->subject);
    return runtime ? runtime->explain_lateness(inspector->subject, stack, arena)
                   : (struct lateness){.method = stack_innermost_method(stack)};
}

struct faulted_file inspector_faulted_file(struct inspector *inspector, uint64_t inode, struct arena *arena)
{
    struct subject *subject = inspector->subject;
    const struct runtime_threads *runtime = subject->runtime ? subject->runtime->threads : NULL;
    const char *path = inode ? maps_path_of_inode(&subject->process, inode, arena) : NULL;
    return (struct faulted_file){path, path && runtime ? runtime->cure_for_file(subject, path) : NULL};
}

struct thread *inspector_describe(struct inspector *inspector, const struct capture *capture,
                                  const struct stack *stack, struct arena *arena)
{
    struct thread *thread = subject_thread(inspector->subject, &capture->thread, arena);
    list_for_each (frame, &stack->frames)
        *list_append(arena, &thread->stack) = frame->name;
    thread->stack_truncated = known(!stack->complete);
    system_call_describe(&inspector->subject->process, &capture->registers, thread, arena);
    return thread;
}

// Looks at one traced process's threads from outside.
#include "stacks/inspector.h"

#include <linux/perf_event.h>
#include <malloc.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include "arch.h"
#include "bpf/shared/events.h"
#include "kernel/process_state.h"
#include "stacks/system_calls.h"
#include "util/base.h"
#include "util/clock.h"

#define FIRST_KEEP_TABLES_NS NS_PER_S
#define LONGEST_KEEP_TABLES_NS (256 * NS_PER_S)
#define PROFILE_TIMEOUT_MS 20
#define LONGEST_STACK_BYTES (48 << 10)

static struct thread *describe(void *inspector, const struct capture *capture, struct arena *arena)
{
    struct stack stack = inspector_unwind(inspector, capture, arena);
    return inspector_describe(inspector, capture, &stack, arena);
}

static struct thread *describe_thread(void *inspector, uint32_t tid, struct lateness *lateness,
                                      struct arena *arena)
{
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    if (!inspector_capture(inspector, tid, NULL, capture))
        return NULL;
    struct stack stack = inspector_unwind(inspector, capture, arena);
    if (lateness)
        *lateness = inspector_explain_lateness(inspector, &stack, arena);
    return inspector_describe(inspector, capture, &stack, arena);
}

static const struct thread_snapshot *list_threads(void *inspector, size_t *count, struct arena *arena)
{
    snapshot_list threads = inspector_threads(inspector, arena);
    *count = threads.count;
    return threads.items;
}

struct inspector *inspector_new(struct target *target, struct kernel *kernel, struct process_state *state)
{
    struct inspector *inspector = allocate_zeroed(sizeof(*inspector));
    *inspector = (struct inspector){.target = target, .kernel = kernel, .state = state};
    address_space_renew(&inspector->space, &target->process, target->mapping.start, 0);
    target->describe = describe;
    target->describe_thread = describe_thread;
    target->list_threads = list_threads;
    target->describe_context = inspector;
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
    address_space_renew(&inspector->space, &inspector->target->process, inspector->target->mapping.start,
                        inspector->unwound_ns);
    malloc_trim(0);
    inspector->unwound_ns = 0;
    return deadline_ns;
}

snapshot_list inspector_threads(struct inspector *inspector, struct arena *arena)
{
    return kernel_snapshot(inspector->kernel, inspector->state, inspector->target->process.pid, 0, arena);
}

enum thread_role inspector_role(struct inspector *inspector, struct thread_snapshot *thread)
{
    struct target *target = inspector->target;
    return target->threads ? target->threads->role(target, thread) : target_role_by_name(target, thread);
}

bool inspector_holds_pause_up(struct inspector *inspector, const struct thread_snapshot *thread)
{
    struct target *target = inspector->target;
    // Thousands of threads can be idle, and one that is idle inside the runtime is rare.
    bool may_be_busy = thread->activity != ACTIVITY_IDLE || thread->waits_on.type == LOCK_NATIVE;
    return target->threads && may_be_busy && target->threads->holds_pause_up(target, thread);
}

struct progress inspector_progress(struct inspector *inspector, struct arena *arena)
{
    struct target *target = inspector->target;
    return target->runtime ? target->runtime->progress(target, arena) : (struct progress){0};
}

static bool snapshot_one(struct inspector *inspector, uint32_t tid, struct thread_snapshot *thread)
{
    AUTO_ARENA struct arena arena = {0};
    snapshot_list found = kernel_snapshot(inspector->kernel, inspector->state, inspector->target->process.pid,
                                          (pid_t)tid, &arena);
    if (found.count)
        *thread = found.items[0];
    return found.count;
}

static void complete(struct inspector *inspector, struct capture *capture)
{
    if (inspector->target->threads)
        inspector->target->threads->complete_capture(inspector->target, capture);
}

// If the thread has not run between two snapshots, all that was read between them is of one moment.
static bool capture_still(struct inspector *inspector, const struct thread_snapshot *before,
                          const struct sample_filter *proof, struct capture *capture)
{
    const struct memory *memory = &inspector->target->process.memory;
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

#define PROFILE_PERIOD_NS (250 * NS_PER_US)
#define RING_DATA_BYTES (2 * STACK_COPY_BYTES)

struct sample_record {
    struct perf_event_header header;
    uint64_t abi;
    struct arch_perf_registers registers;
    uint64_t stack_size;
    uint8_t stack[STACK_COPY_BYTES];
    uint64_t valid_stack_size;
};

static bool take_first(const struct perf_event_mmap_page *ring, struct capture *capture)
{
    const struct sample_record *sample = (const void *)((const char *)ring + ring->data_offset);
    if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) < sizeof(*sample) ||
        sample->header.type != PERF_RECORD_SAMPLE || sample->header.size != sizeof(*sample))
        return false;
    capture->registers.pc = sample->registers.pc;
    capture->registers.sp = capture->stack_address = sample->registers.sp;
    capture->registers.fp = sample->registers.fp;
    capture->registers.lr = ARCH_PERF_LINK_REGISTER(sample->registers);
    capture->registers.syscall = -1;
    capture->stack_bytes = MIN(sample->valid_stack_size, STACK_COPY_BYTES);
    memcpy(capture->stack, sample->stack, capture->stack_bytes);
    return true;
}

// Fills in the registers and the stack. `filter_fd` is a BPF program that may drop samples. False if the
// thread did not run for long enough in that time.
static bool profile_sample(pid_t tid, int filter_fd, int timeout_ms, struct capture *capture)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PROFILE_PERIOD_NS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = ARCH_PERF_REGISTERS,
        .sample_stack_user = STACK_COPY_BYTES,
        .wakeup_events = 1,
        .disabled = 1,
    };
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    size_t ring_bytes = getpagesize() + MAX(RING_DATA_BYTES, getpagesize());
    // A writable ring keeps its first record.
    void *ring = fd < 0 ? MAP_FAILED : mmap(NULL, ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return false;
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, filter_fd) == 0 && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0)
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms);
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    bool taken = take_first(ring, capture);
    munmap(ring, ring_bytes);
    return taken;
}

static bool capture_running(struct inspector *inspector, const struct sample_filter *proof,
                            struct capture *capture)
{
    process_state_filter_samples(inspector->state, proof ? *proof : (struct sample_filter){0});
    if (!profile_sample((pid_t)capture->thread.tid, kernel_sample_filter_fd(inspector->kernel),
                        PROFILE_TIMEOUT_MS, capture))
        return false;
    // What the runtime notes about it has moved on since.
    complete(inspector, capture);
    capture->anchor = (struct frame_anchor){0};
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

static bool walk_native(struct inspector *inspector, const struct memory *copy,
                        struct frame_registers *registers, struct stack *stack, struct arena *arena)
{
    struct target *target = inspector->target;
    return native_frames_walk(&inspector->space, &target->process,
                              target->stacks && target->stacks->owns_code ? target : NULL, copy, registers,
                              stack, arena);
}

// Hand-written loops, such as those that copy memory, may have no unwind table. They have no frame either, so
// the return address is still where the call put it. That is believed if it leads on through functions that
// have tables.
static bool walk_past_leaf(struct inspector *inspector, const struct memory *copy,
                           struct frame_registers *registers, struct stack *stack, struct arena *arena)
{
    struct frame_registers caller = {ARCH_RETURN_ADDRESS_BYTES ? memory_u64(copy, registers->sp)
                                                               : registers->lr & ARCH_ADDRESS_MASK,
                                     registers->sp + ARCH_RETURN_ADDRESS_BYTES, registers->fp, 0};
    bool left_files = walk_native(inspector, copy, &caller, stack, arena);
    if (stack->frames.count > 1 && (left_files || stack->complete)) {
        *registers = caller;
        return left_files;
    }
    stack->frames.count = 1;
    return false;
}

// If a blocked thread's stack is still as it was copied, more of it can be had now.
static struct memory_copy copy_of_stack(const struct memory *memory, const struct capture *capture,
                                        struct arena *arena)
{
    uint64_t address = capture->stack_address, skipped = capture->registers.sp - address;
    size_t size = MIN(capture->registers.thread_pointer - address, LONGEST_STACK_BYTES);
    if (capture->stack_bytes == STACK_COPY_BYTES && capture->registers.syscall >= 0 &&
        size > STACK_COPY_BYTES && skipped < STACK_COPY_BYTES) {
        uint8_t *longer = arena_allocate(arena, size);
        if (memory_read(memory, address, longer, size) &&
            memcmp(longer + skipped, capture->stack + skipped, STACK_COPY_BYTES - skipped) == 0)
            return memory_copy_of(address, longer, size);
    }
    return memory_copy_of(address, capture->stack, MIN(capture->stack_bytes, STACK_COPY_BYTES));
}

static void mark_logging(struct target *target, const struct stack *stack)
{
    if (target->stacks->mark_logging)
        list_for_each (frame, &stack->frames)
            target->stacks->mark_logging(target, frame);
}

struct stack inspector_unwind(struct inspector *inspector, const struct capture *capture, struct arena *arena)
{
    struct target *target = inspector->target;
    const struct runtime_stacks *runtime = target->stacks;
    AUTO_ARENA struct arena scratch = {0};
    struct memory_copy copy = copy_of_stack(&target->process.memory, capture, &scratch);
    struct frame_registers registers = {capture->registers.pc, capture->registers.sp, capture->registers.fp,
                                        capture->registers.lr};
    struct stack stack = {0};
    bool left_files = false;
    if (!runtime || !capture->anchor.sp || !capture->in_runtime_wait) {
        left_files = walk_native(inspector, &copy.memory, &registers, &stack, arena);
        if (!left_files && !stack.complete && stack.frames.count == 1 && capture->registers.syscall < 0)
            left_files = walk_past_leaf(inspector, &copy.memory, &registers, &stack, arena);
        note_tables_used(inspector);
    }
    if (!runtime)
        return stack;
    for (int turns = 0;
         runtime->walk(target, capture, &copy.memory, left_files ? &registers : NULL, &stack, arena) &&
         turns < MAX_FRAMES;
         turns++)
        left_files = walk_native(inspector, &copy.memory, &registers, &stack, arena);
    mark_logging(target, &stack);
    return stack;
}

bool inspector_has_native_frame(struct inspector *inspector, const struct capture *capture,
                                const char *const *patterns)
{
    AUTO_ARENA struct arena arena = {0};
    struct capture *native = memcpy(arena_allocate(&arena, sizeof(*native)), capture, sizeof(*native));
    native->in_runtime_wait = false;
    struct stack stack = inspector_unwind(inspector, native, &arena);
    list_for_each (frame, &stack.frames)
        if (frame->is_native && name_matches(frame->name, patterns))
            return true;
    return false;
}

struct lateness inspector_explain_lateness(struct inspector *inspector, const struct stack *stack,
                                           struct arena *arena)
{
    const struct runtime_stacks *runtime = inspector->target->stacks;
    return runtime && runtime->explain_lateness ? runtime->explain_lateness(inspector->target, stack, arena)
                                                : (struct lateness){.method = stack_innermost_method(stack)};
}

struct faulted_file inspector_faulted_file(struct inspector *inspector, uint64_t inode, struct arena *arena)
{
    struct target *target = inspector->target;
    const struct runtime *runtime = target->runtime;
    const char *path = inode ? maps_path_of_inode(&target->process, inode, arena) : NULL;
    return (struct faulted_file){
        path, path && runtime && runtime->cure_for_file ? runtime->cure_for_file(target, path) : NULL};
}

static void add_stack(struct thread *thread, const struct stack *stack, struct arena *arena)
{
    bool has_lines = false;
    list_for_each (frame, &stack->frames) {
        *list_append(arena, &thread->stack) = frame->name;
        *list_append(arena, &thread->lines) = (optional){frame->line, frame->line};
        has_lines |= frame->line;
    }
    thread->lines.count = has_lines ? thread->lines.count : 0;
    thread->stack_truncated = known(!stack->complete);
    thread->is_virtual = (optional){stack->is_virtual, stack->is_virtual};
}

struct thread *inspector_describe(struct inspector *inspector, const struct capture *capture,
                                  const struct stack *stack, struct arena *arena)
{
    struct thread *thread = target_thread(inspector->target, &capture->thread, arena);
    add_stack(thread, stack, arena);
    system_call_describe(&inspector->target->process, &capture->registers, thread, arena);
    return thread;
}

struct thread *inspector_describe_virtual(struct inspector *inspector, uint64_t virtual_thread,
                                          uint64_t waits_for, struct stack *stack, struct arena *arena)
{
    struct target *target = inspector->target;
    struct thread *thread = arena_allocate(arena, sizeof(*thread));
    *stack = (struct stack){.is_virtual = true};
    thread->name = target->virtual_threads->unwind(target, virtual_thread, waits_for, stack, arena);
    mark_logging(target, stack);
    add_stack(thread, stack, arena);
    return thread;
}

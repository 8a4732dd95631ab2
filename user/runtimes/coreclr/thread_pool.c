// Notices when work is queued for .NET's thread pool, and the pool's threads are blocked.
#include "runtimes/coreclr/thread_pool.h"

#include <sys/syscall.h>

#include "kernel/process_state.h"
#include "model/threads.h"
#include "model/verdict.h"
#include "runtimes/coreclr/thread_state.h"
#include "runtimes/coreclr/types.h"
#include "util/clock.h"

#define IDLE_LOOK_NS NS_PER_S
#define BUSY_LOOK_NS (250 * NS_PER_MS)
// With more running than one for this many blocked, it may be CPUs that the work is short of.
#define BLOCKED_PER_RUNNING 8
// A starved pool is busy for a moment whenever some of its threads wake.
#define LOOKS_TO_FORGIVE_ONE 3
#define MAX_DESCRIBED 32
#define MAX_QUEUES 1024
#define MAX_SEGMENTS 64
#define TRIES_TO_FIND 8

#define ARRAY_LENGTH_OFFSET 8
#define ARRAY_ITEMS_OFFSET 16
// A segment's head and tail have a cache line each, in a structure that starts with an empty one.
#define SEGMENT_HEAD_OFFSET 64
#define SEGMENT_TAIL_OFFSET 128

struct thread_pool {
    bool was_sought;
    uint64_t pool_class, list_class; // where each is once it has been loaded
    int failures;
    uint64_t work_queue, local_queues; // static fields
    uint32_t shared_queues[2], assigned_queues;
    uint32_t first_segment, next_segment, segment_ends, segment_mask;
    uint32_t local_head, local_tail;

    int64_t next_look_ns;
    int64_t starved_since_ns; // or 0
    int64_t next_report_ns;
    int looks_in_a_row;
};

struct thread_pool *thread_pool_new(void)
{
    return allocate_zeroed(sizeof(struct thread_pool));
}

static uint32_t field_of(struct clr *clr, uint64_t object, const char *name)
{
    return types_field_offset(clr, clr_class_of(clr->memory, object), name);
}

static bool find_fields(struct clr *clr, struct thread_pool *pool, uint64_t work_queue)
{
    pool->shared_queues[0] = field_of(clr, work_queue, "workItems");
    // These two came with .NET 7.
    pool->shared_queues[1] = field_of(clr, work_queue, "highPriorityWorkItems");
    pool->assigned_queues = field_of(clr, work_queue, "_assignableWorkItemQueues");
    uint64_t queue = memory_u64(clr->memory, work_queue + pool->shared_queues[0]);
    pool->first_segment = field_of(clr, queue, "_head");
    uint64_t segment = memory_u64(clr->memory, queue + pool->first_segment);
    pool->next_segment = field_of(clr, segment, "_nextSegment");
    pool->segment_mask = field_of(clr, segment, "_slotsMask");
    pool->segment_ends = field_of(clr, segment, "_headAndTail");
    return pool->shared_queues[0] && pool->first_segment && pool->next_segment && pool->segment_mask &&
           pool->segment_ends;
}

// The pool's ThreadPoolWorkQueue. It is 0 until the pool is first used.
static uint64_t find_work_queue(struct clr *clr, struct thread_pool *pool)
{
    if (!pool->was_sought) {
        pool->was_sought = true;
        pool->pool_class = types_class_place(clr, "System.Threading.ThreadPool");
        pool->list_class =
            types_class_place(clr, "System.Threading.ThreadPoolWorkQueue+WorkStealingQueueList");
    }
    uint64_t class = pool->work_queue ? 0 : memory_u64(clr->memory, pool->pool_class);
    if (class)
        pool->work_queue = types_static_address(clr, class, "s_workQueue");
    uint64_t work_queue = memory_u64(clr->memory, pool->work_queue);
    if (work_queue && !pool->segment_ends && !find_fields(clr, pool, work_queue)) {
        pool->segment_ends = 0;
        pool->failures++;
        return 0;
    }
    pool->failures += !pool->pool_class;
    return work_queue;
}

// A full segment's tail is moved on by twice its size.
static int64_t count_in_queue(const struct memory *memory, const struct thread_pool *pool, uint64_t queue)
{
    int64_t count = 0;
    uint64_t segment = queue ? memory_u64(memory, queue + pool->first_segment) : 0;
    for (int i = 0; segment && i < MAX_SEGMENTS;
         i++, segment = memory_u64(memory, segment + pool->next_segment)) {
        uint32_t mask = memory_u32(memory, segment + pool->segment_mask),
                 head = memory_u32(memory, segment + pool->segment_ends + SEGMENT_HEAD_OFFSET),
                 length = (memory_u32(memory, segment + pool->segment_ends + SEGMENT_TAIL_OFFSET) - head) &
                          (2 * mask + 1);
        count += length <= mask + 1 ? length : 0;
    }
    return count;
}

static uint64_t item_of(const struct memory *memory, uint64_t array, uint32_t index)
{
    return array && index < MIN(memory_u32(memory, array + ARRAY_LENGTH_OFFSET), MAX_QUEUES)
               ? memory_u64(memory, array + ARRAY_ITEMS_OFFSET + index * sizeof(array))
               : 0;
}

// Each worker has a queue for the work that it makes itself.
static int64_t count_in_local_queues(struct clr *clr, const struct memory *memory, struct thread_pool *pool)
{
    uint64_t class = pool->local_queues ? 0 : memory_u64(memory, pool->list_class);
    // The field was renamed in .NET 7.
    for (size_t i = 0; class && !pool->local_queues && i < 2; i++)
        pool->local_queues = types_static_address(clr, class, i ? "_queues" : "s_queues");
    uint64_t queues = memory_u64(memory, pool->local_queues), queue;
    int64_t count = 0;
    for (uint32_t i = 0; (queue = item_of(memory, queues, i)); i++) {
        if (!pool->local_tail) {
            pool->local_head = field_of(clr, queue, "m_headIndex");
            pool->local_tail = field_of(clr, queue, "m_tailIndex");
        }
        if (!pool->local_head || !pool->local_tail)
            break;
        count += MAX((int32_t)(memory_u32(memory, queue + pool->local_tail) -
                               memory_u32(memory, queue + pool->local_head)),
                     0);
    }
    return count;
}

// As ThreadPool.PendingWorkItemCount.
static int64_t count_backlog(struct clr *clr, struct thread_pool *pool)
{
    uint64_t work_queue = find_work_queue(clr, pool), queue;
    if (!work_queue)
        return 0;
    const struct memory *memory = clr->memory;
    int64_t count = count_in_local_queues(clr, memory, pool);
    for (size_t i = 0; i < COUNT_OF(pool->shared_queues) && pool->shared_queues[i]; i++)
        count += count_in_queue(memory, pool, memory_u64(memory, work_queue + pool->shared_queues[i]));
    uint64_t assigned = pool->assigned_queues ? memory_u64(memory, work_queue + pool->assigned_queues) : 0;
    for (uint32_t i = 0; (queue = item_of(memory, assigned, i)); i++)
        count += count_in_queue(memory, pool, queue);
    return count;
}

typedef LIST_OF(uint32_t) tid_list;

// Empty unless they are what holds the pool back. A worker with nothing to do waits outside managed code.
static tid_list blocked_workers(struct clr *clr, struct arena *arena)
{
    struct target *target = clr->target;
    size_t count, running = 0;
    const struct thread_snapshot *threads = target->list_threads(target->describe_context, &count, arena);
    tid_list blocked = {0};
    for (const struct thread_snapshot *each = threads; each < threads + count; each++) {
        uint64_t thread = clr_thread_at(clr, each->registers.thread_pointer);
        uint32_t state = thread ? clr_thread_state(clr, thread) : 0;
        if (!(state & CORECLR_THREAD_IS_POOL_WORKER) || each->activity == ACTIVITY_SUSPENDED)
            continue;
        if (each->activity == ACTIVITY_RUNNING)
            running++;
        else if (each->registers.syscall != SYS_futex || clr_thread_wait(clr, thread).sort)
            *list_append(arena, &blocked) = each->identity.tid;
    }
    return blocked.count > running * BLOCKED_PER_RUNNING ? blocked : (tid_list){0};
}

static int commonest_first(const void *left, const void *right)
{
    return (int)(((const struct thread *)right)->count.value - ((const struct thread *)left)->count.value);
}

// The pool's own threads that add workers, or wait for handles, bear a worker's flag and are always blocked.
static bool keeps_house(const struct thread *thread)
{
    return any_name_matches(&thread->stack, SIZE_MAX,
                            PATTERNS("*PortableThreadPool+GateThread.GateThreadStart",
                                     "*PortableThreadPool+WaitThread.WaitThreadStart"));
}

static void report(struct clr *clr, const tid_list *blocked, int64_t backlog, int64_t began_ns)
{
    struct target *target = clr->target;
    AUTO_RECORD struct record record = target_record(target, RECORD_STALL, began_ns);
    struct stall *stall = &record.stall;
    *stall = (struct stall){
        .what = WHAT_THREAD_POOL, .elapsed_ns = known(clock_now_ns() - began_ns), .waiters = known(backlog)};
    size_t stride = (blocked->count + MAX_DESCRIBED - 1) / MAX_DESCRIBED;
    for (size_t i = 0; i < blocked->count; i++) {
        const struct thread *thread =
            i % stride
                ? NULL
                : target->describe_thread(target->describe_context, blocked->items[i], NULL, &record.arena);
        if (thread && keeps_house(thread))
            continue;
        if (!thread || !thread->blocked_in || !threads_fold(&stall->threads, thread, &record.arena))
            optional_add(&stall->threads_omitted, known(1));
    }
    if (!stall->threads.count && !stall->threads_omitted.value)
        return;
    list_sort(&stall->threads, commonest_first);
    stall->why = arena_allocate(&record.arena, sizeof(*stall->why));
    *stall->why = (struct why){.verdict = verdict_name(VERDICT_UNKNOWN),
                               .text = "Work is queued for the thread pool, whose threads are blocked."};
    record_send(&target->sink, &record);
}

static void look(struct clr *clr, struct thread_pool *pool, int64_t now_ns)
{
    AUTO_ARENA struct arena arena = {0};
    int64_t backlog = count_backlog(clr, pool);
    tid_list blocked = backlog ? blocked_workers(clr, &arena) : (tid_list){0};
    // In a pause nothing runs, and objects are on the move.
    if (process_state_pause(clr->target->state).began_ns)
        return;
    if (!blocked.count) {
        if (pool->looks_in_a_row < LOOKS_TO_FORGIVE_ONE)
            pool->starved_since_ns = 0;
        pool->looks_in_a_row = 0;
        return;
    }
    pool->looks_in_a_row = MIN(pool->looks_in_a_row + 1, LOOKS_TO_FORGIVE_ONE);
    if (!pool->starved_since_ns) {
        pool->starved_since_ns = now_ns;
        pool->next_report_ns = now_ns + clr->target->stall_ns;
    } else if (now_ns >= pool->next_report_ns) {
        report(clr, &blocked, backlog, pool->starved_since_ns);
        pool->next_report_ns = 2 * now_ns - pool->starved_since_ns;
    }
}

int64_t thread_pool_poll(struct clr *clr, int64_t now_ns)
{
    struct thread_pool *pool = clr->thread_pool;
    if (!pool || pool->failures >= TRIES_TO_FIND)
        return INT64_MAX;
    if (now_ns < pool->next_look_ns)
        return pool->next_look_ns;
    bool is_paused = process_state_pause(clr->target->state).began_ns;
    if (!is_paused)
        look(clr, pool, now_ns);
    if (pool->failures >= TRIES_TO_FIND)
        clr_send_lost(clr->target, LOST_THREAD_POOL, now_ns);
    return pool->next_look_ns = now_ns + (pool->starved_since_ns || is_paused ? BUSY_LOOK_NS : IDLE_LOOK_NS);
}

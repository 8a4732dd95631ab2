// Notices when the main event loop stops turning, and says what holds it up.
#include "runtimes/node/loop_watch.h"

#include "model/scripts.h"
#include "model/verdict.h"
#include "runtimes/node/frames.h"
#include "runtimes/node/isolate.h"
#include "util/clock.h"
#include "util/units.h"

// No record comes when a block ends, so one is reported as soon as it could be a finding.
#define LONGEST_UNREPORTED_NS (200 * NS_PER_MS)
#define SOONEST_LOOK_NS (10 * NS_PER_MS)
#define TRIES_FOR_STACK 4
// One turn can run many brief callbacks, and that is no block unless it takes this long.
#define LONGEST_BUSY_TURN_NS (2 * NS_PER_S)
#define STACK_BASE_BYTES 32768

// The main thread's totals so far.
struct reading {
    int64_t time_ns;
    struct loop_state loop;
    int64_t paused_ns, resumed_ns;
    int64_t cpu_ns, queued_ns;
};

struct block {
    int64_t began_ns; // 0 if the loop is waiting
    bool is_lower_bound;
    bool is_start_up;
    bool has_given_way; // to another callback
    int64_t due_ns;
    int64_t next_report_ns;      // once there has been one
    struct reading counted;      // up to which its time has been divided
    struct shares others;        // the time that was not the program's own
    optional first_throttled_ns; // of its cgroups
    bool is_throttled;
};

struct loop_watch {
    int64_t next_look_ns;
    struct reading latest;
    struct block block;
    int64_t turn_ns; // the program's own, in the callbacks that have given way in this turn
    // The oldest part of the main thread's stack: when the block was first seen, and at the latest capture.
    uint64_t base_address;
    uint8_t first_base[STACK_BASE_BYTES], captured_base[STACK_BASE_BYTES];
    struct loop_state captured_loop;
};

struct loop_watch *loop_watch_new(const struct process *process)
{
    struct loop_watch *watch = allocate_zeroed(sizeof(*watch));
    watch->base_address = isolate_stack_start(process) - STACK_BASE_BYTES;
    return watch;
}

static int64_t limit_of(const struct target *target)
{
    return MIN(target->stall_ns, LONGEST_UNREPORTED_NS);
}

static void copy_base(const struct node *node, uint8_t *copy)
{
    memory_read(&node->target->process.memory, node->watch->base_address, copy, STACK_BASE_BYTES);
}

void loop_watch_note_capture(struct node *node)
{
    if (!node->watch || !node->watch->block.began_ns)
        return;
    copy_base(node, node->watch->captured_base);
    node->watch->captured_loop = loop_read(&node->target->process.memory, &node->loop);
}

// The native frames that made a callback stay as they are until it returns.
static bool is_in_another_callback(const struct node *node)
{
    const struct loop_watch *watch = node->watch;
    uint64_t from = node->outermost_entry - watch->base_address;
    return from < STACK_BASE_BYTES &&
           memcmp(watch->first_base + from, watch->captured_base + from, STACK_BASE_BYTES - from) != 0;
}

static struct reading take_reading(const struct node *node)
{
    struct target *target = node->target;
    struct reading reading = {
        .time_ns = clock_now_ns(),
        .loop = loop_read(&target->process.memory, &node->loop),
        .paused_ns = (int64_t)__atomic_load_n(&node_config(target)->paused_ns, __ATOMIC_RELAXED),
        .resumed_ns = (int64_t)__atomic_load_n(&node_config(target)->resumed_ns, __ATOMIC_RELAXED)};
    // The process's own file is about its main thread.
    AUTO_ARENA struct arena arena = {0};
    char *times = process_read_file(&target->process, "schedstat", 128, NULL, &arena);
    if (times) {
        reading.cpu_ns = strtoll(times, &times, 10);
        reading.queued_ns = strtoll(times, NULL, 10);
    }
    return reading;
}

// What the totals were at some time between two readings. They are taken to have grown as late as they can.
static struct reading reading_at(int64_t time_ns, const struct reading *before, const struct reading *after)
{
    int64_t since_ns = after->time_ns - time_ns;
    return (struct reading){
        .time_ns = time_ns,
        .paused_ns = MAX(before->paused_ns, after->paused_ns - MAX(after->resumed_ns - time_ns, 0)),
        .cpu_ns = MAX(before->cpu_ns, after->cpu_ns - since_ns),
        .queued_ns = MAX(before->queued_ns, after->queued_ns - since_ns)};
}

// The loop's clock gives the start, unless it is of another time namespace.
static struct block begin_block(const struct reading *before, const struct reading *now)
{
    int64_t clock_ns = (int64_t)MIN(now->loop.clock_ms, INT64_MAX / NS_PER_MS - 1) * NS_PER_MS + NS_PER_MS;
    bool fits = before->time_ns && clock_ns > before->time_ns - SOONEST_LOOK_NS && clock_ns < now->time_ns;
    return (struct block){.began_ns = fits ? clock_ns : now->time_ns,
                          .is_lower_bound = !before->time_ns,
                          .is_start_up = !now->loop.has_run,
                          .counted = fits ? reading_at(clock_ns, before, now) : *now};
}

static bool find_main_thread(struct target *target, struct thread_snapshot *found)
{
    AUTO_ARENA struct arena arena = {0};
    size_t count;
    const struct thread_snapshot *threads = target->list_threads(target->describe_context, &count, &arena);
    for (size_t i = 0; i < count; i++) {
        if (threads[i].identity.tid == (uint32_t)target->process.pid) {
            *found = threads[i];
            return true;
        }
    }
    return false;
}

// The kernel counts a wait for a CPU only when that ends. So a thread that is being kept from one, in any
// way, is taken to have been for all the time that it has not run.
static void divide_time(struct block *block, const struct reading *now, const struct thread_snapshot *thread)
{
    struct reading *before = &block->counted;
    int64_t off_ns = MAX(now->time_ns - before->time_ns - (now->cpu_ns - before->cpu_ns), 0);
    int64_t queued_ns = MIN(MAX(now->queued_ns - before->queued_ns, 0), off_ns);
    bool is_runnable = thread->activity == ACTIVITY_RUNNING;
    int64_t *ns = block->others.ns;
    int64_t paused_ns = now->paused_ns - before->paused_ns;
    ns[VERDICT_GC_WORK] += paused_ns;
    if (thread->activity == ACTIVITY_SUSPENDED)
        ns[VERDICT_SUSPENDED] += off_ns;
    else if (thread->activity == ACTIVITY_FAULT)
        ns[VERDICT_PAGE_FAULTS] += off_ns;
    else
        ns[VERDICT_CPU_CONTENDED] +=
            is_runnable && !thread->on_cpu ? MAX(off_ns - paused_ns, queued_ns) : queued_ns;
    if (is_runnable) {
        block->is_throttled =
            thread->quota.quota_ns && (int64_t)thread->throttled_ns > block->first_throttled_ns.value;
        if (!block->first_throttled_ns.known)
            block->first_throttled_ns = known((int64_t)thread->throttled_ns);
    }
    *before = *now;
}

// The program's own time goes under `unknown`, since no verdict is about that.
static struct shares shares_of(const struct block *block, int64_t elapsed_ns)
{
    struct shares shares = {0};
    int64_t left_ns = elapsed_ns;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        shares.ns[verdict] = MIN(block->others.ns[verdict], left_ns);
        left_ns -= shares.ns[verdict];
    }
    shares.ns[VERDICT_UNKNOWN] = left_ns;
    if (block->is_throttled) {
        shares.ns[VERDICT_CPU_THROTTLED] = shares.ns[VERDICT_CPU_CONTENDED];
        shares.ns[VERDICT_CPU_CONTENDED] = 0;
    }
    return shares;
}

static struct why *explain(const struct shares *shares, bool is_start_up, struct arena *arena)
{
    static const char *const doings[VERDICT_COUNT] = {
        [VERDICT_UNKNOWN] = "was in the program's own code",
        [VERDICT_GC_WORK] = "was collecting garbage",
        [VERDICT_CPU_THROTTLED] = "was throttled by the cgroup's CPU quota",
        [VERDICT_CPU_CONTENDED] = "waited for a CPU that others were using",
        [VERDICT_PAGE_FAULTS] = "waited for page faults",
        [VERDICT_SUSPENDED] = "was suspended, by a signal, a debugger or a frozen cgroup,",
    };
    enum verdict verdict = shares_largest(shares);
    struct why *why = arena_allocate(arena, sizeof(*why));
    *why = (struct why){.verdict = verdict_name(verdict),
                        .text = arena_printf(arena, "The main thread %s for %s of that.",
                                             is_start_up && verdict == VERDICT_UNKNOWN
                                                 ? "was loading and running the main script"
                                                 : doings[verdict],
                                             units_duration(known(shares->ns[verdict])).text),
                        .parts_ns = shares_by_name(shares, arena)};
    return why;
}

// The thread is NULL if it could not be captured. False if the loop has turned.
static bool describe_main_thread(struct node *node, const struct thread **thread, struct arena *arena)
{
    struct target *target = node->target;
    struct loop_watch *watch = node->watch;
    *thread = NULL;
    for (int tries = 0; tries < TRIES_FOR_STACK && !(*thread && node_frames_have_script(*thread)); tries++) {
        node->outermost_entry = 0;
        *thread = target->describe_thread(target->describe_context, target->process.pid, NULL, arena);
        if (*thread && !loop_stood_still(&node->loop, &watch->latest.loop, &watch->captured_loop))
            return false;
    }
    return true;
}

static void report(struct node *node, const struct shares *shares, int64_t elapsed_ns)
{
    struct target *target = node->target;
    struct block *block = &node->watch->block;
    AUTO_RECORD struct record record = target_record(target, RECORD_STALL, block->began_ns);
    const struct thread *thread;
    if (!describe_main_thread(node, &thread, &record.arena))
        return;
    // Modules are loaded through the loop, so it has turned before the main one runs.
    block->is_start_up |=
        thread && node->watch->latest.loop.has_waited_little && node_frames_load_module(thread);
    if (block->is_start_up && elapsed_ns < target->stall_ns)
        return;
    // It may be between two callbacks, so a block that can be given no name waits for a better look.
    int64_t own_ns = shares->ns[VERDICT_UNKNOWN];
    if (!block->is_start_up && own_ns >= limit_of(target) && own_ns < target->stall_ns &&
        !(thread && node_frames_have_script(thread)))
        return;
    if (!block->is_start_up && thread && node->watch->turn_ns < LONGEST_BUSY_TURN_NS &&
        is_in_another_callback(node)) {
        node->watch->turn_ns += own_ns;
        block->has_given_way = true;
        return;
    }
    const char *call = thread ? node_frames_slow_call(thread, &record.arena) : NULL;
    record.stall = (struct stall){.what = WHAT_EVENT_LOOP,
                                  .elapsed_ns = known(elapsed_ns),
                                  .elapsed_is_lower_bound = known(block->is_lower_bound),
                                  .op = block->is_start_up ? OP_START_UP : call,
                                  .why = explain(shares, block->is_start_up, &record.arena)};
    if (thread)
        *list_append(&record.arena, &record.stall.threads) = *thread;
    record_send(&target->sink, &record);
    block->next_report_ns = block->began_ns + 2 * elapsed_ns;
}

// Returns when it is next due. Only the program's own time is reported before --stall.
static int64_t judge(struct node *node, const struct reading *now, int64_t limit_ns)
{
    struct target *target = node->target;
    struct block *block = &node->watch->block;
    int64_t elapsed_ns = now->time_ns - block->began_ns, stall_due_ns = block->began_ns + target->stall_ns;
    if (block->is_start_up && now->time_ns < stall_due_ns)
        return stall_due_ns;
    // A long pause has a stall of its own, and in any pause objects are on the move.
    int64_t pause_began_ns = process_state_pause(target->state).began_ns;
    if (pause_began_ns)
        return now->time_ns + (now->time_ns - pause_began_ns) / 4;
    struct thread_snapshot thread;
    if (!find_main_thread(target, &thread))
        return now->time_ns + limit_ns;
    divide_time(block, now, &thread);
    struct shares shares = shares_of(block, elapsed_ns);
    int64_t short_by_ns = limit_ns - shares.ns[VERDICT_UNKNOWN];
    if (now->time_ns >= block->next_report_ns && (short_by_ns <= 0 || now->time_ns >= stall_due_ns))
        report(node, &shares, elapsed_ns);
    if (block->has_given_way)
        return now->time_ns;
    int64_t next_ns = now->time_ns + MAX(block->next_report_ns ? limit_ns : short_by_ns, elapsed_ns / 8);
    int64_t latest_ns = block->next_report_ns ? block->next_report_ns : stall_due_ns;
    return latest_ns > now->time_ns ? MIN(next_ns, latest_ns) : next_ns;
}

int64_t loop_watch_poll(struct target *target, int64_t now_ns)
{
    struct node *node = target->runtime_state;
    struct loop_watch *watch = node->watch;
    if (!watch || now_ns < watch->next_look_ns)
        return watch ? watch->next_look_ns : INT64_MAX;
    struct block *block = &watch->block;
    int64_t limit_ns = limit_of(target);
    struct reading before = watch->latest, now = watch->latest = take_reading(node);
    bool is_new_turn = !loop_stood_still(&node->loop, &before.loop, &now.loop);
    if (!now.loop.is_known || now.loop.is_waiting) {
        *block = (struct block){0};
    } else if (is_new_turn || block->has_given_way) {
        *block = is_new_turn
                     ? begin_block(&before, &now)
                     : (struct block){.began_ns = now.time_ns, .is_lower_bound = true, .counted = now};
        watch->turn_ns = is_new_turn ? 0 : watch->turn_ns;
        copy_base(node, watch->first_base);
        block->due_ns = MAX(block->began_ns + limit_ns, now.time_ns + limit_ns / 4);
    } else if (now.time_ns >= block->due_ns) {
        block->due_ns = judge(node, &now, limit_ns);
    }
    int64_t next_ns = MIN(block->began_ns ? block->due_ns : INT64_MAX, now.time_ns + limit_ns);
    return watch->next_look_ns = MAX(next_ns, now.time_ns + SOONEST_LOOK_NS);
}

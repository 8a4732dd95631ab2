// Makes a pause of each collection, from the fields of V8's GCTracer that --trace-gc prints.
#include "runtimes/node/pauses.h"

#include "model/threads.h"

#define TYPE_WORD 1
#define REASON_WORD (NODE_REASON_OFFSET / sizeof(uint64_t))
// The start is in one of these two, and the rest are counted from it.
#define FIRST_START_WORD 4
#define LAST_START_WORD 5
#define END_WORD 1
#define USED_BEFORE_WORD 3
#define USED_AFTER_WORD 4
#define GREATEST_HEAP_BYTES (UINT64_C(1) << 47)
// V8 reads its clock a little before each probe, and may lose the CPU in between.
#define LONGEST_DISAGREEMENT_NS (10 * NS_PER_S)

struct node_pauses {
    struct node_collection_event latest; // of the main thread
    optional used_bytes;                 // after the one before that
    struct thread *requester;
    uint64_t request_ns;
    struct arena request_arena;
};

static const struct sort {
    const char *op, *kind;
} sorts[] = {{"Scavenge", KIND_YOUNG},
             {"Mark-Compact", KIND_FULL},
             {"Incremental Mark-Compact", KIND_FULL},
             {"Minor Mark-Sweep", KIND_YOUNG},
             {"Incremental Minor Mark-Sweep", KIND_YOUNG}};

// V8 never renumbers these.
static const char *const reasons[] = {
    [1] = "allocation failure",
    [2] = "allocation limit",
    [3] = "context disposal",
    [4] = "counters extension",
    [5] = "debugger",
    [6] = "deserialize",
    [7] = "external memory pressure",
    [8] = "finalize incremental marking via stack guard",
    [9] = "finalize incremental marking via task",
    [10] = "full hash-table",
    [NODE_REASON_HEAP_PROFILER] = "heap profiler",
    [12] = "task",
    [13] = "last resort",
    [14] = "low memory notification",
    [15] = "make heap iterable",
    [16] = "memory pressure",
    [17] = "memory reducer",
    [18] = "runtime",
    [19] = "sampling profiler",
    [20] = "snapshot creator",
    [NODE_REASON_TESTING] = "testing",
    [22] = "external finalize",
    [23] = "global allocation limit",
    [24] = "measure memory",
    [25] = "background allocation failure",
};

struct node_pauses *node_pauses_new(void)
{
    return allocate_zeroed(sizeof(struct node_pauses));
}

void node_pauses_free(struct node_pauses *pauses)
{
    if (pauses)
        arena_free(&pauses->request_arena);
    free(pauses);
}

// Gives the word of the start, and V8's own length. NULL if the tracer is not laid out as expected.
static const __u64 *find_times(const struct node *node, const struct node_collection_event *event,
                               int64_t *total_ns)
{
    const __u64 *start = event->tracer + FIRST_START_WORD;
    double ns;
    if (node->image.passes_times) {
        start += *start == event->own_begin_us ? 0 : LAST_START_WORD - FIRST_START_WORD;
        ns = *start == event->own_begin_us ? (double)(event->own_end_us - *start) * NS_PER_US : -1;
    } else {
        double ms[2];
        memcpy(ms, start, sizeof(ms));
        ns = ms[0] >= 1 ? (ms[END_WORD] - ms[0]) * NS_PER_MS : -1;
    }
    if (!(ns >= 0 && ns < (double)(event->ended_ns - event->header.time_ns) + LONGEST_DISAGREEMENT_NS) ||
        (uint32_t)event->tracer[TYPE_WORD] >= COUNT_OF(sorts) ||
        (start[USED_BEFORE_WORD] | start[USED_AFTER_WORD]) >= GREATEST_HEAP_BYTES)
        return NULL;
    *total_ns = (int64_t)(ns + 0.5);
    return start;
}

static void report_unreadable(const struct target *target, int64_t time_ns)
{
    struct record record = target_record(target, RECORD_LOST, time_ns);
    record.lost = (struct lost){known(1), "gc_details"};
    record_send(&target->sink, &record);
}

static struct record pause_of(const struct node *node, const struct node_collection_event *event)
{
    int64_t began_ns = (int64_t)event->header.time_ns, total_ns = (int64_t)event->ended_ns - began_ns;
    const __u64 *start = find_times(node, event, &total_ns);
    struct record record =
        target_record(node->target, RECORD_PAUSE, MIN(began_ns, (int64_t)event->ended_ns - total_ns));
    struct pause *pause = &record.pause;
    pause->total_ns = known(total_ns);
    if (!start) {
        report_unreadable(node->target, began_ns);
        return record;
    }
    const struct sort *sort = &sorts[(uint32_t)event->tracer[TYPE_WORD]];
    uint32_t reason = event->tracer[REASON_WORD];
    pause->op = sort->op;
    pause->kind = sort->kind;
    pause->gc.cause = reason < COUNT_OF(reasons) ? reasons[reason] : NULL;
    pause->gc.heap_before_bytes = known((int64_t)start[USED_BEFORE_WORD]);
    pause->gc.heap_after_bytes = known((int64_t)start[USED_AFTER_WORD]);
    if (node->pauses->request_ns == event->header.time_ns)
        pause->gc.requester = thread_copy(node->pauses->requester, &record.arena);
    return record;
}

static void on_request(struct node *node, const struct node_request_event *event)
{
    struct node_pauses *pauses = node->pauses;
    arena_free(&pauses->request_arena);
    pauses->request_ns = event->header.time_ns;
    pauses->requester =
        node->target->describe(node->target->describe_context, &event->capture, &pauses->request_arena);
}

static void on_collection(struct node *node, const struct node_collection_event *event)
{
    if (event->thread.tid == (uint32_t)node->target->process.pid) {
        node->pauses->latest = *event;
        return;
    }
    AUTO_RECORD struct record record = pause_of(node, event);
    record.pause.thread = target_thread(node->target, &event->thread, &record.arena);
    record_send(&node->target->sink, &record);
}

static void on_pause(struct node *node, const struct pause_event *event)
{
    struct node_pauses *pauses = node->pauses;
    bool is_described = pauses->latest.header.time_ns == event->header.time_ns;
    AUTO_RECORD struct record record =
        is_described ? pause_of(node, &pauses->latest)
                     : target_record(node->target, RECORD_PAUSE, (int64_t)event->header.time_ns);
    struct collection *gc = &record.pause.gc;
    if (!is_described)
        record.pause.total_ns = known(MAX(event->total_ns, 0));
    if (pauses->used_bytes.known && gc->heap_before_bytes.known)
        gc->allocated_bytes = known(MAX(gc->heap_before_bytes.value - pauses->used_bytes.value, 0));
    pauses->used_bytes = gc->heap_after_bytes;
    target_send_explained(node->target, &event->header, &record);
}

void node_pauses_decode(struct target *target, const struct event_header *event)
{
    struct node *node = target->runtime_state;
    if (event->type == EVENT_PAUSE)
        on_pause(node, (const struct pause_event *)event);
    else if (event->type == EVENT_RUNTIME && event->kind == EVENT_NODE_REQUEST)
        on_request(node, (const struct node_request_event *)event);
    else if (event->type == EVENT_RUNTIME)
        on_collection(node, (const struct node_collection_event *)event);
}

// V8 says which sort of collection it is only after the first probe.
struct progress node_pauses_progress(struct target *target, struct arena *arena)
{
    (void)arena;
    return (struct progress){
        .pause = {.began_ns = process_state_pause(target->state).began_ns, .operation = "GC"},
        .pause_is_known = true,
        .pause_is_collection = true};
}

// A JVM whose every read is answered by the input: its tables, threads, stacks and locks, its machine code,
// and the copies that the probes make. As in a hostile process, one address need not read the same twice.
#include "input.h"

#include <dwarf.h>

#include "bpf/shared/process_state.h"
#include "runtimes/hotspot/jvm.h"
#include "util/clock.h"
#include "why/evidence.h"

#define FUNCTION_TABLE 0x700000
#define SYMBOL_ADDRESS(symbol) (0x1000 * ((uint64_t)(symbol) + 1))
#define MAX_STEPS 24

extern const struct runtime hotspot_runtime;

// Mostly the small numbers, vtables and addresses that get past a check.
static uint64_t take_word(void)
{
    uint64_t word = take_byte();
    if (word >= 240)
        take_bytes(&word, sizeof(word));
    else if (word >= 224)
        word = SYMBOL_ADDRESS(take_byte() % SYM_COUNT) + (word % 2 ? VTABLE_HEADER_BYTES : 0);
    else if (word >= 216)
        word = LAYOUT_MISSING;
    return word;
}

static size_t read_anything(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    (void)memory, (void)address;
    uint8_t form = size <= sizeof(uint64_t) ? 1 : take_byte();
    size_t length = (size_t)form * 2;
    memset(buffer, 0, size);
    (form % 2 ? take_words : take_bytes)(buffer, size <= sizeof(uint64_t) ? size : MIN(size, length));
    return form ? size : 0;
}

// Its unwind table says that every symbol is a function.
static size_t read_library(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    static int32_t table[3 + 2 * SYM_COUNT] = {
        1 | DW_EH_PE_udata4 << 16 | (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24, 0, SYM_COUNT};
    for (int i = 0; i < SYM_COUNT && !table[COUNT_OF(table) - 2]; i++)
        table[3 + 2 * i] = (int32_t)SYMBOL_ADDRESS(i) - FUNCTION_TABLE;
    struct memory_copy copy = memory_copy_of(FUNCTION_TABLE, table, sizeof(table));
    size_t done = copy.memory.read(&copy.memory, address, buffer, size);
    return done ? done : read_anything(memory, address, buffer, size);
}

static struct jvm *make_jvm(struct target *target)
{
    struct jvm *jvm = allocate_zeroed(sizeof(*jvm));
    *jvm = (struct jvm){.target = target, .memory = &target->process.memory};
    for (int i = 0; i < SYM_COUNT; i++)
        if (take_byte() % 4 != 3)
            jvm->symbols.found[i] = (struct symbol){SYMBOL_ADDRESS(i), 0x400};
    jvm->symbols.stripped = take_byte() == 255;
    jvm->layout_is_final = take_byte() != 255;
    jvm->failed_starts = take_byte() * 2;
    take_words(&jvm->layout, sizeof(jvm->layout));
    return jvm;
}

static void make_plausible(void *times, size_t size)
{
    for (uint64_t *ns = times; size; ns++, size -= sizeof(*ns))
        *ns %= 1000 * NS_PER_S;
}

// The kernel side vouches for an event's type, size and probe, and for what it has timed.
static void decode_event(struct target *target)
{
    static const enum event_type types[] = {EVENT_PAUSE,   EVENT_ALLOC_STALL, EVENT_RUNTIME,
                                            EVENT_RUNTIME, EVENT_RUNTIME,     EVENT_RUNTIME};
    enum event_type type = target->threads ? types[take_byte() % COUNT_OF(types)] : EVENT_PAUSE;
    enum hotspot_event kind = take_byte() % 2 ? EVENT_GC : take_byte() % (EVENT_G1_WORK_COUNTS + 1);
    bool is_report = type == EVENT_RUNTIME && kind == EVENT_GC;
    size_t copied = (size_t)take_byte() * 4;
    size_t size = type == EVENT_PAUSE         ? sizeof(struct pause_event)
                  : is_report                 ? sizeof(struct gc_event)
                  : type == EVENT_ALLOC_STALL ? sizeof(struct alloc_stall_event)
                                              : sizeof(struct copy_event) + copied;
    AUTO_FREE struct event_header *event = allocate_zeroed(size);
    take_words(event, size);
    *event = (struct event_header){
        .type = type, .kind = kind, .pause_serial = take_byte() % 2, .time_ns = input.next};
    if (is_report)
        ((struct gc_event *)event)->probe =
            PROBE_GC_START + take_byte() % (PROBE_Z_STALL_START - PROBE_GC_START);
    if (is_report)
        make_plausible(((struct gc_event *)event)->gc_cpu_ns, (POOL_COUNT + 1) * sizeof(uint64_t));
    if (type == EVENT_PAUSE) {
        struct pause_event *pause = (struct pause_event *)event;
        make_plausible(&pause->total_ns, 2 * sizeof(uint64_t));
        make_plausible(&pause->runner_stopping, size - offsetof(struct pause_event, runner_stopping));
    }
    if (type == EVENT_ALLOC_STALL)
        make_plausible(&((struct alloc_stall_event *)event)->collector, sizeof(struct activity_times));
    if (type == EVENT_RUNTIME && !is_report)
        ((struct copy_event *)event)->size = copied;
    hotspot_runtime.decode(target, event);
}

static struct thread *describe(void *target, const struct capture *capture, struct arena *arena)
{
    return target_thread(target, &capture->thread, arena);
}

static struct thread *describe_thread(void *target, uint32_t tid, struct lateness *lateness,
                                      struct arena *arena)
{
    if (lateness)
        *lateness = (struct lateness){0};
    return take_byte() ? target_thread(target, &(struct thread_identity){.tid = tid}, arena) : NULL;
}

static const struct thread_snapshot *list_threads(void *target, size_t *count, struct arena *arena)
{
    (void)target;
    struct thread_snapshot *thread = arena_allocate(arena, sizeof(*thread));
    take_words(thread, sizeof(*thread));
    *count = 1;
    return thread;
}

// These come only from probes that have been added.
static void decode_request(struct target *target)
{
    const struct jvm *jvm = target->runtime_state;
    static union {
        struct event_header header;
        struct caller_event caller;
        struct handshake_event handshake;
    } event;
    enum hotspot_event kind =
        EVENT_OPERATION_REQUEST + take_byte() % (EVENT_HANDSHAKE_IS_SLOW + 1 - EVENT_OPERATION_REQUEST);
    if (!jvm->requests || (!jvm->gc_locker && kind == EVENT_LOCKER_LEFT))
        return;
    take_words(&event, offsetof(struct caller_event, capture.registers));
    event.header = (struct event_header){.type = EVENT_RUNTIME, .kind = kind, .time_ns = input.next};
    if (kind == EVENT_HANDSHAKE)
        make_plausible(&event.handshake.total_ns, sizeof(uint64_t));
    hotspot_runtime.decode(target, &event.header);
    hotspot_runtime.poll(target, clock_now_ns() + NS_PER_S);
}

static void ask_about_threads(struct target *target, const struct runtime_threads *ask)
{
    AUTO_ARENA struct arena arena = {0};
    static struct capture capture;
    struct thread_snapshot threads[2];
    struct frame_registers native_end;
    take_words(threads, sizeof(threads));
    take_words(&capture, offsetof(struct capture, stack));
    take_words(&native_end, sizeof(native_end));
    struct lock_key *key = &threads[0].waits_on;
    key->type = take_byte() % (LOCK_PARK_BLOCKER + 1);
    ask->role(target, threads);
    ask->holds_pause_up(target, threads);
    ask->sleeper_state(target, threads, key);
    target->locks->lock_class(target, key, &(enum lock_sort){0}, &arena);
    target->locks->find_owner(target, threads, threads, COUNT_OF(threads), &arena);
    ask->complete_capture(target, &capture);
    ask->name(target, &capture.thread, &arena);
    struct stack stack = {0};
    target->stacks->walk(target, &capture, &target->process.memory, take_byte() % 2 ? &native_end : NULL,
                         &stack, &arena);
    if (stack.frames.count > MAX_FRAMES)
        abort();
    target->stacks->explain_lateness(target, &stack, &arena);
    if (stack.frames.count)
        target->stacks->callees(target, stack.frames.items, &arena);
    hotspot_runtime.note_start(target, threads, COUNT_OF(threads), 1);
    hotspot_runtime.progress(target, &arena);
}

static void trace(struct target *target)
{
    struct process_state state = {.config = target->config};
    struct wait_classes classes = {0};
    struct inspector inspector = {.target = target, .state = target->state = &state};
    target->explain_context = evidence_new(&inspector, &classes);
    target->explain = evidence_explain;
    target->describe = describe;
    target->describe_thread = describe_thread;
    target->list_threads = list_threads;
    target->describe_context = target;
    target_announce(target, RECORD_ATTACH, 0);
    for (int step = 0; step < MAX_STEPS && (step < 2 || input.next < input.size); step++) {
        state.pause.begin_ns = take_byte();
        if (take_byte() % 4 == 1)
            decode_request(target);
        if (take_byte() % 4 || !target->threads)
            decode_event(target);
        else
            ask_about_threads(target, target->threads);
    }
    hotspot_runtime.flush(target);
    evidence_free(target->explain_context);
    wait_classes_free(&classes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static unsigned runs;
    static const char status[] = "\nThreads: 2\n";
    if (!size)
        return 0;
    input = (struct input){data, size, 0};
    AUTO_CLOSE int fd = fuzz_file((const uint8_t *)status, strlen(status));
    struct target target = {
        .process = {.memory.read = read_anything,
                    .pid = 1,
                    .pidfd = -1,
                    .memory_fd = -1,
                    .directory_fd = fuzz_process_directory(fd, (const char *[]){"status", NULL})},
        .library = {.memory.read = read_library,
                    .fd = -1,
                    .segments = {{.p_filesz = FUNCTION_TABLE}},
                    .segment_count = 1,
                    .function_table = FUNCTION_TABLE},
        .host = "host",
        .sink.accept = fuzz_check_record,
        .runtime = &hotspot_runtime,
        .lock_frames = &(struct lock_frames){0},
        .mapping.path = "/libjvm.so",
    };
    snprintf(target.library.build_id, ELF_BUILD_ID_BYTES, "%u", runs++); // or answers would be cached
    target.runtime_state = make_jvm(&target);
    if (hotspot_runtime.examine(&target) == READY)
        trace(&target);
    target_close(&target);
    return 0;
}

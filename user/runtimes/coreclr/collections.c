// Turns CoreCLR's suspensions and collections into pauses and cycles.
#include "runtimes/coreclr/collections.h"

#include "kernel/process_state.h"
#include "model/phases.h"
#include "model/threads.h"
#include "runtimes/coreclr/heap.h"

#define OLDEST_GENERATION 2
#define CYCLE_NAME "Background GC"
// The runtime may decline a request, which must not be taken for that of a later collection.
#define LONGEST_REQUEST_NS (10 * NS_PER_S)
// A background collection records its sizes just after it has said that it is over.
#define RECORD_RETRY_NS NS_PER_MS
#define LONGEST_RECORDING_NS NS_PER_S
#define MOST_TAKEN_BACK_BYTES (64 << 20)

// As the runtime's events name them.
static const char *const suspension_reasons[] = {
    "Other", "GC", "AppDomainShutdown", "CodePitching", "Shutdown", "Debugger", "GCPrep", "DebuggerSweep"};
static const char *const gc_reasons[] = {"AllocSmall",
                                         "Induced",
                                         "LowMemory",
                                         "Empty",
                                         "AllocLarge",
                                         "OutOfSpaceSOH",
                                         "OutOfSpaceLOH",
                                         "InducedNotForced",
                                         "Internal",
                                         "InducedLowMemory",
                                         "InducedCompacting",
                                         "LowMemoryHost",
                                         "PMFullGC",
                                         "LowMemoryHostBlocking",
                                         [17] = "InducedAggressive"};
static const char *const generations[] = {"0", "1", "2"};

#define NAME_IN(names, number) ((number) < COUNT_OF(names) ? (names)[number] : NULL)

// A copy of a thread, or NULL, with the arena that holds it.
struct requester {
    struct thread *thread;
    struct arena arena;
};

struct background_gc {
    int64_t began_ns; // 0 if there is none
    bool began_before_attach;
    struct coreclr_gc_event start;
    int64_t pauses, pause_total_ns, pause_max_ns;
};

struct collections {
    struct coreclr_gc_event heaviest; // of the blocking collections since the last pause, if it has a time
    struct coreclr_gc_event latest_start;
    struct coreclr_records_event records;
    uint64_t reported_bytes; // of those allocated
    struct background_gc background;
    struct record ended_cycle; // if it is a cycle, it waits for its sizes
    int64_t ended_ns;
    // The latest of each sort, until a collection takes it. The second is for a large object.
    struct requester requests[2];
    int64_t request_ns[2];
    struct requester requester; // of the latest collection to start
    struct requester background_requester;
};

struct collections *collections_new(void)
{
    return allocate_zeroed(sizeof(struct collections));
}

static void set_requester(struct requester *requester, const struct thread *thread)
{
    arena_free(&requester->arena);
    requester->thread = thread_copy(thread, &requester->arena);
}

void collections_free(struct collections *state)
{
    set_requester(&state->requests[0], NULL);
    set_requester(&state->requests[1], NULL);
    set_requester(&state->requester, NULL);
    set_requester(&state->background_requester, NULL);
    record_free(&state->ended_cycle);
    free(state);
}

static struct collections *state_of(const struct target *target)
{
    return ((struct clr *)target->runtime_state)->collections;
}

static struct collection collection_of(const struct coreclr_gc_settings *settings)
{
    return (struct collection){.gc_id = {(int64_t)settings->index, settings->index <= INT64_MAX},
                               .cause = NAME_IN(gc_reasons, settings->reason),
                               .generation = NAME_IN(generations, settings->generation)};
}

static void on_request(struct target *target, const struct coreclr_request_event *event)
{
    AUTO_ARENA struct arena arena = {0};
    struct collections *state = state_of(target);
    bool is_large = event->is_for_large_object;
    set_requester(&state->requests[is_large],
                  event->has_capture && target->stacks
                      ? target->describe(target->describe_context, event->capture, &arena)
                      : target_thread(target, &event->thread, &arena));
    state->request_ns[is_large] = (int64_t)event->header.time_ns;
}

// The runtime induces collections itself too, as for GC.AddMemoryPressure.
static void take_request(struct collections *state, const struct coreclr_gc_event *start)
{
    const char *cause = NAME_IN(gc_reasons, start->settings.reason);
    if (start->settings.index == state->latest_start.settings.index)
        return;
    bool is_large = CORECLR_GC_FOR_LARGE_OBJECT(start->settings.reason);
    bool is_asked = is_large || (text_starts_with(cause, "Induced") && !text_ends_with(cause, "LowMemory"));
    bool is_recent = (int64_t)start->header.time_ns - state->request_ns[is_large] < LONGEST_REQUEST_NS;
    set_requester(&state->requester, is_asked && is_recent ? state->requests[is_large].thread : NULL);
    if (is_asked)
        set_requester(&state->requests[is_large], NULL);
}

// The count includes what threads have been given and not used, which a collection takes back. It falls
// further when a server gives up some of its heaps.
static optional take_allocated_bytes(struct collections *state, uint64_t total_bytes)
{
    if (total_bytes && state->reported_bytes - total_bytes < MOST_TAKEN_BACK_BYTES)
        return known(0);
    uint64_t bytes = total_bytes - state->reported_bytes;
    bool is_known = total_bytes && state->reported_bytes && bytes <= INT64_MAX;
    state->reported_bytes = total_bytes;
    return (optional){is_known ? (int64_t)bytes : 0, is_known};
}

// During a foreground collection the settings are its own, and say only that it has interrupted another.
static bool read_background_settings(const struct target *target, struct coreclr_gc_settings *settings)
{
    for (int i = 0; i < CORECLR_GC_COPIES; i++)
        if (memory_read(&target->process.memory, coreclr_config(target)->gc_settings[i], settings,
                        sizeof(*settings)) &&
            (settings->concurrent || settings->interrupts_background))
            return true;
    return false;
}

static bool is_still_running(const struct target *target, const struct cycle *cycle)
{
    struct coreclr_gc_settings settings;
    return read_background_settings(target, &settings) && settings.index == (uint64_t)cycle->gc.gc_id.value;
}

void collections_flush(struct target *target)
{
    const struct clr *clr = target->runtime_state;
    struct record *record = &clr->collections->ended_cycle;
    if (record->type != RECORD_CYCLE)
        return;
    struct coreclr_gc_record records[2];
    if (clr->background_records &&
        memory_read(clr->memory, clr->background_records, records, sizeof(records)))
        for (size_t i = 0; i < COUNT_OF(records) && !is_still_running(target, &record->cycle); i++)
            heap_take_sizes(&records[i], &record->cycle.gc, &record->cycle.promoted_bytes);
    record_send(&target->sink, record);
    record_free(record);
    *record = record_of_type(RECORD_START);
}

int64_t collections_poll(struct target *target, int64_t now_ns)
{
    const struct collections *state = state_of(target);
    if (state->ended_cycle.type == RECORD_CYCLE && now_ns - state->ended_ns < LONGEST_RECORDING_NS &&
        is_still_running(target, &state->ended_cycle.cycle))
        return now_ns + RECORD_RETRY_NS;
    collections_flush(target);
    return INT64_MAX;
}

static void end_cycle(struct target *target, const struct coreclr_gc_event *end)
{
    struct collections *state = state_of(target);
    const struct background_gc *background = &state->background;
    struct record *record = &state->ended_cycle;
    *record = target_record(target, RECORD_CYCLE, background->began_ns);
    record->cycle = (struct cycle){
        .total_ns = known((int64_t)end->header.time_ns - background->began_ns),
        .op = CYCLE_NAME,
        .gc = collection_of(&background->start.settings),
        .pauses = known(background->pauses),
        .pause_total_ns = known(background->pause_total_ns),
        .pause_max_ns = known(background->pause_max_ns),
        .cpu_ns = known((int64_t)(end->background_cpu_ns - background->start.background_cpu_ns)),
        .outcome = OUTCOME_DONE,
    };
    record->cycle.gc.allocated_bytes = take_allocated_bytes(state, end->allocated_bytes);
    record->cycle.gc.requester = thread_copy(state->background_requester.thread, &record->arena);
    state->ended_ns = (int64_t)end->header.time_ns;
}

// A collection that was announced as background can run blocking, and only its end says so.
static void on_collection(struct target *target, const struct coreclr_gc_event *event)
{
    struct collections *state = state_of(target);
    struct background_gc *background = &state->background;
    const struct coreclr_gc_settings *settings = &event->settings;
    if (!event->is_end) {
        take_request(state, event);
        state->latest_start = *event;
        if (settings->concurrent) {
            *background = (struct background_gc){.began_ns = (int64_t)event->header.time_ns, .start = *event};
            set_requester(&state->background_requester, state->requester.thread);
        }
        return;
    }
    bool is_background = background->began_ns && background->start.settings.index == settings->index;
    if (settings->concurrent && is_background && !background->began_before_attach)
        end_cycle(target, event);
    if (settings->concurrent || is_background)
        *background = (struct background_gc){0};
    if (!settings->concurrent &&
        (!state->heaviest.header.time_ns || settings->generation > state->heaviest.settings.generation))
        state->heaviest = *event;
}

static const char *kind_of_blocking(const struct coreclr_gc_settings *settings)
{
    return settings->generation >= OLDEST_GENERATION ? KIND_FULL : KIND_YOUNG;
}

static void describe(struct collections *state, const struct pause_event *event, struct pause *pause)
{
    struct background_gc *background = &state->background;
    bool starts_cycle =
        background->began_ns >= (int64_t)event->header.time_ns && !background->began_before_attach;
    bool is_step = starts_cycle || event->operation == CORECLR_SUSPEND_FOR_GC_PREP;
    if (state->heaviest.header.time_ns >= event->header.time_ns) {
        pause->kind = kind_of_blocking(&state->heaviest.settings);
        pause->gc = collection_of(&state->heaviest.settings);
        pause->gc.allocated_bytes = take_allocated_bytes(state, state->heaviest.allocated_bytes);
        for (size_t i = 0; i < COUNT_OF(state->records.records); i++)
            heap_take_sizes(&state->records.records[i], &pause->gc, &pause->promoted_bytes);
    } else if (is_step) {
        pause->kind = KIND_CYCLE;
        if (background->start.settings.concurrent)
            pause->gc = collection_of(&background->start.settings);
    } else if (event->operation != CORECLR_SUSPEND_FOR_GC) {
        pause->kind = KIND_VM;
    }
    state->heaviest = (struct coreclr_gc_event){0};
    if (!is_step)
        return;
    if (starts_cycle)
        background->began_ns = (int64_t)event->header.time_ns;
    background->pauses++;
    background->pause_total_ns += event->total_ns;
    background->pause_max_ns = MAX(background->pause_max_ns, event->total_ns);
}

static void on_pause(struct target *target, const struct pause_event *event)
{
    AUTO_RECORD struct record record = target_record(target, RECORD_PAUSE, (int64_t)event->header.time_ns);
    record.pause.total_ns = known(MAX(event->total_ns, 0));
    record.pause.ttsp_ns = (optional){event->ttsp_ns, event->ttsp_ns >= 0};
    record.pause.op = NAME_IN(suspension_reasons, event->operation);
    struct collections *state = state_of(target);
    describe(state, event, &record.pause);
    if (state->latest_start.header.time_ns >= event->header.time_ns &&
        !text_equals(record.pause.kind, KIND_CYCLE))
        record.pause.gc.requester = thread_copy(state->requester.thread, &record.arena);
    pause_set_phases(&record.pause, &(phase_list){0}, &record.arena);
    target_send_explained(target, &event->header, &record);
}

static void on_alloc_stall(struct target *target, const struct alloc_stall_event *event)
{
    AUTO_RECORD struct record record =
        target_record(target, RECORD_ALLOC_STALL, (int64_t)event->header.time_ns);
    record.alloc_stall.total_ns = known(MAX(event->total_ns, 0));
    record.alloc_stall.thread = target_thread(target, &event->thread, &record.arena);
    target_send_explained(target, &event->header, &record);
}

void collections_decode(struct target *target, const struct event_header *event)
{
    if (event->type == EVENT_ALLOC_STALL) {
        on_alloc_stall(target, (const struct alloc_stall_event *)event);
    } else if (event->type == EVENT_RUNTIME && event->kind == EVENT_CORECLR_REQUEST) {
        on_request(target, (const struct coreclr_request_event *)event);
    } else if (event->type == EVENT_RUNTIME && event->kind == EVENT_CORECLR_RECORDS) {
        state_of(target)->records = *(const struct coreclr_records_event *)event;
    } else if (event->type == EVENT_RUNTIME) {
        collections_flush(target);
        on_collection(target, (const struct coreclr_gc_event *)event);
    } else if (event->type == EVENT_PAUSE) {
        on_pause(target, (const struct pause_event *)event);
    }
}

void collections_count_from_now(struct clr *clr)
{
    clr->collections->reported_bytes = heap_allocated_bytes(clr);
}

void collections_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                            int64_t attached_ns)
{
    (void)threads, (void)count;
    struct collections *state = state_of(target);
    struct coreclr_gc_settings settings;
    if (!read_background_settings(target, &settings))
        return;
    // One that is only now starting will report itself, and may yet run blocking.
    struct pause_status pause = process_state_pause(target->state);
    if (settings.concurrent && pause.opened_ns && pause.operation == CORECLR_SUSPEND_FOR_GC)
        return;
    state->background = (struct background_gc){.began_ns = attached_ns, .began_before_attach = true};
    if (settings.concurrent)
        state->background.start.settings = settings;
}

struct progress collections_progress(struct target *target, struct arena *arena)
{
    (void)arena;
    const struct collections *state = state_of(target);
    const struct background_gc *background = &state->background;
    struct pause_status pause = process_state_pause(target->state);
    uint64_t reason = pause.operation;
    struct progress progress = {
        .pause = {.began_ns = pause.began_ns, .operation = NAME_IN(suspension_reasons, reason)},
        .pause_is_known = true,
        .pause_is_collection = CORECLR_SUSPENDS_FOR_GC(reason),
    };
    progress.is_stopping = progress.pause.began_ns && !pause.synchronized_ns;
    const struct coreclr_gc_event *start = &state->latest_start;
    if (reason != CORECLR_SUSPEND_FOR_GC) {
        progress.pause_kind = progress.pause_is_collection ? KIND_CYCLE : KIND_VM;
    } else if (progress.pause.began_ns && (int64_t)start->header.time_ns >= progress.pause.began_ns) {
        progress.pause_gc = collection_of(&start->settings);
        progress.pause_kind = start->settings.concurrent ? NULL : kind_of_blocking(&start->settings);
    }
    // Until its first pause is over, it may yet run blocking.
    if (background->began_ns && (background->pauses || background->began_before_attach))
        progress.cycles[0] = (struct activity_under_way){background->began_ns,
                                                         background->began_before_attach, CYCLE_NAME, NULL};
    return progress;
}

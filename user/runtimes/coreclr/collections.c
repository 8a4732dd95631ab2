// Turns CoreCLR's suspensions and collections into pauses and cycles.
#include "runtimes/coreclr/collections.h"

#include "kernel/process_state.h"
#include "model/phases.h"

#define OLDEST_GENERATION 2
#define CYCLE_NAME "Background GC"
// The runtime may decline a request, which must not be taken for that of a later collection.
#define LONGEST_REQUEST_NS (10 * NS_PER_S)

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

struct background_gc {
    int64_t began_ns; // 0 if there is none
    bool began_before_attach;
    struct coreclr_gc_event start;
    struct thread_identity requester;
    int64_t pauses, pause_total_ns, pause_max_ns;
};

struct collections {
    struct coreclr_gc_event heaviest; // of the blocking collections since the last pause, if it has a time
    struct coreclr_gc_event latest_start;
    struct background_gc background;
    struct coreclr_request_event request; // the latest, until a collection takes it
    struct thread_identity requester;     // of the latest collection to start; a tid of 0 is nobody
};

struct collections *collections_new(void)
{
    return allocate_zeroed(sizeof(struct collections));
}

static struct collection collection_of(const struct coreclr_gc_settings *settings)
{
    return (struct collection){.gc_id = {(int64_t)settings->index, settings->index <= INT64_MAX},
                               .cause = NAME_IN(gc_reasons, settings->reason),
                               .generation = NAME_IN(generations, settings->generation)};
}

static struct thread *requester_of(struct target *target, const struct thread_identity *thread,
                                   struct arena *arena)
{
    return thread->tid ? target_thread(target, thread, arena) : NULL;
}

// The runtime induces collections itself too, as for GC.AddMemoryPressure.
static void take_request(struct collections *state, const struct coreclr_gc_event *start)
{
    const char *cause = NAME_IN(gc_reasons, start->settings.reason);
    if (start->settings.index == state->latest_start.settings.index)
        return;
    state->requester.tid = 0;
    if (!text_starts_with(cause, "Induced") || text_ends_with(cause, "LowMemory"))
        return;
    if (start->header.time_ns - state->request.header.time_ns < LONGEST_REQUEST_NS)
        state->requester = state->request.thread;
    state->request.thread.tid = 0;
}

static void send_cycle(struct target *target, const struct background_gc *background,
                       const struct coreclr_gc_event *end)
{
    AUTO_RECORD struct record record = target_record(target, RECORD_CYCLE, background->began_ns);
    record.cycle = (struct cycle){
        .total_ns = known((int64_t)end->header.time_ns - background->began_ns),
        .op = CYCLE_NAME,
        .gc = collection_of(&background->start.settings),
        .pauses = known(background->pauses),
        .pause_total_ns = known(background->pause_total_ns),
        .pause_max_ns = known(background->pause_max_ns),
        .cpu_ns = known((int64_t)(end->background_cpu_ns - background->start.background_cpu_ns)),
        .outcome = OUTCOME_DONE,
    };
    record.cycle.gc.requester = requester_of(target, &background->requester, &record.arena);
    record_send(&target->sink, &record);
}

// A collection that was announced as background can run blocking, and only its end says so.
static void on_collection(struct target *target, const struct coreclr_gc_event *event)
{
    struct collections *state = target->runtime_state;
    struct background_gc *background = &state->background;
    const struct coreclr_gc_settings *settings = &event->settings;
    if (!event->is_end) {
        take_request(state, event);
        state->latest_start = *event;
        if (settings->concurrent)
            *background = (struct background_gc){
                .began_ns = (int64_t)event->header.time_ns, .start = *event, .requester = state->requester};
        return;
    }
    bool is_background = background->began_ns && background->start.settings.index == settings->index;
    if (settings->concurrent && is_background && !background->began_before_attach)
        send_cycle(target, background, event);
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
    struct collections *state = target->runtime_state;
    describe(state, event, &record.pause);
    if (state->latest_start.header.time_ns >= event->header.time_ns &&
        !text_equals(record.pause.kind, KIND_CYCLE))
        record.pause.gc.requester = requester_of(target, &state->requester, &record.arena);
    pause_set_phases(&record.pause, &(phase_list){0}, &record.arena);
    target_send_explained(target, &event->header, &record);
}

void collections_decode(struct target *target, const struct event_header *event)
{
    if (event->type == EVENT_PAUSE)
        on_pause(target, (const struct pause_event *)event);
    else if (event->type == EVENT_RUNTIME && event->kind == EVENT_CORECLR_REQUEST)
        ((struct collections *)target->runtime_state)->request = *(const struct coreclr_request_event *)event;
    else if (event->type == EVENT_RUNTIME)
        on_collection(target, (const struct coreclr_gc_event *)event);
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

void collections_note_start(struct target *target, const struct thread_snapshot *threads, size_t count,
                            int64_t attached_ns)
{
    (void)threads, (void)count;
    struct collections *state = target->runtime_state;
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
    const struct collections *state = target->runtime_state;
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

// Go's collections.
#include "runtimes/go/cycles.h"

#include "runtimes/go/stacks.h"
#include "util/clock.h"

// Any one figure from the process is cut to this, so that sums cannot overflow.
#define LARGEST (INT64_MAX / 8)
#define TRUSTED_NS NS_PER_S

static int64_t bounded(uint64_t number)
{
    return (int64_t)MIN(number, LARGEST);
}

void go_cycles_note_start(struct target *target, int64_t attached_ns)
{
    struct go_program *program = go_program_of(target);
    uint64_t address = go_config_of(target)->pacer;
    struct go_pacer pacer;
    if (!address || !memory_read(&target->process.memory, address, &pacer, sizeof(pacer)))
        return;
    program->heap_at_attach_bytes = pacer.heap_bytes;
    if (pacer.triggered_bytes != UINT64_MAX)
        program->cycle = (struct go_cycle){.began_ns = attached_ns, .began_before_attach = true};
}

struct activity_under_way go_cycles_under_way(struct target *target)
{
    const struct go_cycle *cycle = &go_program_of(target)->cycle;
    uint64_t pacer = go_config_of(target)->pacer;
    // Its last pause may have been lost, or have begun before the attach.
    bool has_ended =
        cycle->began_ns && pacer && clock_now_ns() - cycle->began_ns > TRUSTED_NS &&
        memory_u64(&target->process.memory, pacer + offsetof(struct go_pacer, triggered_bytes)) == UINT64_MAX;
    return (struct activity_under_way){has_ended ? 0 : cycle->began_ns, cycle->began_before_attach,
                                       GO_CYCLE_NAME, NULL};
}

void go_cycles_decode(struct target *target, const struct event_header *event)
{
    struct go_cycle *cycle = &go_program_of(target)->cycle;
    if (event->kind == EVENT_GO_CYCLE_START)
        *cycle = (struct go_cycle){.began_ns = (int64_t)event->time_ns,
                                   .start = *(const struct go_cycle_start_event *)event};
    else
        cycle->marked = *(const struct go_marked_event *)event;
}

static bool was_seen_to_start(const struct go_cycle *cycle)
{
    return cycle->began_ns && !cycle->began_before_attach;
}

// This also checks the layout once more.
static bool has_figures(const struct go_cycle *cycle)
{
    return cycle->marked.header.time_ns && cycle->marked.pacer.mark_start_ns == cycle->start.mark_start_ns;
}

static const char *cause_of(const struct go_cycle *cycle)
{
    const struct go_pacer *pacer = &cycle->marked.pacer;
    switch (cycle->start.trigger) {
    case GO_TRIGGER_HEAP:
        return has_figures(cycle) && pacer->goal_bytes < pacer->percent_goal_bytes ? CAUSE_MEMORY_LIMIT
                                                                                   : "heap growth";
    case GO_TRIGGER_TIME:
        return "periodic";
    case GO_TRIGGER_CALL:
        return "runtime.GC()";
    default:
        return NULL;
    }
}

struct collection go_cycles_identify(const struct go_cycle *cycle)
{
    if (!was_seen_to_start(cycle))
        return (struct collection){0};
    return (struct collection){.gc_id = {cycle->start.number, cycle->start.number}, .cause = cause_of(cycle)};
}

static void add_figures(struct go_program *program, struct cycle *record)
{
    const struct go_cycle *cycle = &program->cycle;
    const struct go_pacer *pacer = &cycle->marked.pacer;
    int64_t counted_bytes = bounded(MAX(program->heap_at_attach_bytes, pacer->marked_bytes));
    record->gc.heap_before_bytes = known(bounded(cycle->start.heap_bytes));
    record->gc.heap_after_bytes = known(bounded(cycle->marked.live_bytes));
    record->gc.allocated_bytes = known(MAX(bounded(pacer->heap_bytes) - counted_bytes, 0));
    record->heap_goal_bytes = known(bounded(pacer->goal_bytes));
    record->assist_ns = known(bounded(pacer->assist_ns));
    record->cpu_ns = known(bounded(pacer->assist_ns) + bounded(pacer->dedicated_ns) +
                           bounded(pacer->fractional_ns) + bounded(pacer->idle_ns));
}

static void send_cycle(struct target *target, int64_t last_pause_began_ns, int64_t last_pause_ns)
{
    struct go_program *program = go_program_of(target);
    const struct go_cycle *cycle = &program->cycle;
    AUTO_RECORD struct record record = target_record(target, RECORD_CYCLE, cycle->began_ns);
    int64_t mark_ns = MAX(last_pause_began_ns - cycle->began_ns - cycle->first_pause_ns, 0);
    record.cycle = (struct cycle){.total_ns = known(cycle->first_pause_ns + mark_ns + last_pause_ns),
                                  .op = GO_CYCLE_NAME,
                                  .gc = go_cycles_identify(cycle),
                                  .pauses = known(cycle->pauses),
                                  .pause_total_ns = known(cycle->pause_total_ns),
                                  .pause_max_ns = known(cycle->pause_max_ns),
                                  .outcome = OUTCOME_DONE};
    *list_append(&record.arena, &record.cycle.gc.phases) = (struct phase){
        .name = "Concurrent mark", .ns = known(mark_ns), .offset_ns = known(cycle->first_pause_ns)};
    record.cycle.gc.requester = go_stacks_describe_callers(target, &cycle->requester, &record.arena);
    if (has_figures(cycle))
        add_figures(program, &record.cycle);
    record_send(&target->sink, &record);
    if (cycle->marked.header.time_ns && !has_figures(cycle)) {
        struct record loss = target_record(target, RECORD_LOST, last_pause_began_ns);
        loss.lost = (struct lost){known(1), "gc_details"};
        record_send(&target->sink, &loss);
    }
}

void go_cycles_add_pause(struct target *target, const struct pause_event *event, int64_t total_ns)
{
    struct go_program *program = go_program_of(target);
    struct go_cycle *cycle = &program->cycle;
    total_ns = bounded(total_ns);
    if ((uint8_t)event->operation == GO_REASON_SWEEP_TERMINATION) {
        if (cycle->began_ns != (int64_t)event->header.time_ns) // its start was lost
            *cycle = (struct go_cycle){0};
        if (cycle->start.trigger == GO_TRIGGER_CALL &&
            program->callers.header.time_ns == event->header.time_ns)
            cycle->requester = program->callers;
        cycle->first_pause_ns = total_ns;
    }
    cycle->pauses++;
    cycle->pause_total_ns = add_saturating(cycle->pause_total_ns, total_ns);
    cycle->pause_max_ns = MAX(cycle->pause_max_ns, total_ns);
    // A mark termination that finds more to mark gives up, and does not say when it ends.
    if (event->operation != (GO_REASON_MARK_TERMINATION | GO_END_IS_EXACT))
        return;
    if (was_seen_to_start(cycle))
        send_cycle(target, (int64_t)event->header.time_ns, total_ns);
    *cycle = (struct go_cycle){0};
    program->heap_at_attach_bytes = 0;
}

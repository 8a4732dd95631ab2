// Arithmetic on phases.
#include "model/phases.h"

bool phase_is_moment(const struct phase *phase)
{
    return text_equals(phase->name, PHASE_WORKER_START) || text_equals(phase->name, PHASE_WORKER_END);
}

bool phase_summarize_workers(struct phase *phase)
{
    int64_t count = 0, sum = 0, min = INT64_MAX, max = 0;
    list_for_each (worker, &phase->workers_ns) {
        if (!worker->known)
            continue;
        count++;
        sum = add_saturating(sum, worker->value);
        min = MIN(min, worker->value);
        max = MAX(max, worker->value);
    }
    if (!count)
        return false;
    phase->ns = phase->avg_ns = known(sum / count);
    phase->min_ns = known(min);
    phase->max_ns = known(max);
    phase->diff_ns = known(max - min);
    return true;
}

// The collector's clock and the probes' differ by microseconds.
static void keep_inside(struct phase *phase, int64_t earliest_ns, int64_t latest_ns)
{
    if (phase->offset_ns.known) {
        earliest_ns = MAX(MIN(phase->offset_ns.value, latest_ns - phase->ns.value), earliest_ns);
        latest_ns = earliest_ns + phase->ns.value;
        phase->offset_ns = known(earliest_ns);
    }
    list_for_each (inner, &phase->phases)
        keep_inside(inner, earliest_ns, latest_ns);
}

void pause_set_phases(struct pause *pause, const phase_list *phases, struct arena *arena)
{
    if (!pause->ttsp_ns.known || pause->ttsp_ns.value > pause->total_ns.value)
        return;
    phase_list *top = &pause->gc.phases;
    *list_append(arena, top) =
        (struct phase){.name = "Time to safepoint", .ns = pause->ttsp_ns, .offset_ns = known(0)};
    int64_t rest_ns = pause->total_ns.value - pause->ttsp_ns.value;
    list_for_each (phase, phases) {
        if (phase->ns.value > rest_ns)
            continue;
        rest_ns -= phase->ns.value;
        keep_inside(phase, pause->ttsp_ns.value, pause->total_ns.value);
        *list_append(arena, top) = *phase;
    }
    *list_append(arena, top) = (struct phase){.name = PHASE_REMAINDER, .ns = known(rest_ns)};
}

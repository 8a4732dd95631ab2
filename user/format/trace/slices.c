// Writes trace events, and lays phases out so that they nest: Perfetto drops a slice that partly overlaps
// another on its track.
#include "format/trace/slices.h"

#include "format/schema.h"
#include "model/phases.h"

// The record whose phases are being written. Spans are nanoseconds from its start.
struct layout {
    const struct track *track;
    int64_t origin_us;
};

struct span {
    int64_t begin_ns, end_ns;
};

static int write_unlocked(const char *bytes, size_t size, void *out)
{
    return fwrite_unlocked(bytes, 1, size, out) == size ? 0 : -1;
}

static void write_event(const struct track *track, json_t *event, const char *name, json_t *args)
{
    json_object_set_new_nocheck(event, "name", json_of_text(name));
    json_object_set_new_nocheck(event, "pid", json_integer(track->pid));
    json_object_set_new_nocheck(event, "tid", json_integer(track->tid));
    if (args)
        json_object_set_new_nocheck(event, "args", args);
    fputs(track->stream->has_events ? ",\n" : "\n", track->stream->out);
    track->stream->has_events = true;
    json_dump_callback(event, write_unlocked, track->stream->out, JSON_STYLE);
    json_decref(event);
}

void track_write_metadata(const struct track *track, const char *name, json_t *args)
{
    write_event(track, json_pack("{ss}", "ph", "M"), name, args);
}

void track_write_counter(const struct track *track, const char *name, int64_t time_us, json_t *args)
{
    write_event(track, json_pack("{sssI}", "ph", "C", "ts", (json_int_t)time_us), name, args);
}

void track_write_instant(const struct track *track, const char *name, int64_t time_us, json_t *args)
{
    json_t *event = json_pack("{sssssI}", "ph", "i", "s", track->pid ? "t" : "g", "ts", (json_int_t)time_us);
    write_event(track, event, name, args);
}

static json_int_t width_us(struct span span)
{
    return span.end_ns / NS_PER_US - span.begin_ns / NS_PER_US;
}

static void write_slice(const struct layout *layout, const char *category, const char *name, struct span span,
                        json_t *args)
{
    json_int_t time_us = layout->origin_us + span.begin_ns / NS_PER_US;
    json_t *event = json_pack("{sssssIsI}", "ph", "X", "cat", category, "ts", time_us, "dur", width_us(span));
    write_event(layout->track, event, name, args);
}

// G1's table has rows that are moments, or the sum of other rows.
static bool takes_time(const struct phase *phase)
{
    return !phase_is_moment(phase) && !text_equals(phase->name, PHASE_WORKER_TOTAL);
}

static json_t *workers_of(const struct phase *phase)
{
    json_t *workers = json_array();
    list_for_each (worker, &phase->workers_ns)
        json_array_append_new(workers, worker->known ? json_integer(worker->value) : json_null());
    return workers;
}

static json_t *args_of_phase(const struct phase *phase, struct span span)
{
    json_t *args = json_pack("{sI}", "ns", (json_int_t)phase->ns.value);
    if (!phase->offset_ns.known || llabs(phase->offset_ns.value - span.begin_ns) >= NS_PER_US)
        json_object_set_new_nocheck(args, "start_is_estimated", json_true());
    if (phase->workers_ns.count)
        json_object_set_new_nocheck(args, "workers_ns", workers_of(phase));
    list_for_each (count, &phase->counts)
        json_object_set_new(args, count->name, json_integer(count->number.value));
    list_for_each (inner, &phase->phases)
        if (!takes_time(inner))
            json_object_set_new(args, inner->name, workers_of(inner));
    return args;
}

// Its own, or else that of its first part.
static optional measured_start(const struct phase *phase)
{
    return phase->offset_ns.known || !phase->phases.count ? phase->offset_ns
                                                          : measured_start(&phase->phases.items[0]);
}

static void write_gap(const struct layout *layout, const struct phase *remainder, struct span gap)
{
    if (remainder && width_us(gap))
        write_slice(layout, "phase", remainder->name, gap, NULL);
}

// A phase starts where it was measured to, or else after the one before, but always leaves room for those
// after it. `remainder`, the last of them or NULL, fills the gaps. Parents come before their parts, because
// that is how readers order slices that start together.
static void write_phases(const struct layout *layout, const phase_list *phases, struct span within,
                         const struct phase *remainder)
{
    int64_t needed_ns = 0, next_ns = within.begin_ns;
    list_for_each (phase, phases)
        if (phase != remainder && takes_time(phase))
            needed_ns = add_saturating(needed_ns, phase->ns.value);
    list_for_each (phase, phases) {
        if (phase == remainder || !takes_time(phase))
            continue;
        int64_t begin_ns = MAX(MIN(measured_start(phase).value, within.end_ns - needed_ns), next_ns);
        struct span span = {begin_ns, begin_ns + MIN(phase->ns.value, within.end_ns - begin_ns)};
        write_gap(layout, remainder, (struct span){next_ns, begin_ns});
        if (width_us(span)) {
            write_slice(layout, "phase", phase->name, span, args_of_phase(phase, span));
            write_phases(layout, &phase->phases, span, NULL);
        }
        needed_ns = MAX(needed_ns - phase->ns.value, 0);
        next_ns = span.end_ns;
    }
    write_gap(layout, remainder, (struct span){next_ns, within.end_ns});
}

json_t *trace_args_of(const struct record *record)
{
    struct record without_phases = *record;
    if (record->type == RECORD_PAUSE)
        without_phases.pause.gc.phases = (phase_list){0};
    else if (record->type == RECORD_CYCLE)
        without_phases.cycle.gc.phases = (phase_list){0};
    json_t *args = json_of_record(&without_phases);
    static const char *const implied[] = {"type", "host", "pid", "name"};
    for (size_t i = 0; i < COUNT_OF(implied); i++)
        json_object_del(args, implied[i]);
    return args;
}

void track_write_record(const struct track *track, const char *name, const struct record *record,
                        int64_t length_ns, const phase_list *phases)
{
    struct layout layout = {track, record->time_us};
    struct span whole = {0, length_ns};
    write_slice(&layout, record_schemas[record->type].type, name, whole, trace_args_of(record));
    if (!phases || !phases->count)
        return;
    const struct phase *last = &phases->items[phases->count - 1];
    bool has_remainder = record->type == RECORD_PAUSE && text_equals(last->name, PHASE_REMAINDER);
    write_phases(&layout, phases, whole, has_remainder ? last : NULL);
}

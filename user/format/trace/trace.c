// Chrome's trace format, for Perfetto: gives each process its tracks, and each record its place on one.
#include <inttypes.h>

#include "format/format.h"
#include "format/trace/slices.h"
#include "model/finding_log.h"
#include "model/labels.h"
#include "model/process_table.h"

// Readers know processes and threads by number alone, so these ranges keep every one apart.
#define PID_LIMIT (1 << 22)
#define FIRST_SPARE_PID 10000000
#define FIRST_TID 100000000
// Of one sort, in one process.
#define MAX_TRACKS 4096

enum sort {
    SORT_FINDINGS,
    SORT_PAUSES,
    SORT_CYCLES,
    SORT_ALLOC_STALLS,
    SORT_STALLS,
    SORT_LOCKS,
    SORT_NOTES,
    SORT_COUNT,
};

static const char *const sort_names[SORT_COUNT] = {"Findings",    "Pauses", "Cycles", "Allocation stalls",
                                                   "Still going", "Locks",  "Notes"};

// A track, and the stretch that holds all of its slices.
struct used_track {
    int64_t tid, begin_us, end_us;
};

struct traced_process {
    int64_t pid;
    LIST_OF(struct used_track) tracks[SORT_COUNT];
    struct arena arena;
};

struct trace {
    struct format format;
    struct event_stream stream;
    struct process_table processes;
    int64_t spare_pid, next_tid;
    uint8_t used_pids[PID_LIMIT / NBBY];
};

static void free_process(struct traced_process *process)
{
    if (process)
        arena_free(&process->arena);
    free(process);
}

static int64_t unused_pid(struct trace *trace, int64_t pid)
{
    if (pid <= 0 || pid >= PID_LIMIT || isset(trace->used_pids, pid))
        return trace->spare_pid++;
    setbit(trace->used_pids, pid);
    return pid;
}

static struct traced_process *process_of(struct trace *trace, const struct record *record)
{
    struct traced_process *process = process_table_find(&trace->processes, record->host, record->pid.value);
    if (process)
        return process;
    process = allocate_zeroed(sizeof(*process));
    process_table_add(&trace->processes, record->host, record->pid.value, process);
    process->pid = unused_pid(trace, record->pid.value);
    AUTO_ARENA struct arena arena = {0};
    const char *name = record->name ? record->name : "unknown";
    if (record->workload)
        name = arena_printf(&arena, "%s [%s]", record->workload, name);
    name = arena_printf(&arena, "%s (%" PRId64 " on %s)", name, record->pid.value, record->host);
    track_write_metadata(&(struct track){&trace->stream, process->pid, process->pid}, "process_name",
                         json_pack("{so}", "name", json_of_text(name)));
    return process;
}

static struct used_track *add_track(struct trace *trace, struct traced_process *process, enum sort sort)
{
    struct used_track *used = list_append(&process->arena, &process->tracks[sort]);
    *used = (struct used_track){trace->next_tid++, INT64_MAX, 0};
    struct track track = {&trace->stream, process->pid, used->tid};
    size_t number = process->tracks[sort].count;
    json_t *name =
        number > 1 ? json_sprintf("%s %zu", sort_names[sort], number) : json_string(sort_names[sort]);
    track_write_metadata(&track, "thread_name", json_pack("{so}", "name", name));
    track_write_metadata(&track, "thread_sort_index",
                         json_pack("{si}", "sort_index", (int)(sort * MAX_TRACKS + number)));
    return used;
}

static void write_instant(struct trace *trace, const struct record *record, enum sort sort, const char *name)
{
    struct traced_process *process = process_of(trace, record);
    if (!process->tracks[sort].count)
        add_track(trace, process, sort);
    struct track track = {&trace->stream, process->pid, process->tracks[sort].items[0].tid};
    track_write_instant(&track, name, record->time_us, trace_args_of(record));
}

// On the first track of its sort where it overlaps nothing.
static void write_slice(struct trace *trace, const struct record *record, enum sort sort, const char *name,
                        int64_t length_ns, const phase_list *phases)
{
    struct traced_process *process = process_of(trace, record);
    int64_t end_us = record->time_us + length_ns / NS_PER_US;
    struct used_track *vacant = NULL;
    list_for_each (used, &process->tracks[sort]) {
        if (record->time_us >= used->end_us || end_us <= used->begin_us) {
            vacant = used;
            break;
        }
    }
    if (!vacant && process->tracks[sort].count == MAX_TRACKS) {
        write_instant(trace, record, SORT_NOTES, name);
        return;
    }
    if (!vacant)
        vacant = add_track(trace, process, sort);
    vacant->begin_us = MIN(vacant->begin_us, record->time_us);
    vacant->end_us = MAX(vacant->end_us, end_us);
    track_write_record(&(struct track){&trace->stream, process->pid, vacant->tid}, name, record, length_ns,
                       phases);
}

static void write_heap(struct trace *trace, const struct record *record, int64_t offset_ns, optional bytes)
{
    if (!bytes.known)
        return;
    int64_t pid = process_of(trace, record)->pid;
    track_write_counter(&(struct track){&trace->stream, pid, pid}, "Heap",
                        record->time_us + offset_ns / NS_PER_US,
                        json_pack("{sI}", "bytes", (json_int_t)bytes.value));
}

static void write_collection(struct trace *trace, const struct record *record, enum sort sort,
                             const char *name, const struct collection *gc)
{
    int64_t length_ns = record_length_ns(record).value;
    write_slice(trace, record, sort, name, length_ns, &gc->phases);
    write_heap(trace, record, 0, gc->heap_before_bytes);
    write_heap(trace, record, length_ns, gc->heap_after_bytes);
}

// What belongs to no traced process goes across them all.
static void write_note(struct trace *trace, const struct record *record, const char *name)
{
    if (record->pid.known && record->type != RECORD_SKIP)
        write_instant(trace, record, SORT_NOTES, name);
    else
        track_write_instant(&(struct track){.stream = &trace->stream}, name, record->time_us,
                            json_of_record(record));
}

static const char *name_or(const char *name, const char *otherwise)
{
    return name && *name ? name : otherwise;
}

// From the summary, which has each once and at its whole length.
static void write_findings(struct trace *trace, const struct record *summary)
{
    list_for_each (finding, &summary->summary.findings) {
        struct record record = *summary;
        record.type = RECORD_FINDING;
        record.time_us = finding_began_us(finding, summary);
        record.finding = *finding;
        write_slice(trace, &record, SORT_FINDINGS, finding->finding, finding->elapsed_ns.value, NULL);
    }
}

static void write_event(struct trace *trace, const struct record *record)
{
    const struct thread *thread;
    switch (record->type) {
    case RECORD_PAUSE:
        if (record->pause.thread) {
            write_note(trace, record, "Pause of one thread");
            break;
        }
        write_collection(trace, record, SORT_PAUSES, name_or(pause_title(&record->pause), "Pause"),
                         &record->pause.gc);
        break;
    case RECORD_CYCLE:
        write_collection(trace, record, SORT_CYCLES, name_or(record->cycle.op, "Cycle"), &record->cycle.gc);
        break;
    case RECORD_ALLOC_STALL:
        thread = record->alloc_stall.thread;
        write_slice(trace, record, SORT_ALLOC_STALLS,
                    name_or(thread ? thread->name : NULL, "Allocation stall"),
                    record->alloc_stall.total_ns.value, NULL);
        break;
    case RECORD_STALL:
        write_slice(trace, record, SORT_STALLS, name_or(record->stall.what, "Stall"),
                    record->stall.elapsed_ns.value, NULL);
        break;
    case RECORD_LOCK:
        if (record_is_contention(record))
            write_instant(trace, record, SORT_LOCKS, name_or(record->lock.lock, "Lock"));
        break;
    case RECORD_ATTACH:
        write_note(trace, record, "Attached");
        break;
    case RECORD_SKIP:
        write_note(trace, record, "Skipped a process");
        break;
    case RECORD_LOST:
        write_note(trace, record, "Lost events");
        break;
    case RECORD_THROTTLE:
        write_note(trace, record, "Throttled");
        break;
    case RECORD_HANDSHAKE:
        write_note(trace, record, "Handshake");
        break;
    case RECORD_SUMMARY:
        write_findings(trace, record);
        // fall through
    case RECORD_DETACH:
        free_process(process_table_take(&trace->processes, record->host, record->pid.value));
        break;
    default:
        break;
    }
}

static void begin(struct trace *trace, FILE *out)
{
    if (!trace->stream.out)
        fputs("{\"traceEvents\":[", out);
    trace->stream.out = out;
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    begin((struct trace *)format, out);
    write_event((struct trace *)format, record);
}

static void finish(struct format *format, FILE *out)
{
    struct trace *trace = (struct trace *)format;
    begin(trace, out);
    fputs("\n],\"displayTimeUnit\":\"ms\"}\n", out);
    for (struct traced_process *process; (process = process_table_take_oldest(&trace->processes));)
        free_process(process);
    free(trace);
}

struct format *trace_format_new(void)
{
    struct trace *trace = allocate_zeroed(sizeof(*trace));
    trace->format = (struct format){write_record, finish};
    trace->spare_pid = FIRST_SPARE_PID;
    trace->next_tid = FIRST_TID;
    return &trace->format;
}

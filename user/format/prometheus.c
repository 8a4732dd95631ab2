// Prometheus's text format. The names are a contract: add to them, and never rename one.
//
// A host can have a hundred thousand lines, so they are put together without printf.
#include "format/prometheus.h"

#include <inttypes.h>

#define PREFIX "gcpausesnoop_"
// Room for every label escaped, and the rest.
#define LINE_BYTES (2 * sizeof(struct target_metrics) + 256)

enum family_form {
    HISTOGRAM,
    HISTOGRAM_BY_KIND,
    HISTOGRAM_BY_LOGGING,
    SECONDS_BY_NAME,
    COUNT_BY_NAME,
    COUNT_BY_FINDING,
    SECONDS_BY_STALL,
    SECONDS,
    BYTES,
};

struct family {
    const char *name;
    const char *type;
    enum family_form form;
    size_t offset;
    const char *label;
    const char *help;
};

#define OF(member) offsetof(struct service_metrics, member)

static const struct family families[] = {
    {"finding_active", "gauge", COUNT_BY_FINDING, OF(active_findings), "finding",
     "1 while a finding of this kind is open."},
    {"findings_total", "counter", COUNT_BY_FINDING, OF(findings), "finding", "Findings that have opened."},
    {"heap_after_gc_bytes", "gauge", BYTES, OF(heap_after_gc_bytes), NULL,
     "What the latest collection left in the heap."},
    {"heap_limit_bytes", "gauge", BYTES, OF(heap_limit_bytes), NULL, "The most that the heap may hold."},
    {"stall_in_progress_seconds", "gauge", SECONDS_BY_STALL, OF(stalls_in_progress_ns), "what",
     "The age of the oldest stall that is still going, or 0."},
    {"cpu_throttled_seconds_total", "counter", SECONDS, OF(throttled_ns), NULL,
     "Time for which the cgroup's CPU quota held threads back."},
    {"pause_seconds", "histogram", HISTOGRAM_BY_KIND, OF(pauses), "kind",
     "Stops of all application threads."},
    {"time_to_safepoint_seconds", "histogram", HISTOGRAM, OF(times_to_safepoint), NULL,
     "From the request for a pause until the last thread stopped."},
    {"pause_verdict_seconds_total", "counter", SECONDS_BY_NAME, OF(verdicts), "verdict",
     "Stopped time, by what it went to."},
    {"pause_in_progress_seconds", "gauge", SECONDS, OF(pause_in_progress_ns), NULL,
     "The age of the pause that is still going, or 0."},
    {"cycle_in_progress_seconds", "gauge", SECONDS, OF(cycle_in_progress_ns), NULL,
     "The age of the concurrent collection that is still going, or 0."},
    {"cycle_seconds", "histogram", HISTOGRAM, OF(cycles), NULL, "Concurrent collections."},
    {"cycle_max_pause_seconds", "histogram", HISTOGRAM, OF(cycle_max_pauses), NULL,
     "The longest pause of each concurrent collection."},
    {"alloc_stall_seconds", "histogram", HISTOGRAM, OF(alloc_stalls), NULL,
     "Waits of one thread for memory."},
    {"gc_phase_seconds_total", "counter", SECONDS_BY_NAME, OF(phases), "phase",
     "Time in each top-level phase of pauses and concurrent collections."},
    {"gc_phases_total", "counter", COUNT_BY_NAME, OF(phases), "phase", "Runs of each top-level phase."},
    {"gc_failures_total", "counter", COUNT_BY_NAME, OF(failures), "flag", "Pauses that had each failure."},
    {"gc_cpu_seconds_total", "counter", SECONDS, OF(gc_cpu_ns), NULL,
     "CPU time that the collector has used."},
    {"gc_assist_seconds_total", "counter", SECONDS, OF(assist_ns), NULL,
     "Time that the application's threads spent assisting the collector."},
    {"allocated_bytes_total", "counter", BYTES, OF(allocated_bytes), NULL,
     "Allocated, as of the latest collection."},
    {"promoted_bytes_total", "counter", BYTES, OF(promoted_bytes), NULL, "Promoted to the old generation."},
    {"lock_wait_seconds", "histogram", HISTOGRAM_BY_LOGGING, OF(lock_waits), "logging",
     "Sleeps of one thread for a contended lock."},
    {"pool_wait_seconds", "histogram", HISTOGRAM, OF(pool_waits), NULL,
     "Waits of one thread for a pool, or for room in a queue."},
    {"lost_events_total", "counter", COUNT_BY_NAME, OF(lost), "what", "Events that were dropped."},
};

struct line {
    char text[LINE_BYTES];
    char *end;
};

static void put(struct line *line, const char *text)
{
    line->end = stpcpy(line->end, text);
}

static void put_label(struct line *line, const char *name, const char *value)
{
    put(line, line->end[-1] == '{' ? "" : ",");
    put(line, name);
    put(line, "=\"");
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            *line->end++ = '\\';
        *line->end++ = *value;
    }
    put(line, "\"");
}

// Exactly, with no rounding through a double.
static void put_number(struct line *line, int64_t number, bool as_seconds)
{
    char digits[24], *first = digits + sizeof(digits);
    int decimals = as_seconds ? 9 : 0;
    for (; decimals && number % 10 == 0; decimals--)
        number /= 10;
    for (int place = 0; number || place <= decimals; place++, number /= 10) {
        if (place && place == decimals)
            *--first = '.';
        *--first = (char)('0' + number % 10);
    }
    line->end = mempcpy(line->end, first, digits + sizeof(digits) - first);
}

static void begin_line(struct line *line, const char *name, const char *suffix,
                       const struct service_labels *labels)
{
    line->end = line->text;
    put(line, PREFIX);
    put(line, name);
    put(line, suffix);
    put(line, "{");
    if (!labels)
        return;
    put_label(line, "process_name", labels->process_name);
    put_label(line, "container_id", labels->container_id);
    put_label(line, "runtime", labels->runtime);
    put_label(line, "workload", labels->workload);
}

static void end_line(FILE *out, struct line *line, int64_t value, bool as_seconds)
{
    put(line, "} ");
    put_number(line, value, as_seconds);
    put(line, "\n");
    fwrite_unlocked(line->text, 1, line->end - line->text, out);
}

static void write_sample(FILE *out, const struct family *family, const char *suffix,
                         const struct service_labels *labels, const char *label_value, int64_t value,
                         bool as_seconds)
{
    struct line line;
    begin_line(&line, family->name, suffix, labels);
    if (label_value)
        put_label(&line, family->label, label_value);
    end_line(out, &line, value, as_seconds);
}

static void write_histogram(FILE *out, const struct family *family, const struct service_labels *labels,
                            const char *label_value, const struct metric_histogram *histogram)
{
    if (!histogram->present)
        return;
    struct line line;
    begin_line(&line, family->name, "_bucket", labels);
    if (label_value)
        put_label(&line, family->label, label_value);
    put(&line, ",le=\"");
    char *common_end = line.end;
    int64_t count = 0;
    for (int bucket = 0; bucket <= METRICS_BOUNDS; bucket++) {
        line.end = common_end;
        if (bucket < METRICS_BOUNDS)
            put_number(&line, metrics_bounds_ns[bucket], true);
        put(&line, bucket < METRICS_BOUNDS ? "\"" : "+Inf\"");
        end_line(out, &line, count += histogram->counts[bucket], false);
    }
    write_sample(out, family, "_sum", labels, label_value, histogram->sum_ns, true);
    write_sample(out, family, "_count", labels, label_value, count, false);
}

static void write_named(FILE *out, const struct family *family, const struct service_labels *labels,
                        const struct named_counters *counters)
{
    bool as_seconds = family->form == SECONDS_BY_NAME;
    for (const struct named_counter *item = counters->items; item < counters->items + counters->used; item++)
        write_sample(out, family, "", labels, item->name, as_seconds ? item->ns : item->count, as_seconds);
}

static void write_service(FILE *out, const struct family *family, const struct service_metrics *service)
{
    const void *figures = (const char *)service + family->offset;
    const struct metric_histogram *histograms = figures;
    const optional *number = figures;
    switch (family->form) {
    case HISTOGRAM:
        write_histogram(out, family, &service->labels, NULL, histograms);
        break;
    case HISTOGRAM_BY_KIND:
        for (int kind = 0; kind < METRICS_KINDS; kind++)
            write_histogram(out, family, &service->labels, metrics_kinds[kind], &histograms[kind]);
        break;
    case HISTOGRAM_BY_LOGGING:
        write_histogram(out, family, &service->labels, "false", &histograms[false]);
        write_histogram(out, family, &service->labels, "true", &histograms[true]);
        break;
    case SECONDS_BY_NAME:
    case COUNT_BY_NAME:
        write_named(out, family, &service->labels, figures);
        break;
    case COUNT_BY_FINDING:
        for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
            if (number[kind].known)
                write_sample(out, family, "", &service->labels, finding_name(kind), number[kind].value,
                             false);
        break;
    case SECONDS_BY_STALL:
        for (int sort = 0; sort < METRICS_STALLS; sort++)
            if (number[sort].known)
                write_sample(out, family, "", &service->labels, metrics_stalls[sort], number[sort].value,
                             true);
        break;
    case SECONDS:
    case BYTES:
        if (number->known)
            write_sample(out, family, "", &service->labels, NULL, number->value, family->form == SECONDS);
    }
}

static void write_heading(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

static void write_target(FILE *out, const struct target_metrics *target)
{
    struct line line;
    begin_line(&line, "target_info", "", &target->labels);
    put(&line, ",pid=\"");
    put_number(&line, target->pid, false);
    put(&line, "\"");
    put_label(&line, "runtime_version", target->runtime_version);
    put_label(&line, "collector", target->collector);
    put_label(&line, "state", target->is_traced ? "traced" : "skipped");
    end_line(out, &line, 1, false);
}

void prometheus_write(FILE *out, const struct metrics_snapshot *snapshot)
{
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        write_heading(out, family->name, family->type, family->help);
        list_for_each (service, &snapshot->services)
            write_service(out, family, service);
        if (family->offset == OF(lost))
            write_named(out, family, NULL, &snapshot->lost);
    }
    write_heading(out, "target_info", "gauge", "Each process that has a runtime, and whether it is traced.");
    list_for_each (target, &snapshot->targets)
        write_target(out, target);
    write_heading(out, "series_overflow_total", "counter",
                  "Times that the limit on series merged figures into (others), or ended a series early.");
    fprintf(out, PREFIX "series_overflow_total %" PRId64 "\n", snapshot->overflow);
}

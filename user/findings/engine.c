// Gives each process its health, and chooses between the findings that a recording has and those worked out
// from it.
#include "findings/engine.h"

#include <utlist.h>

#include "findings/health.h"
#include "model/finding_log.h"
#include "model/process_table.h"

// A host's settings are kept as if for a process with this pid.
#define NO_PID (-1)

// Whose findings a process gets. Whichever comes first has the word, so that none is said twice.
enum source {
    EITHER,
    WORKED_OUT,
    RECORDED
};

struct trace {
    struct health_settings settings;
    bool no_locks;
    bool has_other_slow; // than its recorded findings
    bool is_thinned;
};

struct watched {
    struct engine *engine;
    struct record about; // only whom it is about, and when it was attached
    struct health *health;
    enum source source;
    bool is_closed;
    int64_t latest_us;
    struct finding_log log; // only for a recording
    struct watched *prev, *next;
};

struct engine {
    optional slow_ns;
    bool is_live;
    struct record_sink next;
    struct process_table traces, table;
    struct watched *processes;
};

struct engine *engine_new(optional slow_ns, bool is_live, struct record_sink next)
{
    struct engine *engine = allocate_zeroed(sizeof(*engine));
    *engine = (struct engine){.slow_ns = slow_ns, .is_live = is_live, .next = next};
    return engine;
}

static struct trace *trace_of(struct engine *engine, const char *host)
{
    struct trace *trace = process_table_find(&engine->traces, host, NO_PID);
    if (trace)
        return trace;
    trace = allocate_zeroed(sizeof(*trace));
    trace->settings.slow_ns = engine->slow_ns.known ? engine->slow_ns.value : DEFAULT_SLOW_NS;
    process_table_add(&engine->traces, host, NO_PID, trace);
    return trace;
}

static void pass_start(struct engine *engine, const struct record *record)
{
    struct record copy = *record;
    optional recorded = record->start.slow_ns;
    struct trace *trace = trace_of(engine, record->host);
    int64_t recorded_ns = recorded.known ? recorded.value : DEFAULT_SLOW_NS;
    trace->is_thinned = record->start.thinned.value;
    trace->settings = (struct health_settings){
        .slow_ns = engine->slow_ns.known && !trace->is_thinned ? engine->slow_ns.value : recorded_ns,
        .is_old_recording = !engine->is_live && !recorded.known && !trace->is_thinned};
    trace->has_other_slow = trace->settings.slow_ns != recorded_ns;
    if (engine->is_live || trace->has_other_slow)
        copy.start.slow_ns = known(trace->settings.slow_ns);
    trace->no_locks = record->start.no_locks.value;
    record_send(&engine->next, &copy);
}

static void send_finding(struct watched *process, const struct record *record)
{
    if (!process->engine->is_live)
        finding_log_add(&process->log, record->time_us, &record->finding);
    record_send(&process->engine->next, record);
}

static void on_worked_out(void *context, const struct record *record)
{
    struct watched *process = context;
    if (process->source == RECORDED)
        return;
    process->source = WORKED_OUT;
    send_finding(process, record);
}

static void send_update(struct watched *process, int64_t began_us, const struct finding *finding)
{
    struct record record = process->about;
    record.time_us = began_us;
    record.finding = *finding;
    record.finding.is_update = true;
    record_send(&process->engine->next, &record);
}

// `detach` may be NULL.
static void close_process(struct watched *process, const struct record *detach)
{
    if (process->is_closed)
        return;
    process->is_closed = true;
    health_close(process->health, detach);
}

// A recording that stops short leaves its findings going on to its end.
static void extend_recorded(struct watched *process)
{
    list_for_each (item, &process->log) {
        if (finding_has_ended(&item->finding))
            continue;
        struct finding finding = item->finding;
        int64_t elapsed_us = MIN(MAX(process->latest_us - item->began_us, 0), INT64_MAX / NS_PER_US);
        finding.elapsed_ns = optional_larger(finding.elapsed_ns, known(elapsed_us * NS_PER_US));
        send_update(process, item->began_us, &finding);
    }
}

static void forget(struct engine *engine, struct watched *process, const struct record *detach)
{
    if (process->source == RECORDED && !process->is_closed)
        extend_recorded(process);
    close_process(process, detach);
    process_table_take(&engine->table, process->about.host, process->about.pid.value);
    DL_DELETE(engine->processes, process); // NOLINT(clang-analyzer-core.NullDereference): misreads utlist
    health_free(process->health);
    finding_log_clear(&process->log);
    record_free(&process->about);
    free(process);
}

static struct watched *watch(struct engine *engine, const struct record *first)
{
    const struct trace *trace = trace_of(engine, first->host);
    struct watched *process = allocate_zeroed(sizeof(*process));
    process->engine = engine;
    process->about = record_of_type(RECORD_FINDING);
    process->about.host = arena_text(&process->about.arena, first->host);
    process->about.name = arena_text(&process->about.arena, first->name);
    process->about.workload = arena_text(&process->about.arena, first->workload);
    process->about.pid = first->pid;
    process->about.time_us = first->time_us;
    process->health = health_new(first, trace->settings, (struct record_sink){on_worked_out, process});
    // These lack some of the records that their findings came from.
    bool is_partial = trace->is_thinned || (first->type == RECORD_ATTACH && first->attach.repeated.value &&
                                            !trace->settings.is_old_recording);
    process->source = trace->has_other_slow ? WORKED_OUT : is_partial ? RECORDED : EITHER;
    process_table_add(&engine->table, first->host, first->pid.value, process);
    DL_APPEND(engine->processes, process);
    return process;
}

static void take_recorded(struct watched *process, const struct record *record)
{
    if (process->source == WORKED_OUT)
        return;
    process->source = RECORDED;
    struct record copy = *record;
    copy.finding.is_update =
        record->finding.repeated.value && finding_log_has(&process->log, record->finding.finding_id);
    send_finding(process, &copy);
}

// A recorded summary or interval has the findings that go with the other records.
static void pass_totals(struct watched *process, const struct record *record)
{
    AUTO_ARENA struct arena arena = {0};
    struct record copy = *record;
    if (process->source == EITHER && record->summary.findings.count)
        process->source = RECORDED;
    if (record->type == RECORD_SUMMARY)
        close_process(process, record->summary.detach);
    else
        health_update(process->health, record->time_us + record->summary.traced_ns.value / NS_PER_US);
    if (process->source != RECORDED)
        copy.summary.findings =
            finding_log_list(&process->log, record->type == RECORD_SUMMARY ? 0 : record->time_us, &arena);
    else if (record->type == RECORD_SUMMARY) // a window needs them
        list_for_each (finding, &record->summary.findings)
            send_update(process, finding_began_us(finding, record), finding);
    record_send(&process->engine->next, &copy);
}

static void pass_attach(struct engine *engine, const struct record *record)
{
    const struct trace *trace = trace_of(engine, record->host);
    struct record copy = *record;
    copy.attach.no_locks = trace->no_locks;
    copy.attach.has_findings = !trace->settings.is_old_recording && !trace->has_other_slow;
    record_send(&engine->next, &copy);
}

static void add_to_process(struct engine *engine, const struct record *record)
{
    struct watched *process = process_table_find(&engine->table, record->host, record->pid.value);
    if (process && record->type == RECORD_ATTACH && record->time_us != process->about.time_us) {
        forget(engine, process, NULL);
        process = NULL;
    }
    process = process ? process : watch(engine, record);
    process->latest_us = MAX(process->latest_us, record->time_us);
    struct record copy = *record;
    switch (record->type) {
    case RECORD_ATTACH:
        pass_attach(engine, record);
        return;
    case RECORD_FINDING:
        take_recorded(process, record);
        return;
    case RECORD_SUMMARY:
    case RECORD_INTERVAL:
        pass_totals(process, record);
        return;
    case RECORD_DETACH:
        forget(engine, process, record);
        break;
    default:
        copy.repeats_evidence = !process->is_closed && health_add(process->health, record) &&
                                (process->source != RECORDED || process->log.count);
    }
    record_send(&engine->next, &copy);
}

void engine_add(struct engine *engine, const struct record *record)
{
    if (record->type == RECORD_START)
        pass_start(engine, record);
    else if (record->pid.known && record->type != RECORD_SKIP && record->type < RECORD_SERVICE)
        add_to_process(engine, record);
    else
        record_send(&engine->next, record);
}

void engine_advance(struct engine *engine, int64_t now_us)
{
    for (struct watched *process = engine->processes; process; process = process->next)
        health_advance(process->health, now_us);
}

bool engine_has_open(const struct engine *engine, unsigned kinds)
{
    for (const struct watched *process = engine->processes; process; process = process->next)
        if (health_has_open(process->health, kinds))
            return true;
    return false;
}

void engine_update(struct engine *engine, const char *host, int64_t pid, int64_t now_us)
{
    const struct watched *process = process_table_find(&engine->table, host, pid);
    if (process)
        health_update(process->health, now_us);
}

void engine_finish(struct engine *engine)
{
    while (engine->processes)
        forget(engine, engine->processes, NULL);
    for (struct trace *trace; (trace = process_table_take_oldest(&engine->traces));)
        free(trace);
    free(engine);
}

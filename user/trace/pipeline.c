// Takes a live trace's records from any thread, through the ledger, to wherever they go.
#include "trace/pipeline.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "model/ledger.h"
#include "trace/outlet.h"
#include "trace/recorder.h"
#include "util/log.h"

struct pipeline {
    pthread_mutex_t mutex;
    struct ledger *ledger; // NULL once finished
    struct thinning thinning;
    struct outlet *outlet;
    struct recorder *recorder; // or NULL
    struct exporter *exporter; // or NULL
};

static void count_lost(const struct pipeline *pipeline, const char *what, int64_t count)
{
    struct record record = record_of_type(RECORD_LOST);
    record.lost = (struct lost){known(count), what};
    if (pipeline->exporter)
        exporter_add(pipeline->exporter, &record);
}

static void write_out(void *context, const struct record *record)
{
    const struct pipeline *pipeline = context;
    if (pipeline->exporter)
        exporter_add(pipeline->exporter, record);
    if (pipeline->recorder && !recorder_write(pipeline->recorder, record))
        count_lost(pipeline, LOST_RECORDING, 1);
    if (thinning_keeps(&pipeline->thinning, record) && !outlet_write(pipeline->outlet, record))
        count_lost(pipeline, outlet_standard_output()->lost_name, 1);
}

struct pipeline *pipeline_new(const struct trace_settings *settings, struct format *format)
{
    static struct pipeline pipeline = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    pipeline.thinning = settings->thinning;
    if (settings->listen.ss_family)
        pipeline.exporter = exporter_new(settings->lock_source != LOCKS_OFF);
    if (!(pipeline.outlet = outlet_new(outlet_standard_output(), format)) ||
        (settings->output && !(pipeline.recorder = recorder_new(settings->output, settings->appends))))
        return NULL;
    count_lost(&pipeline, outlet_standard_output()->lost_name, 0);
    if (pipeline.recorder)
        count_lost(&pipeline, LOST_RECORDING, 0);
    pipeline.ledger = ledger_new((struct record_sink){write_out, &pipeline}, settings->interval_ns);
    return &pipeline;
}

struct exporter *pipeline_exporter(const struct pipeline *pipeline)
{
    return pipeline->exporter;
}

static void accept_record(void *context, const struct record *record)
{
    struct pipeline *pipeline = context;
    pthread_mutex_lock(&pipeline->mutex);
    if (pipeline->ledger)
        ledger_add(pipeline->ledger, record);
    pthread_mutex_unlock(&pipeline->mutex);
}

struct record_sink pipeline_sink(struct pipeline *pipeline)
{
    return (struct record_sink){accept_record, pipeline};
}

void pipeline_close_interval(struct pipeline *pipeline, const char *host, int64_t pid, int64_t traced_ns,
                             int64_t now_us)
{
    pthread_mutex_lock(&pipeline->mutex);
    if (pipeline->ledger)
        ledger_close_interval(pipeline->ledger, host, pid, traced_ns, now_us);
    pthread_mutex_unlock(&pipeline->mutex);
}

void pipeline_note_cpu(struct pipeline *pipeline, const char *host, int64_t pid, int64_t process_ns,
                       int64_t gc_ns)
{
    pthread_mutex_lock(&pipeline->mutex);
    if (pipeline->ledger)
        ledger_note_cpu(pipeline->ledger, host, pid, process_ns, gc_ns);
    pthread_mutex_unlock(&pipeline->mutex);
}

void pipeline_reopen_recording(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    if (pipeline->ledger && pipeline->recorder)
        recorder_reopen(pipeline->recorder);
    pthread_mutex_unlock(&pipeline->mutex);
}

bool pipeline_is_broken(const struct pipeline *pipeline)
{
    // A pipe says that its reader has gone even when there is nothing to write.
    struct pollfd state = {.fd = STDOUT_FILENO};
    return outlet_error(pipeline->outlet) || (poll(&state, 1, 0) > 0 && (state.revents & POLLERR));
}

bool pipeline_finish(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    ledger_finish(pipeline->ledger);
    pipeline->ledger = NULL;
    pthread_mutex_unlock(&pipeline->mutex);
    bool recorded = !pipeline->recorder || recorder_finish(pipeline->recorder);
    int error = outlet_finish(pipeline->outlet, INT64_MAX); // its reader may be a pager
    return (!error || error == EPIPE || log_error("cannot write the output: %s", strerror(error))) &&
           recorded;
}

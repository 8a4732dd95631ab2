// Takes a live trace's records from any thread, through findings and totals, to wherever they go.
#include "output/pipeline.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "findings/engine.h"
#include "model/summarizer.h"
#include "output/async_writer.h"
#include "output/recorder.h"
#include "util/log.h"

// How long after its end a record usually takes to get here, at most.
#define RECORD_DELAY_US 200000

struct pipeline {
    pthread_mutex_t mutex;
    struct engine *engine;
    struct summarizer *summarizer; // NULL once finished
    bool has_found;
    struct thinning thinning;
    struct async_writer *writer;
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
    struct pipeline *pipeline = context;
    pipeline->has_found |= record->type == RECORD_FINDING;
    if (pipeline->exporter)
        exporter_add(pipeline->exporter, record);
    if (pipeline->recorder && !recorder_write(pipeline->recorder, record))
        count_lost(pipeline, LOST_RECORDING, 1);
    struct record marked = thinning_marked(&pipeline->thinning, record);
    if (thinning_keeps(&pipeline->thinning, record) && !async_writer_write(pipeline->writer, &marked))
        count_lost(pipeline, async_writer_standard_output()->lost_name, 1);
}

static void summarize(void *summarizer, const struct record *record)
{
    summarizer_add(summarizer, record);
}

struct pipeline *pipeline_new(const struct pipeline_settings *settings, struct format *format)
{
    static struct pipeline pipeline = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    pipeline.thinning = settings->thinning;
    if (settings->keeps_metrics)
        pipeline.exporter = exporter_new(settings->counts_locks);
    if (!(pipeline.writer = async_writer_new(async_writer_standard_output(), format)) ||
        (settings->recording && !(pipeline.recorder = recorder_new(settings->recording, settings->appends))))
        return NULL;
    count_lost(&pipeline, async_writer_standard_output()->lost_name, 0);
    if (pipeline.recorder)
        count_lost(&pipeline, LOST_RECORDING, 0);
    pipeline.summarizer =
        summarizer_new((struct record_sink){write_out, &pipeline}, settings->keeps_intervals);
    pipeline.engine =
        engine_new(settings->slow_ns, true, (struct record_sink){summarize, pipeline.summarizer});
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
    if (pipeline->summarizer)
        engine_add(pipeline->engine, record);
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
    if (pipeline->summarizer) {
        engine_update(pipeline->engine, host, pid, now_us);
        summarizer_close_interval(pipeline->summarizer, host, pid, traced_ns, now_us);
    }
    pthread_mutex_unlock(&pipeline->mutex);
}

void pipeline_advance(struct pipeline *pipeline, int64_t now_us)
{
    pthread_mutex_lock(&pipeline->mutex);
    if (pipeline->summarizer)
        engine_advance(pipeline->engine, now_us - RECORD_DELAY_US);
    pthread_mutex_unlock(&pipeline->mutex);
}

bool pipeline_has_open_finding(struct pipeline *pipeline, unsigned kinds)
{
    pthread_mutex_lock(&pipeline->mutex);
    bool has_one = pipeline->summarizer && engine_has_open(pipeline->engine, kinds);
    pthread_mutex_unlock(&pipeline->mutex);
    return has_one;
}

bool pipeline_has_found(const struct pipeline *pipeline)
{
    return pipeline->has_found;
}

void pipeline_note_cpu(struct pipeline *pipeline, const char *host, int64_t pid, int64_t process_ns,
                       int64_t gc_ns)
{
    pthread_mutex_lock(&pipeline->mutex);
    if (pipeline->summarizer)
        summarizer_note_cpu(pipeline->summarizer, host, pid, process_ns, gc_ns);
    pthread_mutex_unlock(&pipeline->mutex);
}

void pipeline_reopen_recording(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    if (pipeline->summarizer && pipeline->recorder)
        recorder_reopen(pipeline->recorder);
    pthread_mutex_unlock(&pipeline->mutex);
}

bool pipeline_is_broken(const struct pipeline *pipeline)
{
    // A pipe says that its reader has gone even when there is nothing to write.
    struct pollfd state = {.fd = STDOUT_FILENO};
    return async_writer_error(pipeline->writer) || (poll(&state, 1, 0) > 0 && (state.revents & POLLERR));
}

bool pipeline_finish(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    engine_finish(pipeline->engine);
    summarizer_finish(pipeline->summarizer);
    pipeline->summarizer = NULL;
    pthread_mutex_unlock(&pipeline->mutex);
    bool recorded = !pipeline->recorder || recorder_finish(pipeline->recorder);
    int error = async_writer_finish(pipeline->writer, INT64_MAX); // its reader may be a pager
    return (!error || error == EPIPE || log_error("cannot write the output: %s", strerror(error))) &&
           recorded;
}

// Takes a live trace's records from any thread, through the summarizer, to wherever they go.
#include "output/pipeline.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "model/summarizer.h"
#include "output/async_writer.h"
#include "output/recorder.h"
#include "util/log.h"

struct pipeline {
    pthread_mutex_t mutex;
    struct summarizer *summarizer; // NULL once finished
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
    const struct pipeline *pipeline = context;
    if (pipeline->exporter)
        exporter_add(pipeline->exporter, record);
    if (pipeline->recorder && !recorder_write(pipeline->recorder, record))
        count_lost(pipeline, LOST_RECORDING, 1);
    if (thinning_keeps(&pipeline->thinning, record) && !async_writer_write(pipeline->writer, record))
        count_lost(pipeline, async_writer_standard_output()->lost_name, 1);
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
        summarizer_add(pipeline->summarizer, record);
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
    if (pipeline->summarizer)
        summarizer_close_interval(pipeline->summarizer, host, pid, traced_ns, now_us);
    pthread_mutex_unlock(&pipeline->mutex);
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
    summarizer_finish(pipeline->summarizer);
    pipeline->summarizer = NULL;
    pthread_mutex_unlock(&pipeline->mutex);
    bool recorded = !pipeline->recorder || recorder_finish(pipeline->recorder);
    int error = async_writer_finish(pipeline->writer, INT64_MAX); // its reader may be a pager
    return (!error || error == EPIPE || log_error("cannot write the output: %s", strerror(error))) &&
           recorded;
}

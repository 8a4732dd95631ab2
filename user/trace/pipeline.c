// Takes a live trace's records from any thread, through the ledger, to the output.
#include "trace/pipeline.h"

#include <pthread.h>

#include "model/ledger.h"

struct pipeline {
    pthread_mutex_t mutex;
    struct ledger *ledger; // NULL once finished
    struct thinning thinning;
    struct outlet *outlet;
};

static void write_out(void *context, const struct record *record)
{
    const struct pipeline *pipeline = context;
    if (thinning_keeps(&pipeline->thinning, record))
        outlet_write(pipeline->outlet, record);
}

struct pipeline *pipeline_new(struct outlet *outlet, struct thinning thinning, bool keeps_intervals)
{
    struct pipeline *pipeline = allocate_zeroed(sizeof(*pipeline));
    *pipeline = (struct pipeline){.mutex = PTHREAD_MUTEX_INITIALIZER, .thinning = thinning, .outlet = outlet};
    pipeline->ledger = ledger_new((struct record_sink){write_out, pipeline}, keeps_intervals);
    return pipeline;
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

bool pipeline_is_broken(const struct pipeline *pipeline)
{
    return outlet_is_broken(pipeline->outlet);
}

bool pipeline_finish(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    ledger_finish(pipeline->ledger);
    pipeline->ledger = NULL;
    pthread_mutex_unlock(&pipeline->mutex);
    return outlet_finish(pipeline->outlet);
}

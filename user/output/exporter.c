// Serves /metrics and /healthz.
#include "output/exporter.h"

#include <event2/http.h>
#include <pthread.h>
#include <stdatomic.h>
#include <utlist.h>

#include "format/prometheus.h"
#include "output/http.h"
#include "util/clock.h"

#define LONGEST_HEALTHY_SILENCE_NS (10 * NS_PER_S)

struct exporter {
    pthread_mutex_t mutex;
    struct metrics *metrics;
    _Atomic int64_t heartbeat_ns;
    struct live_source *sources;
};

struct exporter *exporter_new(bool counts_locks)
{
    struct exporter *exporter = allocate_zeroed(sizeof(*exporter));
    pthread_mutex_init(&exporter->mutex, NULL);
    exporter->metrics = metrics_new(counts_locks);
    return exporter;
}

static void read_source(struct exporter *exporter, const struct live_source *source)
{
    metrics_note_live_status(exporter->metrics, source->pid, source->read(source));
}

static int answer_metrics(void *context, FILE *body)
{
    struct exporter *exporter = context;
    AUTO_ARENA struct arena arena = {0};
    pthread_mutex_lock(&exporter->mutex);
    for (const struct live_source *source = exporter->sources; source; source = source->next)
        read_source(exporter, source);
    int64_t now_ns = clock_now_ns();
    struct metrics_snapshot snapshot =
        metrics_take_snapshot(exporter->metrics, now_ns, clock_wall_us(now_ns), &arena);
    pthread_mutex_unlock(&exporter->mutex);
    prometheus_write(body, &snapshot);
    return HTTP_OK;
}

static int answer_health(void *context, FILE *body)
{
    const struct exporter *exporter = context;
    bool healthy = clock_now_ns() - exporter->heartbeat_ns < LONGEST_HEALTHY_SILENCE_NS;
    fputs(healthy ? "ok\n" : "the tracer has stopped reading events\n", body);
    return healthy ? HTTP_OK : HTTP_SERVUNAVAIL;
}

bool exporter_listen(struct exporter *exporter, const struct sockaddr_storage *address)
{
    static const struct http_route routes[] = {
        {"/metrics", PROMETHEUS_CONTENT_TYPE, answer_metrics}, {"/healthz", NULL, answer_health}, {0}};
    exporter_note_heartbeat(exporter);
    return http_serve(address, routes, exporter);
}

void exporter_add(struct exporter *exporter, const struct record *record)
{
    pthread_mutex_lock(&exporter->mutex);
    metrics_add(exporter->metrics, record);
    pthread_mutex_unlock(&exporter->mutex);
}

void exporter_watch(struct exporter *exporter, struct live_source *source)
{
    pthread_mutex_lock(&exporter->mutex);
    DL_APPEND(exporter->sources, source);
    pthread_mutex_unlock(&exporter->mutex);
}

void exporter_forget(struct exporter *exporter, struct live_source *source)
{
    pthread_mutex_lock(&exporter->mutex);
    if (source->prev) {
        read_source(exporter, source);
        DL_DELETE(exporter->sources, source);
    }
    metrics_forget(exporter->metrics, source->pid, clock_now_ns());
    pthread_mutex_unlock(&exporter->mutex);
}

void exporter_note_heartbeat(struct exporter *exporter)
{
    exporter->heartbeat_ns = clock_now_ns();
}

// Serves /metrics and /healthz.
#include "trace/exporter.h"

#include <event2/http.h>
#include <pthread.h>
#include <stdatomic.h>

#include "format/prometheus.h"
#include "trace/http.h"
#include "trace/slot.h"
#include "util/clock.h"

#define LONGEST_HEALTHY_SILENCE_NS (10 * NS_PER_S)

struct exporter {
    pthread_mutex_t mutex;
    struct metrics *metrics;
    _Atomic int64_t heartbeat_ns;
    struct watched {
        int64_t pid;
        const struct slot *slot;
        struct glimpse glimpse;
    } watched[MAX_TARGETS];
};

struct exporter *exporter_new(bool counts_locks)
{
    struct exporter *exporter = allocate_zeroed(sizeof(*exporter));
    pthread_mutex_init(&exporter->mutex, NULL);
    exporter->metrics = metrics_new(counts_locks);
    return exporter;
}

static int64_t age_ns(int64_t began_ns)
{
    return began_ns ? MAX(clock_now_ns() - began_ns, 0) : 0;
}

static void read_vitals(struct exporter *exporter, const struct watched *watched)
{
    const struct glimpse *glimpse = &watched->glimpse;
    const struct slot *slot = watched->slot;
    int64_t pause_began_ns = slot->pause.serial ? slot_pause_began_ns(slot) : glimpse->early_pause_began_ns;
    optional gc_cpu_ns = {MAX(glimpse->gc_cpu_ns.value, (int64_t)slot->cpu_use.gc_ns),
                          glimpse->gc_cpu_ns.known};
    metrics_note_vitals(exporter->metrics, watched->pid,
                        (struct vitals){age_ns(pause_began_ns), age_ns(glimpse->cycle_began_ns), gc_cpu_ns});
}

static int answer_metrics(void *context, FILE *body)
{
    struct exporter *exporter = context;
    AUTO_ARENA struct arena arena = {0};
    pthread_mutex_lock(&exporter->mutex);
    for (size_t i = 0; i < MAX_TARGETS; i++)
        if (exporter->watched[i].slot)
            read_vitals(exporter, &exporter->watched[i]);
    struct metrics_snapshot snapshot = metrics_take_snapshot(exporter->metrics, clock_now_ns(), &arena);
    pthread_mutex_unlock(&exporter->mutex);
    prometheus_write(body, &snapshot);
    return HTTP_OK;
}

static int answer_health(void *context, FILE *body)
{
    const struct exporter *exporter = context;
    bool healthy = age_ns(exporter->heartbeat_ns) < LONGEST_HEALTHY_SILENCE_NS;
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

void exporter_watch(struct exporter *exporter, int64_t pid, const struct slot *slot, struct glimpse glimpse)
{
    pthread_mutex_lock(&exporter->mutex);
    exporter->watched[slot->index] = (struct watched){pid, slot, glimpse};
    pthread_mutex_unlock(&exporter->mutex);
}

void exporter_forget(struct exporter *exporter, int64_t pid, const struct slot *slot)
{
    pthread_mutex_lock(&exporter->mutex);
    struct watched *watched = &exporter->watched[slot->index];
    if (watched->slot)
        read_vitals(exporter, watched);
    watched->slot = NULL;
    metrics_forget(exporter->metrics, pid, clock_now_ns());
    pthread_mutex_unlock(&exporter->mutex);
}

void exporter_note_heartbeat(struct exporter *exporter)
{
    exporter->heartbeat_ns = clock_now_ns();
}

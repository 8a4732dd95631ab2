// What no record of a process says yet.
#include "trace/live_status.h"

#include "util/clock.h"
#include "util/queue.h"

// While a pause or a cycle lasts longer than this, it is looked at this often.
#define PAUSE_LOOK_NS (250 * NS_PER_MS)
#define CYCLE_LOOK_NS (2000 * NS_PER_MS)

// A thread that keeps its CPU, as a collector's can for minutes, has not been counted lately.
static struct cpu_use count_cpu(struct inspector *inspector)
{
    const struct process_state *state = inspector->state;
    AUTO_ARENA struct arena arena = {0};
    struct cpu_use use = process_state_cpu_use(state);
    snapshot_list threads = inspector_threads(inspector, &arena);
    list_for_each (thread, &threads) {
        use.process_ns += thread->uncounted_cpu_ns;
        if (thread->uncounted_cpu_ns &&
            process_state_works_for_collector(state, inspector_role(inspector, thread)))
            use.gc_ns += thread->uncounted_cpu_ns;
    }
    return use;
}

void live_status_note_cpu(struct inspector *inspector, struct pipeline *pipeline)
{
    const struct target *target = inspector->target;
    if (!target->config.counts_cpu)
        return;
    struct cpu_use use = count_cpu(inspector);
    pipeline_note_cpu(pipeline, target->host, target->process.pid, (int64_t)use.process_ns,
                      (int64_t)use.gc_ns);
}

static int64_t age_ns(int64_t began_ns)
{
    return began_ns ? MAX(clock_now_ns() - began_ns, 0) : 0;
}

static struct live_status read_status(const struct live_source *source)
{
    const struct live_status_watch *watch = (const struct live_status_watch *)source;
    const struct process_state *state = watch->state;
    int64_t pause_began_ns = process_state_pause(state).any_has_begun ? process_state_pause(state).began_ns
                                                                      : watch->early_pause_began_ns;
    int64_t counted_ns = watch->gc_cpu_ns, switched_ns = (int64_t)process_state_cpu_use(state).gc_ns;
    return (struct live_status){age_ns(pause_began_ns),
                                age_ns(watch->cycle_began_ns),
                                {MAX(counted_ns, switched_ns), watch->knows_gc_cpu}};
}

void live_status_export(struct live_status_watch *watch, struct inspector *inspector,
                        struct exporter *exporter, bool sees_switches)
{
    const struct target *target = inspector->target;
    watch->source.read = read_status;
    watch->state = inspector->state;
    watch->knows_gc_cpu = target->config.counts_cpu ||
                          (target->threads && sees_switches && !target->runtime->collects_on_any_thread);
    exporter_watch(exporter, &watch->source);
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns && b_ns ? MIN(a_ns, b_ns) : MAX(a_ns, b_ns);
}

// The kernel side knows a collection by its start, which it may have missed.
static void mark_collection(struct inspector *inspector, int64_t pause_began_ns)
{
    AUTO_ARENA struct arena arena = {0};
    struct progress progress = inspector_progress(inspector, &arena);
    if (progress.pause.began_ns == pause_began_ns && progress.pause_is_collection)
        process_state_mark_collection(inspector->state);
}

int64_t live_status_poll(struct live_status_watch *watch, struct inspector *inspector, int64_t now_ns)
{
    if (!watch->state)
        return QUEUE_FOREVER;
    struct progress progress = inspector_progress(inspector, NULL);
    watch->early_pause_began_ns = progress.pause.is_lower_bound ? progress.pause.began_ns : 0;
    watch->cycle_began_ns = earlier(progress.cycles[0].began_ns, progress.cycles[1].began_ns);
    int64_t began_ns = earlier(progress.pause.began_ns, watch->cycle_began_ns);
    int64_t look_ns = progress.pause.began_ns ? PAUSE_LOOK_NS : CYCLE_LOOK_NS;
    if (began_ns && now_ns - MAX(began_ns, watch->counted_ns) >= look_ns) {
        if (progress.pause.began_ns)
            mark_collection(inspector, progress.pause.began_ns);
        watch->gc_cpu_ns = (int64_t)count_cpu(inspector).gc_ns;
        watch->counted_ns = now_ns;
    }
    return began_ns ? MAX(began_ns, watch->counted_ns) + look_ns : QUEUE_FOREVER;
}

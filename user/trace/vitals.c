// What no record of a target says yet.
#include "trace/vitals.h"

#include "bpf/cpu_share.h"

// While a pause or a cycle lasts longer than this, it is looked at this often.
#define LOOK_NS (250 * NS_PER_MS)

// A thread that keeps its CPU, as a collector's can for minutes, has not been counted lately.
static struct cpu_use count_cpu(const struct vitals_watch *watch)
{
    const struct slot *slot = watch->target->slot;
    AUTO_ARENA struct arena arena = {0};
    struct cpu_use use = slot->cpu_use;
    snapshot_list threads = inspector_threads(watch->inspector, &arena);
    list_for_each (thread, &threads) {
        use.process_ns += thread->uncounted_cpu_ns;
        if (thread->uncounted_cpu_ns && works_for_collector(slot, inspector_role(watch->inspector, thread)))
            use.gc_ns += thread->uncounted_cpu_ns;
    }
    return use;
}

void vitals_note_cpu(const struct vitals_watch *watch)
{
    const struct target *target = watch->target;
    if (!target->slot->config.counts_cpu)
        return;
    struct cpu_use use = count_cpu(watch);
    pipeline_note_cpu(target->context->pipeline, target->context->host, target->subject.process.pid,
                      (int64_t)use.process_ns, (int64_t)use.gc_ns);
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns && b_ns ? MIN(a_ns, b_ns) : MAX(a_ns, b_ns);
}

// The kernel side knows a collection by its start, which it may have missed.
static void mark_collection(const struct vitals_watch *watch, int64_t pause_began_ns)
{
    AUTO_ARENA struct arena arena = {0};
    struct progress progress = inspector_progress(watch->inspector, &arena);
    if (progress.pause.began_ns == pause_began_ns && progress.pause_is_collection)
        watch->target->slot->pause.is_for_gc = true;
}

int64_t vitals_poll(struct vitals_watch *watch, int64_t now_ns)
{
    const struct target *target = watch->target;
    if (!target->context->exporter || !target->subject.runtime)
        return QUEUE_FOREVER;
    struct progress progress = inspector_progress(watch->inspector, NULL);
    struct glimpse glimpse = {
        .early_pause_began_ns = progress.pause.is_lower_bound ? progress.pause.began_ns : 0,
        .cycle_began_ns = earlier(progress.cycles[0].began_ns, progress.cycles[1].began_ns),
    };
    int64_t began_ns = earlier(progress.pause.began_ns, glimpse.cycle_began_ns);
    if (began_ns && now_ns - MAX(began_ns, watch->counted_ns) >= LOOK_NS) {
        if (progress.pause.began_ns)
            mark_collection(watch, progress.pause.began_ns);
        watch->gc_cpu_ns = (int64_t)count_cpu(watch).gc_ns;
        watch->counted_ns = now_ns;
    }
    if (target->slot->config.counts_cpu || subject_threads(&target->subject))
        glimpse.gc_cpu_ns = known(watch->gc_cpu_ns);
    exporter_watch(target->context->exporter, target->subject.process.pid, target->slot, glimpse);
    return began_ns ? MAX(began_ns, watch->counted_ns) + LOOK_NS : QUEUE_FOREVER;
}

// How much CPU time a whole process used from the end of one concurrent cycle to the end of the next.
#include "trace/cycle_cpu.h"

#include "util/clock.h"

static struct cpu_reading read_now(const struct process *process)
{
    int64_t ns = process_cpu_ns(process);
    return (struct cpu_reading){clock_wall_us(clock_now_ns()), {ns, ns >= 0}};
}

void cycle_cpu_start(struct cycle_cpu *cpu, const struct process *process)
{
    cpu->earlier = cpu->later = read_now(process);
    cpu->at_last_end_ns[0] = cpu->at_last_end_ns[1] = cpu->later.ns;
}

// Cycles reach us late and in batches, so one reading serves several, and each gets its part by time.
static optional used_by(struct cycle_cpu *cpu, const struct process *process, int64_t time_us)
{
    if (time_us > cpu->later.time_us) {
        cpu->earlier = cpu->later;
        cpu->later = read_now(process);
    }
    const struct cpu_reading *from = &cpu->earlier, *to = &cpu->later;
    if (!from->ns.known || !to->ns.known || to->time_us <= from->time_us)
        return to->ns;
    double part = (double)(time_us - from->time_us) / (double)(to->time_us - from->time_us);
    return known(from->ns.value + (int64_t)((double)(to->ns.value - from->ns.value) * MIN(MAX(part, 0), 1)));
}

optional cycle_cpu_take(struct cycle_cpu *cpu, const struct process *process, const struct record *record)
{
    const struct cycle *cycle = &record->cycle;
    optional *last = &cpu->at_last_end_ns[text_equals(cycle->gc.generation, "old")], before = *last;
    *last = used_by(cpu, process, record->time_us + cycle->total_ns.value / NS_PER_US);
    if (!before.known || !last->known)
        return (optional){0};
    // A runtime that counts assists times its workers by the clock, so their waits for a CPU are in its
    // figure.
    return known(MAX(last->value - before.value, cycle->assist_ns.known ? 0 : cycle->cpu_ns.value));
}

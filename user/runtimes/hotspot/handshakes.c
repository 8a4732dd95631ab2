// Handshakes can come by the thousand, so all but the slow ones are summed.
#include "runtimes/hotspot/handshakes.h"

#define MAX_NAMES 4
#define SLOW_NS (100 * NS_PER_MS)
#define SUM_FOR_NS (500 * NS_PER_MS)
#define LEAST_SUM_NS (10 * NS_PER_MS)

struct sum {
    uint64_t name; // its address
    int64_t count, total_ns;
    int64_t from_ns, to_ns;
    struct thread_identity latest;
    struct caller_event *sample; // the latest, or NULL
};

struct handshakes {
    struct sum sums[MAX_NAMES];
};

// Before JDK 17 only the JVM's own threads ask for them.
void handshakes_prepare(struct jvm *jvm)
{
    jvm->handshakes = allocate_zeroed(sizeof(*jvm->handshakes));
    jvm_config(jvm)->handshake_operation = jvm_vtable(jvm, SYM_HANDSHAKE_ALL);
    if (jvm_has(jvm, SYM_HANDSHAKE_OPERATION) &&
        !(jvm_has(jvm, SYM_HANDSHAKE_ALL) &&
          jvm_add_probe(jvm, PROBE_HANDSHAKE, jvm_either(jvm, SYM_HANDSHAKE_ONE, SYM_HANDSHAKE_ONE_17))))
        target_lacks(jvm->target, "handshake", "this build has no symbols for them");
}

void handshakes_release(struct jvm *jvm)
{
    for (int i = 0; jvm->handshakes && i < MAX_NAMES; i++)
        free(jvm->handshakes->sums[i].sample);
    free(jvm->handshakes);
}

// Some are named for their class, which differs between JDKs only in its ending.
static const char *operation_name(struct jvm *jvm, uint64_t address, struct arena *arena)
{
    static const char *const endings[] = {"HandshakeClosure", "Closure"};
    const char *name = jvm_literal(jvm, address);
    for (size_t i = 0; name && i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]) && strlen(name) > strlen(endings[i]))
            return arena_printf(arena, "%.*s", (int)(strlen(name) - strlen(endings[i])), name);
    return name;
}

static void send(struct jvm *jvm, const struct sum *sum)
{
    AUTO_RECORD struct record record = target_record(jvm->target, RECORD_HANDSHAKE, sum->from_ns);
    const struct caller_event *sample = sum->sample;
    bool is_sum = sum->count > 1;
    bool sample_fits = sample && (is_sum ? (int64_t)sample->header.time_ns >= sum->from_ns
                                         : (int64_t)sample->header.time_ns == sum->from_ns);
    record.handshake = (struct handshake){
        .total_ns = known(sum->total_ns),
        .count = {sum->count, is_sum},
        .span_ns = {sum->to_ns - sum->from_ns, is_sum},
        .op = operation_name(jvm, sum->name, &record.arena),
        .requester = sample_fits ? jvm_describe_caller(jvm, sample, &record.arena)
                                 : target_thread(jvm->target, &sum->latest, &record.arena),
    };
    record_send(&jvm->target->sink, &record);
}

static void close_sum(struct jvm *jvm, struct sum *sum)
{
    if (sum->total_ns >= LEAST_SUM_NS)
        send(jvm, sum);
    sum->count = sum->total_ns = 0;
}

static struct sum *sum_for(struct jvm *jvm, uint64_t name)
{
    struct sum *sums = jvm->handshakes->sums, *stalest = sums;
    for (struct sum *sum = sums; sum < sums + MAX_NAMES; sum++) {
        if (sum->name == name)
            return sum;
        stalest = sum->to_ns < stalest->to_ns || !sum->name ? sum : stalest;
    }
    close_sum(jvm, stalest);
    free(stalest->sample);
    *stalest = (struct sum){.name = name};
    return stalest;
}

void handshakes_flush(struct jvm *jvm, int64_t now_ns)
{
    for (int i = 0; jvm->handshakes && i < MAX_NAMES; i++)
        if (jvm->handshakes->sums[i].count && now_ns - SUM_FOR_NS >= jvm->handshakes->sums[i].from_ns)
            close_sum(jvm, &jvm->handshakes->sums[i]);
}

void handshakes_note_request(struct jvm *jvm, const struct caller_event *caller)
{
    caller_keep(&sum_for(jvm, caller->request.subject)->sample, caller);
}

void handshakes_add(struct jvm *jvm, const struct handshake_event *event)
{
    struct sum *sum = sum_for(jvm, event->name);
    int64_t from_ns = (int64_t)event->header.time_ns, ns = (int64_t)(event->total_ns & INT64_MAX);
    struct sum one = {event->name, 1, ns, from_ns, add_saturating(from_ns, ns), event->thread, sum->sample};
    if (ns >= SLOW_NS) {
        send(jvm, &one);
        return;
    }
    if (sum->count) {
        one.count += sum->count;
        one.total_ns += sum->total_ns;
        one.from_ns = MIN(one.from_ns, sum->from_ns);
        one.to_ns = MAX(one.to_ns, sum->to_ns);
    }
    *sum = one;
}

// Handshakes can come by the thousand, so all but the slow ones are summed.
#include "runtimes/hotspot/handshakes.h"

#include "model/labels.h"
#include "model/threads.h"
#include "model/verdict.h"
#include "runtimes/hotspot/threads.h"
#include "util/clock.h"

#define MAX_NAMES 4
#define SLOW_NS (100 * NS_PER_MS)
#define SUM_FOR_NS (500 * NS_PER_MS)
#define LEAST_SUM_NS (10 * NS_PER_MS)
#define MAX_SUSPECTS 16
// A thread that has used less may only have been kept from a CPU.
#define LATE_CPU_NS (5 * NS_PER_MS)
#define THREAD_WORDS_SEARCHED 192

struct sum {
    uint64_t name; // its address
    int64_t count, total_ns;
    int64_t from_ns, to_ns;
    struct thread_identity latest;
    struct caller_event *sample; // the latest, or NULL
};

struct handshakes {
    struct sum sums[MAX_NAMES];
    // The threads that have not answered the handshakes that have been waited for since then.
    int64_t since_ns;
    struct suspect {
        uint32_t tid;
        uint64_t cpu_ns;
    } suspects[MAX_SUSPECTS];
    size_t suspect_count;
    struct thread *late; // the one that was seen to run on, or NULL
    struct lateness lateness;
    int64_t seen_ns;
    struct arena arena;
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
    if (jvm->handshakes)
        arena_free(&jvm->handshakes->arena);
    free(jvm->handshakes);
}

// No table says where a thread has the address that it polls, but only two addresses are ever there.
static bool owes_an_answer(struct jvm *jvm, const struct thread_snapshot *thread)
{
    uint64_t words[THREAD_WORDS_SEARCHED];
    if (thread->activity != ACTIVITY_RUNNING || !threads_holds_pause_up(jvm->target, thread) ||
        !memory_read(jvm->memory, threads_at(jvm, thread->registers.thread_pointer), words, sizeof(words)))
        return false;
    uint64_t armed = memory_u64(jvm->memory, jvm_address(jvm, SYM_POLL_ARMED)),
             disarmed = memory_u64(jvm->memory, jvm_address(jvm, SYM_POLL_DISARMED));
    for (size_t i = 0; armed && disarmed && i < COUNT_OF(words); i++)
        if (words[i] == armed || words[i] == disarmed)
            return words[i] == armed;
    return false;
}

// The first sight of a thread only makes it a suspect.
static bool has_run_on(struct handshakes *state, const struct thread_snapshot *thread)
{
    for (size_t i = 0; i < state->suspect_count; i++)
        if (state->suspects[i].tid == thread->identity.tid)
            return thread->cpu_ns - state->suspects[i].cpu_ns >= LATE_CPU_NS;
    if (state->suspect_count < MAX_SUSPECTS)
        state->suspects[state->suspect_count++] = (struct suspect){thread->identity.tid, thread->cpu_ns};
    return false;
}

void handshakes_look(struct jvm *jvm, int64_t since_ns)
{
    struct handshakes *state = jvm->handshakes;
    struct target *target = jvm->target;
    if (state->since_ns != since_ns)
        state->suspect_count = 0;
    state->since_ns = since_ns;
    AUTO_ARENA struct arena arena = {0};
    size_t count;
    const struct thread_snapshot *threads = target->list_threads(target->describe_context, &count, &arena);
    for (const struct thread_snapshot *thread = threads; count; thread++, count--) {
        if (!owes_an_answer(jvm, thread) || !has_run_on(state, thread))
            continue;
        struct arena own = {0};
        struct lateness lateness;
        struct thread *late =
            target->describe_thread(target->describe_context, thread->identity.tid, &lateness, &own);
        int64_t now_ns = clock_now_ns();
        if (!late || !owes_an_answer(jvm, thread)) {
            arena_free(&own);
            return;
        }
        arena_free(&state->arena);
        state->arena = own;
        state->late = late;
        state->lateness = lateness;
        state->seen_ns = now_ns;
        return;
    }
}

// The looks come at doubling times, so a thread that was late for only a small part is not to blame.
static struct why *why_of(const struct handshakes *state, const struct sum *one, struct arena *arena)
{
    if (!state->late || state->seen_ns > one->to_ns || state->seen_ns - one->from_ns < one->total_ns / 3)
        return NULL;
    const struct lateness *lateness = &state->lateness;
    struct why *why = arena_allocate(arena, sizeof(*why));
    *why = (struct why){.verdict = verdict_name(VERDICT_SLOW_TO_SAFEPOINT),
                        .cure = lateness->cure,
                        .thread = thread_copy(state->late, arena)};
    why->text = arena_printf(
        arena, "%s ran on%s%s without stopping for a handshake%s%s%s%s.", thread_label(why->thread, arena),
        lateness->method ? " in " : "", lateness->method ? lateness->method : "", lateness->doing ? ": " : "",
        lateness->doing ? lateness->doing : "", why->cure ? "; " : "", why->cure ? why->cure : "");
    *list_append(arena, &why->parts_ns) = (struct named_number){why->verdict, known(one->total_ns)};
    return why;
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
        .why = is_sum ? NULL : why_of(jvm->handshakes, sum, &record.arena),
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

int64_t handshakes_flush(struct jvm *jvm, int64_t now_ns)
{
    int64_t next_ns = INT64_MAX;
    for (int i = 0; jvm->handshakes && i < MAX_NAMES; i++) {
        struct sum *sum = &jvm->handshakes->sums[i];
        if (sum->count && now_ns - SUM_FOR_NS >= sum->from_ns)
            close_sum(jvm, sum);
        else if (sum->count)
            next_ns = MIN(next_ns, sum->from_ns + SUM_FOR_NS);
    }
    return next_ns;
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

// G1's own table of a young pause.
#include "runtimes/hotspot/g1_times.h"

#include "model/phases.h"

#define MAX_ARRAYS 512
#define EVACUATE "Evacuate Collection Set"
#define EVACUATE_8 "Parallel Time"
#define EVACUATE_OPTIONAL "Evacuate Optional Collection Set"
#define SATB_FILTERING "SATB Filtering"
#define WORKER_OTHER "GC Worker Other"

// The worker arrays that we show, in order, and the step that each is a part of.
static const struct {
    const char *name;
    const char *step;
} rows[] = {
    {"Eager Reclaim", "Merge Heap Roots"},
    {"Remembered Sets", "Merge Heap Roots"},
    {"Hot Card Cache", "Merge Heap Roots"},
    {"Log Buffers", "Merge Heap Roots"},
    {PHASE_WORKER_START, EVACUATE},
    {"Ext Root Scanning", EVACUATE},
    {"Update RS", EVACUATE},
    {"Scan RS", EVACUATE},
    {"Scan Heap Roots", EVACUATE},
    {"Code Root Scanning", EVACUATE},
    {"Code Root Scan", EVACUATE},
    {"AOT Root Scanning", EVACUATE},
    {"Object Copy", EVACUATE},
    {"Termination", EVACUATE},
    {WORKER_OTHER, EVACUATE},
    {PHASE_WORKER_TOTAL, EVACUATE},
    {PHASE_WORKER_END, EVACUATE},
    {"Optional Remembered Sets", "Merge Optional Heap Roots"},
    {"Optional Scan Heap Roots", EVACUATE_OPTIONAL},
    {"Optional Object Copy", EVACUATE_OPTIONAL},
    {"Optional Code Root Scan", EVACUATE_OPTIONAL},
    {"Optional Termination", EVACUATE_OPTIONAL},
    {"Merge Per-Thread State", "Post Evacuate Cleanup 1"},
    {"Clear Logged Cards", "Post Evacuate Cleanup 1"},
    {"Redirty Logged Cards", "Post Evacuate Cleanup 2"},
    {"Free Collection Set", "Post Evacuate Cleanup 2"},
};

// JDK 8's table starts with the number of active workers, does not mark the others as unset, and is completed
// only when logging is on.
static bool is_bare_table(const struct jvm *jvm)
{
    return jvm_has(jvm, SYM_G1_TIMES_START_8);
}

struct g1_steps *g1_times_prepare(struct jvm *jvm)
{
    if (!jvm_add_probe(jvm, PROBE_G1_TIMES, is_bare_table(jvm) ? SYM_G1_TIMES_START_8 : SYM_G1_PRINT)) {
        target_lacks(jvm->target, "workers", "this build has no symbol for G1's table of times");
        return NULL;
    }
    struct g1_steps *steps = arena_allocate(&jvm->target->arena, sizeof(*steps));
    if (!g1_steps_find(jvm, steps))
        target_lacks(jvm->target, "serial_steps",
                     "the code with which this build logs them is not understood");
    jvm_config(jvm)->g1_arrays_offset = is_bare_table(jvm) ? 8 : 24;
    jvm_config(jvm)->g1_fields_bytes = MAX(steps->fields_bytes, sizeof(uint32_t));
    return steps;
}

void g1_table_add(struct g1_table *table, const struct copy_event *copy, struct arena *arena)
{
    if (table->arrays.count >= MAX_ARRAYS)
        return;
    const struct copy_event *kept =
        memcpy(arena_allocate(arena, sizeof(*copy) + copy->size), copy, sizeof(*copy) + copy->size);
    if (copy->header.kind == EVENT_G1_FIELDS)
        table->fields = kept;
    else
        *list_append(arena, &table->arrays) = kept;
}

// Without its " (ms):". Later releases put a short name before the title.
static const char *title_of(struct jvm *jvm, const struct copy_event *array, struct arena *arena)
{
    const char *title = is_bare_table(jvm) ? NULL : jvm_literal(jvm, array->titles[1]);
    if (!title)
        title = jvm_literal(jvm, array->titles[0]);
    if (!title)
        return NULL;
    const char *unit = strstr(title, " (ms)");
    size_t length = unit ? (size_t)(unit - title) : strcspn(title, ":");
    return memcpy(arena_allocate(arena, length + 1), title, length);
}

static void add_workers(struct phase *row, const struct copy_event *array, size_t active, struct arena *arena)
{
    for (size_t i = 0; i < array->size / sizeof(double); i++) {
        double seconds;
        memcpy(&seconds, array->bytes + i * sizeof(seconds), sizeof(seconds));
        // A part that is measured as a difference can come out just below zero; "not set" is -1.
        seconds = seconds < 0 && seconds > -0.5 ? 0 : seconds;
        *list_append(arena, &row->workers_ns) = i < active ? g1_duration(seconds, NS_PER_S) : (optional){0};
    }
}

static void add_count(struct phase *row, const char *name, const struct copy_event *array, size_t active,
                      struct arena *arena)
{
    optional sum = {0};
    for (size_t i = 0; i < MIN(array->size / sizeof(int64_t), active); i++) {
        int64_t count;
        memcpy(&count, array->bytes + i * sizeof(count), sizeof(count));
        if (count >= 0)
            sum = known(add_saturating(sum.value, count));
    }
    if (name && sum.known)
        *list_append(arena, &row->counts) = (struct named_number){name, sum};
}

static bool is_wanted(const char *title)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_equals(rows[i].name, title))
            return true;
    return text_equals(title, SATB_FILTERING);
}

static phase_list read_rows(struct jvm *jvm, const struct g1_table *table, struct arena *arena)
{
    struct hotspot_config *live = process_state_runtime_config(jvm->target->state);
    uint32_t active = MAX_G1_WORKERS;
    if (is_bare_table(jvm) && table->fields->size >= sizeof(active))
        memcpy(&active, table->fields->bytes, sizeof(active));
    phase_list found = {0};
    list_for_each (array, &table->arrays) {
        const char *title = title_of(jvm, *array, arena);
        if ((*array)->header.kind == EVENT_G1_WORKER_TIMES) {
            struct phase *row = list_append(arena, &found);
            row->name = title;
            if (!is_wanted(title))
                live->g1_unwanted_arrays |= UINT64_C(1) << (*array)->position % 64;
            add_workers(row, *array, active, arena);
        } else if (found.count) {
            add_count(&found.items[found.count - 1], title, *array, active, arena);
        }
    }
    return found;
}

static struct phase *find_phase(const phase_list *phases, const char *name)
{
    list_for_each (phase, phases)
        if (text_equals(phase->name, name))
            return phase;
    return NULL;
}

static int64_t worker_ns(const phase_list *found, const char *name, size_t worker)
{
    const struct phase *row = find_phase(found, name);
    return row && worker < row->workers_ns.count ? row->workers_ns.items[worker].value : 0;
}

// The sums that JDK 8 does only for its log.
static void complete_bare_table(const phase_list *found, size_t workers, const struct phase *start)
{
    static const char *const parts[] = {"Ext Root Scanning",  SATB_FILTERING, "Update RS",  "Scan RS",
                                        "Code Root Scanning", "Object Copy",  "Termination"};
    struct phase *total = find_phase(found, PHASE_WORKER_TOTAL), *other = find_phase(found, WORKER_OTHER);
    for (size_t i = 0;
         total && other && i < MIN(workers, MIN(total->workers_ns.count, other->workers_ns.count)); i++) {
        int64_t rest_ns = MAX(worker_ns(found, PHASE_WORKER_END, i) - start->workers_ns.items[i].value, 0);
        total->workers_ns.items[i] = (optional){rest_ns, start->workers_ns.items[i].known};
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            rest_ns = MAX(rest_ns - worker_ns(found, parts[part], i), 0);
        other->workers_ns.items[i] = (optional){rest_ns, start->workers_ns.items[i].known};
    }
}

static void make_relative(struct phase *row, int64_t origin_ticks)
{
    list_for_each (worker, &row->workers_ns)
        worker->value = MAX(worker->value - MAX(origin_ticks, 0), 0);
}

// The workers' own start and end stand in for the step if its field was not found.
static struct phase *evacuation_step(phase_list *steps, const struct phase *start, const struct phase *end,
                                     struct arena *arena)
{
    struct phase *step = find_phase(steps, EVACUATE_8);
    if (!step && !(step = find_phase(steps, EVACUATE))) {
        step = list_append(arena, steps);
        *step =
            (struct phase){.name = EVACUATE, .ns = known(MAX(end->max_ns.value - start->min_ns.value, 0))};
    }
    return step;
}

phase_list g1_table_phases(struct jvm *jvm, const struct g1_steps *steps, const struct g1_table *table,
                           const phase_list *references, int64_t origin_ticks, struct arena *arena)
{
    phase_list phases = g1_steps_phases(steps, table->fields, arena), found = read_rows(jvm, table, arena);
    struct phase *start = find_phase(&found, PHASE_WORKER_START), *end = find_phase(&found, PHASE_WORKER_END);
    if (!start || !end)
        return phases;
    if (is_bare_table(jvm))
        complete_bare_table(&found, start->workers_ns.count, start);
    make_relative(start, origin_ticks);
    make_relative(end, origin_ticks);
    list_for_each (row, &found)
        phase_summarize_workers(row);
    struct phase *evacuation = evacuation_step(&phases, start, end, arena);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct phase *row = find_phase(&found, rows[i].name);
        struct phase *step =
            text_equals(rows[i].step, EVACUATE) ? evacuation : find_phase(&phases, rows[i].step);
        if (row && row->ns.known && step)
            *list_append(arena, &step->phases) = *row;
    }
    struct phase *processing = find_phase(&phases, is_bare_table(jvm) ? "Ref Proc" : "Reference Processing");
    list_for_each (phase, references)
        if (processing && strstr(phase->name, "Ref") && phase->ns.value <= processing->ns.value)
            *list_append(arena, &processing->phases) = *phase;
    return phases;
}

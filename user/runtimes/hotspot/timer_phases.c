// The phases that a collector has noted in its GCTimer.
#include "runtimes/hotspot/timer_phases.h"

#define MAX_LEVELS 8
#define MAX_PHASES 1024
#define CONCURRENT_PHASE_TYPE 1

// An entry is: a vtable (JDK 8), the name, the level, the start, the end, and the type (from JDK 9).
static size_t name_offset(const struct jvm *jvm)
{
    return jvm_has(jvm, SYM_VIRTUAL_PHASE) ? sizeof(uint64_t) : 0;
}

static size_t type_offset(const struct jvm *jvm)
{
    return name_offset(jvm) + 2 * sizeof(uint64_t) + 2 * jvm_config(jvm)->ticks_bytes;
}

void timer_phases_prepare(struct jvm *jvm)
{
    struct hotspot_config *config = jvm_config(jvm);
    if (!layout_has(jvm->layout.array_data)) {
        target_lacks(jvm->target, "phases", "this build does not describe its arrays");
        return;
    }
    config->array_data_offset = jvm->layout.array_data;
    config->timer_phase_bytes =
        type_offset(jvm) + (jvm_has(jvm, SYM_CONCURRENT_PHASE_START) ? sizeof(uint64_t) : 0);
}

static int64_t word_at(const uint8_t *bytes)
{
    int64_t word;
    memcpy(&word, bytes, sizeof(word));
    return word;
}

void timer_phases_decode(struct jvm *jvm, const struct copy_event *copy, timed_phase_list *list,
                         struct arena *arena)
{
    const struct hotspot_config *config = jvm_config(jvm);
    size_t stride = config->timer_phase_bytes;
    for (size_t at = 0; stride && at + stride <= copy->size && list->count < MAX_PHASES; at += stride) {
        const uint8_t *entry = copy->bytes + at, *name = entry + name_offset(jvm),
                      *start = name + 2 * sizeof(uint64_t);
        const char *text = jvm_literal(jvm, word_at(name));
        *list_append(arena, list) = (struct timed_phase){
            .name = text,
            .level = (int32_t)word_at(name + sizeof(uint64_t)),
            .is_concurrent = stride > type_offset(jvm) &&
                             (int32_t)word_at(entry + type_offset(jvm)) == CONCURRENT_PHASE_TYPE,
            .start_ticks = word_at(start),
            .end_ticks = word_at(start + config->ticks_bytes),
        };
    }
}

struct builder {
    const struct timed_phase *next, *end;
    bool concurrent;
    int64_t origin_ticks;
    struct arena *arena;
};

static bool is_sound(const struct builder *builder, const struct timed_phase *entry)
{
    return entry->name && entry->is_concurrent == builder->concurrent && entry->start_ticks > 0 &&
           entry->end_ticks >= entry->start_ticks;
}

// Takes the entries that are deeper than `parent_level`.
static phase_list build(struct builder *builder, int parent_level)
{
    phase_list phases = {0};
    while (builder->next < builder->end && builder->next->level > parent_level &&
           builder->next->level < MAX_LEVELS) {
        const struct timed_phase *entry = builder->next++;
        phase_list inner = build(builder, entry->level);
        if (is_sound(builder, entry))
            *list_append(builder->arena, &phases) = (struct phase){
                .name = entry->name,
                .ns = known(entry->end_ticks - entry->start_ticks),
                .offset_ns = known(MAX(entry->start_ticks - MAX(builder->origin_ticks, 0), 0)),
                .phases = inner,
            };
    }
    return phases;
}

static bool stands_for_the_pause(const struct phase *phase)
{
    static const char *const prefixes[] = {"Pause ", "Initial Mark", "Final Mark", "checkpointRoots"};
    for (size_t i = 0; i < COUNT_OF(prefixes) && phase->phases.count; i++)
        if (text_starts_with(phase->name, prefixes[i]))
            return true;
    return text_equals(phase->name, "GC Pause");
}

phase_list timer_phases_tree(const timed_phase_list *list, bool concurrent, int64_t origin_ticks,
                             struct arena *arena)
{
    if (!list->count)
        return (phase_list){0};
    struct builder builder = {list->items, list->items + list->count, concurrent, origin_ticks, arena};
    phase_list phases = build(&builder, -1);
    while (!concurrent && phases.count == 1 && stands_for_the_pause(phases.items))
        phases = phases.items->phases;
    return phases;
}

const char *timer_phases_current(struct jvm *jvm, uint64_t timer)
{
    const struct hotspot_config *config = jvm_config(jvm);
    uint64_t array = timer ? memory_u64(jvm->memory, timer + sizeof(uint64_t) + 2 * config->ticks_bytes) : 0;
    AUTO_ARENA struct arena arena = {0};
    struct copy_event *copy = arena_allocate(&arena, sizeof(*copy) + MAX_COPY_BYTES);
    size_t size = (size_t)memory_u32(jvm->memory, array) * config->timer_phase_bytes;
    copy->size = jvm->memory->read(jvm->memory, memory_u64(jvm->memory, array + config->array_data_offset),
                                   copy->bytes, MIN(size, MAX_COPY_BYTES));
    timed_phase_list phases = {0};
    timer_phases_decode(jvm, copy, &phases, &arena);
    const char *current = NULL;
    list_for_each (phase, &phases)
        if (!phase->end_ticks && phase->name && !text_equals(phase->name, "GC Pause"))
            current = phase->name;
    return current;
}

bool timer_phases_mention(const timed_phase_list *list, const char *text)
{
    list_for_each (phase, list)
        if (phase->name && strstr(phase->name, text))
            return true;
    return false;
}

// Safepoints: their probes, and the names of their operations.
#include "runtimes/hotspot/safepoint.h"

#include "arch.h"

#define MAX_OPERATIONS 256
#define MAX_COUNTER_ENTRY_BYTES 256
#define MAX_VTABLE_BYTES 512

static void read_operation_names(struct jvm *jvm)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(jvm->memory);
    struct arena *arena = &jvm->target->arena;
    size_t count = MIN(jvm->symbols.found[SYM_OPERATION_NAMES].size / sizeof(uint64_t), MAX_OPERATIONS);
    for (size_t i = 0; i < count; i++) {
        uint64_t name =
            memory_u64(&cache->memory, jvm_address(jvm, SYM_OPERATION_NAMES) + i * sizeof(uint64_t));
        *list_append(arena, &jvm->operation_names) = memory_text(&cache->memory, name, 64, arena);
    }
}

// Before JDK 13 only an operation's virtual type() says what it is. One known class shows where that is.
static bool find_type_method(const struct jvm *jvm, struct hotspot_config *config)
{
    uint64_t entries = jvm_address(jvm, SYM_THREAD_DUMP_VTABLE) + VTABLE_HEADER_BYTES;
    uint64_t method = jvm_address(jvm, SYM_THREAD_DUMP_TYPE);
    for (uint64_t offset = 0; method && offset < MAX_VTABLE_BYTES; offset += sizeof(uint64_t)) {
        if (memory_u64(jvm->memory, entries + offset) == method) {
            config->operation_type_method_offset = offset;
            return config->operation_object;
        }
    }
    return false;
}

// A performance counter is its vtable, its name and so on, and ends with the address of its value.
static uint64_t find_operation_counter(const struct jvm *jvm)
{
    AUTO_ARENA struct arena arena = {0};
    struct {
        uint64_t vtable, name, attributes[2], entry, value;
    } counter = {0};
    memory_read(jvm->memory, memory_u64(jvm->memory, jvm_address(jvm, SYM_OPERATION_COUNTER)), &counter,
                sizeof(counter));
    bool is_it =
        text_equals(memory_text(jvm->memory, counter.name, 64, &arena), "sun.threads.vmOperationTime") &&
        counter.value - counter.entry < MAX_COUNTER_ENTRY_BYTES;
    return is_it ? counter.value : 0;
}

// Where the JVM does not time its clean-up or its leaving, that is what its operations leave over.
static void prepare_own_phases(struct jvm *jvm)
{
    struct hotspot_config *config = jvm_config(jvm);
    config->cleanup_time = jvm_address(jvm, SYM_CLEANUP_TIME);
    config->leave_time = jvm_address(jvm, SYM_LEAVE_TIME);
    config->operation_counter = config->leave_time ? 0 : find_operation_counter(jvm);
    if (!config->leave_time && !config->operation_counter)
        target_lacks(jvm->target, config->end_time ? "safepoint_leaving" : "safepoint_cleanup",
                     "this JVM times it only in its performance counters, which -XX:-UsePerfData turns off");
}

bool safepoint_add_probes(struct jvm *jvm)
{
    return jvm_add_probe(jvm, PROBE_SAFEPOINT_BEGIN, SYM_SAFEPOINT_BEGIN) &&
           jvm_add_probe(jvm, PROBE_SAFEPOINT_SYNCHRONIZED, SYM_SAFEPOINT_SYNCHRONIZED) &&
           jvm_add_probe(jvm, PROBE_SAFEPOINT_END, SYM_SAFEPOINT_END);
}

void safepoint_prepare(struct jvm *jvm)
{
    struct hotspot_config *config = jvm_config(jvm);
    config->operation_object = jvm_address(jvm, SYM_OPERATION_OBJECT);
    config->begin_time = jvm_address(jvm, SYM_BEGIN_TIME);
    config->sync_time = jvm_address(jvm, SYM_SYNC_TIME);
    config->end_time = jvm_address(jvm, SYM_END_TIME);
    config->operation_type = jvm_address(jvm, SYM_OPERATION_TYPE);
    prepare_own_phases(jvm);
    read_operation_names(jvm);
    if (!jvm->operation_names.count || !(config->operation_type || find_type_method(jvm, config)))
        target_lacks(jvm->target, "op", "this build has no symbols for the VM operation");
}

const char *safepoint_operation_name(const struct jvm *jvm, uint64_t operation)
{
    if (!jvm->operation_names.count)
        return NULL;
    // Before JDK 13 the periodic clean-up is a safepoint with no operation. This is its later name.
    if (operation == OPERATION_NONE)
        return "Cleanup";
    // The file is read, not the process, which may have exited by now.
    const struct target *target = jvm->target;
    if (!jvm_config(jvm)->operation_type &&
        !arch_evaluate_lookup(&target->library.memory, operation - target->bias, 0, &operation))
        return NULL;
    return operation < jvm->operation_names.count ? jvm->operation_names.items[operation] : NULL;
}

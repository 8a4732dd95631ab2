// All that we know of one JVM, shared by the files of this folder.
#pragma once

#include "runtimes/hotspot/objects.h"
#include "symbols/string_cache.h"

#define CAUSE_LOCKER "GCLocker"
#define OPERATION_CLOSE_SCOPE "CloseScopedMemory"

enum collector {
    COLLECTOR_UNKNOWN,
    COLLECTOR_SERIAL,
    COLLECTOR_PARALLEL,
    COLLECTOR_CMS,
    COLLECTOR_G1,
    COLLECTOR_SHENANDOAH,
    COLLECTOR_ZGC,
    COLLECTOR_EPSILON,
};

struct jvm {
    struct target *target;
    const struct memory *memory;
    struct hotspot_symbols symbols;
    struct layout layout;
    bool layout_is_final;
    bool is_on_musl;
    int failed_starts; // looks at a JVM that seemed ready and was not
    enum collector collector;
    bool generational_zgc;
    bool could_poll_in_loops; // these three say which advice can help
    bool could_log_asynchronously;
    bool shares_perf_data;
    struct objects objects;
    uint32_t lock_owner_offset;  // in AbstractOwnableSynchronizer; 0 until first needed
    struct string_cache strings; // libjvm's literals
    text_list operation_names;
    struct gc *gc;
    struct thread_names *thread_names;
};

static inline uint64_t jvm_address(const struct jvm *jvm, enum hotspot_symbol symbol)
{
    return hotspot_address(&jvm->symbols, symbol);
}

static inline bool jvm_has(const struct jvm *jvm, enum hotspot_symbol symbol)
{
    return jvm->symbols.found[symbol].address;
}

static inline struct hotspot_config *jvm_config(const struct jvm *jvm)
{
    return (struct hotspot_config *)jvm->target->config.runtime_data;
}

// 0 until the JVM has made its heap.
static inline uint64_t jvm_heap_vtable(const struct jvm *jvm)
{
    return memory_u64(jvm->memory, memory_u64(jvm->memory, jvm->layout.heap));
}

// A string constant of libjvm, by its address in the process; NULL for any other address.
static inline const char *jvm_literal(struct jvm *jvm, uint64_t address)
{
    return string_cache_get(&jvm->strings, &jvm->target->library.memory, address - jvm->target->bias);
}

// False if this build lacks the function.
static inline bool jvm_add_probe(struct jvm *jvm, enum hotspot_probe kind, enum hotspot_symbol function)
{
    return target_add_probe(jvm->target, kind, jvm->symbols.found[function].address);
}

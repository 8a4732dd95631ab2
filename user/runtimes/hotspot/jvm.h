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

// The classes that lead to them; each is 0 until it is found.
struct virtual_threads {
    uint64_t class;
    bool are_in_use;
    uint64_t containers;
    uint64_t root;
    uint64_t searched_class; // the newest of those that were looked through for them
};

struct jvm {
    struct target *target;
    const struct memory *memory;
    struct hotspot_symbols symbols;
    struct layout layout;
    bool layout_is_final;
    int failed_starts; // looks at a JVM that seemed ready and was not
    enum collector collector;
    bool generational_zgc;
    int64_t region_bytes;     // G1's, or 0
    bool could_poll_in_loops; // these three say which advice can help
    bool could_log_asynchronously;
    bool shares_perf_data;
    struct objects objects;
    struct field_cache *fields;
    struct virtual_threads virtual_threads;
    struct string_cache strings; // libjvm's literals
    text_list operation_names;
    struct gc *gc;
    struct requests *requests; // these three may be NULL
    struct handshakes *handshakes;
    struct gc_locker *gc_locker;
    struct thread_names *thread_names;
};

static inline uint64_t jvm_address(const struct jvm *jvm, enum hotspot_symbol symbol)
{
    return hotspot_address(&jvm->symbols, symbol);
}

// As on JDK 11, whose ZGC keeps its forwarding tables in another way.
static inline bool jvm_meets_stale_references(const struct jvm *jvm)
{
    return jvm->collector == COLLECTOR_ZGC && !jvm->objects.forwarding.generations[0].table;
}

static inline bool jvm_has(const struct jvm *jvm, enum hotspot_symbol symbol)
{
    return jvm->symbols.found[symbol].address;
}

// For what has had two names.
static inline enum hotspot_symbol jvm_either(const struct jvm *jvm, enum hotspot_symbol one,
                                             enum hotspot_symbol other)
{
    return jvm_has(jvm, one) ? one : other;
}

// The first word of an object of that class. If this build lacks it, no object has that word.
static inline uint64_t jvm_vtable(const struct jvm *jvm, enum hotspot_symbol vtable)
{
    return jvm_has(jvm, vtable) ? jvm_address(jvm, vtable) + VTABLE_HEADER_BYTES : LAYOUT_MISSING;
}

// The thread in a caller_event, with its stack.
static inline struct thread *jvm_describe_caller(const struct jvm *jvm, const struct caller_event *caller,
                                                 struct arena *arena)
{
    return jvm->target->describe(jvm->target->describe_context, &caller->capture, arena);
}

// Unwinding can wait until the stack is wanted. `*place` is NULL or was set by this, and is for free().
static inline void caller_keep(struct caller_event **place, const struct caller_event *caller)
{
    *place = memcpy(must(realloc(*place, sizeof(*caller))), caller, sizeof(*caller));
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
    int arguments = kind == PROBE_G1_HUMONGOUS || kind == PROBE_Z_GENERATIONAL_STALL_END ? 4 : 3;
    return target_add_probe(jvm->target, kind, jvm->symbols.found[function].address, arguments);
}

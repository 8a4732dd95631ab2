// All that we know of one JVM, shared by the files of this folder.
#pragma once

#include "runtime/hotspot/vmstructs.h"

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
    struct subject *subject;
    const struct memory *memory;
    struct hotspot_symbols symbols;
    int failed_table_reads;
    uint64_t heap_variable; // the address of Universe::_collectedHeap
    enum collector collector;
    LIST_OF(const char *) operation_names;
};

static inline uint64_t jvm_address(const struct jvm *jvm, enum hotspot_symbol symbol)
{
    return hotspot_address(&jvm->symbols, symbol);
}

// False if this build lacks the function.
static inline bool jvm_add_probe(struct jvm *jvm, enum probe_kind kind, enum hotspot_symbol function)
{
    return subject_add_probe(jvm->subject, kind, jvm->symbols.found[function].address);
}

// Every symbol of libjvm that we use. Which of them a build has decides how it is traced; its version never
// does.
#pragma once

#include "runtime/subject.h"
#include "symbols/symbol_search.h"

// clang-format off
#define HOTSPOT_SYMBOLS(X) \
    X(SAFEPOINT_BEGIN,        "_ZN14RuntimeService22record_safepoint_beginE*") \
    X(SAFEPOINT_SYNCHRONIZED, "_ZN14RuntimeService29record_safepoint_synchronizedE*") \
    X(SAFEPOINT_END,          "_ZN14RuntimeService20record_safepoint_endE*") \
    X(BEGIN_TIME,             "_ZN16SafepointTracing29_last_safepoint_begin_time_nsE") \
    X(SYNC_TIME,              "_ZN16SafepointTracing28_last_safepoint_sync_time_nsE") \
    X(END_TIME,               "_ZN16SafepointTracing27_last_safepoint_end_time_nsE") \
    X(OPERATION_TYPE,         "_ZN16SafepointTracing13_current_typeE") \
    X(OPERATION_OBJECT,       "_ZN8VMThread17_cur_vm_operationE") \
    X(OPERATION_NAMES,        "_ZN12VM_Operation6_namesE") \
    X(THREAD_DUMP_VTABLE,     "_ZTV13VM_ThreadDump") \
    X(THREAD_DUMP_TYPE,       "_ZNK13VM_ThreadDump4typeEv") \
    X(USE_CMS,                "UseConcMarkSweepGC") \
    X(GENERATIONAL_HEAP,      "_ZTV16GenCollectedHeap") \
    X(SERIAL_HEAP,            "_ZTV10SerialHeap") \
    X(PARALLEL_HEAP,          "_ZTV20ParallelScavengeHeap") \
    X(CMS_HEAP,               "_ZTV7CMSHeap") \
    X(G1_HEAP,                "_ZTV15G1CollectedHeap") \
    X(SHENANDOAH_HEAP,        "_ZTV14ShenandoahHeap") \
    X(SHENANDOAH_GEN_HEAP,    "_ZTV26ShenandoahGenerationalHeap") \
    X(Z_HEAP,                 "_ZTV14ZCollectedHeap") \
    X(X_HEAP,                 "_ZTV14XCollectedHeap") \
    X(EPSILON_HEAP,           "_ZTV11EpsilonHeap") \
    X(FIELDS,                 "gHotSpotVMStructs") \
    X(FIELD_STRIDE,           "gHotSpotVMStructEntryArrayStride") \
    X(FIELD_TYPE_NAME_AT,     "gHotSpotVMStructEntryTypeNameOffset") \
    X(FIELD_NAME_AT,          "gHotSpotVMStructEntryFieldNameOffset") \
    X(FIELD_OFFSET_AT,        "gHotSpotVMStructEntryOffsetOffset") \
    X(FIELD_ADDRESS_AT,       "gHotSpotVMStructEntryAddressOffset")
// clang-format on

enum hotspot_symbol {
#define AS_ENUMERATOR(id, name) SYM_##id,
    HOTSPOT_SYMBOLS(AS_ENUMERATOR)
#undef AS_ENUMERATOR
    SYM_COUNT,
};

struct hotspot_symbols {
    struct symbol found[SYM_COUNT];
    uint64_t bias;
    bool stripped; // and no debug file was found
};

void hotspot_symbols_load(struct hotspot_symbols *symbols, const struct subject *subject);

// The address in the process, or 0 if this build lacks the symbol.
uint64_t hotspot_address(const struct hotspot_symbols *symbols, enum hotspot_symbol symbol);

// Whether the first word of an object says that it is of the class with this vtable.
bool hotspot_is_vtable(const struct hotspot_symbols *symbols, enum hotspot_symbol vtable, uint64_t word);

// A vtable's symbol starts two words before the entries that objects point to.
#define VTABLE_HEADER_BYTES 16

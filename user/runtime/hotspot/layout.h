// Where things are in HotSpot's own structures, by the tables that it exports for debuggers (VMStructs).
#pragma once

#include "runtime/hotspot/symbols.h"

// Each has the names that it has had in different releases. A field gives its offset, a static field its
// address, and a bare type its size.
// clang-format off
#define HOTSPOT_LAYOUT(X) \
    X(heap,                     "Universe::_collectedHeap") \
    X(java_command,             "Arguments::_java_command") \
    X(vm_info,                  "Abstract_VM_Version::_s_internal_vm_info_string") \
    X(array_data,               "GrowableArray<int>::_data") \
    X(young_generation,         "SerialHeap::_young_gen", "GenCollectedHeap::_young_gen", "GenCollectedHeap::_gens") \
    X(eden_space,               "DefNewGeneration::_eden_space") \
    X(from_space,               "DefNewGeneration::_from_space") \
    X(space_bottom,             "ContiguousSpace::_bottom", "Space::_bottom") \
    X(space_top,                "ContiguousSpace::_top") \
    X(thread_list,              "ThreadsSMRSupport::_java_thread_list") \
    X(thread_list_length,       "ThreadsList::_length") \
    X(thread_list_threads,      "ThreadsList::_threads") \
    X(first_thread,             "Threads::_thread_list") \
    X(next_thread,              "JavaThread::_next") \
    X(os_thread,                "JavaThread::_osthread", "Thread::_osthread") \
    X(os_thread_id,             "OSThread::_thread_id") \
    X(os_thread_pthread,        "OSThread::_pthread_id") \
    X(thread_object,            "JavaThread::_threadObj") \
    X(thread_allocated_bytes,   "Thread::_allocated_bytes") \
    X(thread_name,              "NamedThread::_name") \
    X(processed_thread,         "NamedThread::_processed_thread") \
    X(oop_handle,               "OopHandle::_obj") \
    X(oop_base,                 "CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base") \
    X(oop_shift,                "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift") \
    X(class_base,               "CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base", \
                                "Universe::_narrow_klass._base") \
    X(class_shift,              "CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift", \
                                "Universe::_narrow_klass._shift") \
    X(class_name,               "Klass::_name") \
    X(class_super,              "Klass::_super") \
    X(class_layout_helper,      "Klass::_layout_helper") \
    X(class_constants,          "InstanceKlass::_constants") \
    X(class_fields,             "InstanceKlass::_fields") \
    X(class_field_count,        "InstanceKlass::_java_fields_count") \
    X(class_field_stream,       "InstanceKlass::_fieldinfo_stream") \
    X(constant_pool_size,       "ConstantPool") \
    X(symbol_length,            "Symbol::_length") \
    X(symbol_body,              "Symbol::_body")
// clang-format on

// A missing offset is so far out that a read through it fails.
#define LAYOUT_MISSING (UINT64_C(1) << 57)

struct layout {
#define AS_MEMBER(member, ...) uint64_t member;
    HOTSPOT_LAYOUT(AS_MEMBER)
#undef AS_MEMBER
};

// While the library is still being initialised, some or all are missing.
void layout_read(struct layout *layout, const struct memory *memory, const struct hotspot_symbols *symbols);

static inline bool layout_has(uint64_t value)
{
    return value != LAYOUT_MISSING;
}

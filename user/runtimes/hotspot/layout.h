// Where things are in HotSpot's own structures, by the tables that it exports for debuggers (VMStructs).
#pragma once

#include "runtimes/hotspot/shared.h"
#include "runtimes/hotspot/symbols.h"

// Each has the names that it has had in different releases. A field gives its offset, a static field its
// address, a bare type its size, and a constant its value.
// clang-format off
#define HOTSPOT_LAYOUT(X) \
    X(heap,                     "Universe::_collectedHeap") \
    X(java_command,             "Arguments::_java_command") \
    X(vm_info,                  "Abstract_VM_Version::_s_internal_vm_info_string") \
    X(flags,                    "JVMFlag::flags", "Flag::flags") \
    X(flag_count,               "JVMFlag::numFlags", "Flag::numFlags") \
    X(flag_size,                "JVMFlag", "Flag") \
    X(flag_name,                "JVMFlag::_name", "Flag::_name") \
    X(flag_value,               "JVMFlag::_addr", "Flag::_addr") \
    X(array_data,               "GrowableArray<int>::_data") \
    X(young_generation,         "SerialHeap::_young_gen", "GenCollectedHeap::_young_gen", "GenCollectedHeap::_gens") \
    X(eden_space,               "DefNewGeneration::_eden_space") \
    X(from_space,               "DefNewGeneration::_from_space") \
    X(space_bottom,             "ContiguousSpace::_bottom", "Space::_bottom") \
    X(space_top,                "ContiguousSpace::_top") \
    X(shenandoah_used,          "ShenandoahHeap::_used") \
    X(shenandoah_generation,    "ShenandoahHeap::_global_generation") \
    X(generation_used,          "ShenandoahGeneration::_used") \
    X(shenandoah_free_set,      "ShenandoahHeap::_free_set") \
    X(free_set_used,            "ShenandoahFreeSet::_total_global_used") \
    X(forwarding_table,         "ZHeap::_forwarding_table", "XHeap::_forwarding_table") \
    X(forwarding_shift,         "ZForwarding::_object_alignment_shift") \
    X(forwarding_entries,       "ZForwarding::_entries") \
    X(z_forwarding_size,        "ZForwarding") \
    X(x_forwarding_size,        "XForwarding") \
    X(thread_list,              "ThreadsSMRSupport::_java_thread_list") \
    X(thread_list_length,       "ThreadsList::_length") \
    X(thread_list_threads,      "ThreadsList::_threads") \
    X(first_thread,             "Threads::_thread_list") \
    X(next_thread,              "JavaThread::_next") \
    X(os_thread,                "JavaThread::_osthread", "Thread::_osthread") \
    X(os_thread_pthread,        "OSThread::_pthread_id") \
    X(os_thread_state,          "OSThread::_state") \
    X(os_thread_interrupted,    "OSThread::_interrupted") \
    X(thread_state,             "JavaThread::_thread_state") \
    X(state_uninitialized,      "_thread_uninitialized") \
    X(state_new,                "_thread_new") \
    X(state_starting,           "_thread_new_trans") \
    X(state_in_native,          "_thread_in_native") \
    X(state_blocked,            "_thread_blocked") \
    X(os_state_runnable,        "RUNNABLE") \
    X(os_state_monitor_wait,    "MONITOR_WAIT") \
    X(os_state_condition_wait,  "CONDVAR_WAIT") \
    X(os_state_object_wait,     "OBJECT_WAIT") \
    X(anchor,                   "JavaThread::_anchor") \
    X(stack_base,               "JavaThread::_stack_base") \
    X(stack_size,               "JavaThread::_stack_size") \
    X(pending_monitor,          "JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor") \
    X(waiting_monitor,          "JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor") \
    X(monitor_owner_id,         "JavaThread::_monitor_owner_id") \
    X(lock_stack,               "JavaThread::_lock_stack") \
    X(lock_stack_top,           "LockStack::_top") \
    X(lock_stack_base,          "LockStack::_base[0]") \
    X(monitor_object,           "ObjectMonitor::_object") \
    X(monitor_owner,            "ObjectMonitor::_owner") \
    X(monitor_stack_locker,     "ObjectMonitor::_stack_locker") \
    X(monitor_contentions,      "ObjectMonitor::_contentions") \
    X(interpreter,              "AbstractInterpreter::_code") \
    X(stub_buffer,              "StubQueue::_stub_buffer") \
    X(stub_buffer_limit,        "StubQueue::_buffer_limit") \
    X(call_stub_return,         "StubRoutines::_call_stub_return_address") \
    X(call_wrapper_anchor,      "JavaCallWrapper::_anchor") \
    X(only_code_heap,           "CodeCache::_heap") \
    X(code_heaps,               "CodeCache::_heaps") \
    X(code_heap_memory,         "CodeHeap::_memory") \
    X(code_heap_segment_map,    "CodeHeap::_segmap") \
    X(code_heap_segment_shift,  "CodeHeap::_log2_segment_size") \
    X(space_low,                "VirtualSpace::_low") \
    X(space_high,               "VirtualSpace::_high") \
    X(heap_block_size,          "HeapBlock") \
    X(heap_block_used,          "HeapBlock::Header::_used") \
    X(blob_name,                "CodeBlob::_name") \
    X(blob_size,                "CodeBlob::_size") \
    X(blob_frame_words,         "CodeBlob::_frame_size") \
    X(blob_frame_complete,      "CodeBlob::_frame_complete_offset") \
    X(blob_code_begin,          "CodeBlob::_code_begin") \
    X(blob_code_offset,         "CodeBlob::_code_offset") \
    X(blob_data_offset,         "CodeBlob::_data_offset") \
    X(blob_mutable_data,        "CodeBlob::_mutable_data") \
    X(blob_relocation_size,     "CodeBlob::_relocation_size") \
    X(nmethod_method,           "nmethod::_method", "CompiledMethod::_method") \
    X(nmethod_immutable_data,   "nmethod::_immutable_data") \
    X(nmethod_pcs_offset,       "nmethod::_scopes_pcs_offset") \
    X(nmethod_pcs_end_offset,   "nmethod::_dependencies_offset") \
    X(nmethod_scopes_offset,    "nmethod::_scopes_data_offset") \
    X(nmethod_scopes_begin,     "CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_begin") \
    X(nmethod_metadata_offset,  "nmethod::_metadata_offset") \
    X(nmethod_original_pc,      "nmethod::_orig_pc_offset") \
    X(nmethod_lock_count,       "nmethod::_lock_count") \
    X(method_const,             "Method::_constMethod") \
    X(const_method_pool,        "ConstMethod::_constants") \
    X(const_method_size,        "ConstMethod") \
    X(const_method_code_size,   "ConstMethod::_code_size") \
    X(const_method_flags,       "ConstMethod::_flags", "ConstMethod::_flags._flags") \
    X(has_lines_flag,           "ConstMethod::_has_linenumber_table", "ConstMethodFlags::_misc_has_linenumber_table") \
    X(const_method_name,        "ConstMethod::_name_index") \
    X(pool_holder,              "ConstantPool::_pool_holder") \
    X(pool_cache,               "ConstantPool::_cache") \
    X(cache_size,               "ConstantPoolCache") \
    X(cache_calls,              "ConstantPoolCache::_resolved_method_entries") \
    X(call_size,                "ResolvedMethodEntry", "ConstantPoolCacheEntry") \
    X(call_pool_index,          "ResolvedMethodEntry::_cpool_index", "ConstantPoolCacheEntry::_indices") \
    X(thread_object,            "JavaThread::_threadObj") \
    X(thread_allocated_bytes,   "Thread::_allocated_bytes") \
    X(thread_tlab,              "Thread::_tlab") \
    X(tlab_top,                 "ThreadLocalAllocBuffer::_top") \
    X(thread_name,              "NamedThread::_name") \
    X(processed_thread,         "NamedThread::_processed_thread") \
    X(oop_handle,               "OopHandle::_obj") \
    X(oop_base,                 "CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base") \
    X(oop_shift,                "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift") \
    X(class_base,               "CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base", \
                                "Universe::_narrow_klass._base") \
    X(class_shift,              "CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift", \
                                "Universe::_narrow_klass._shift") \
    X(compact_class_shift,      "markWord::klass_shift") \
    X(thread_class,             "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]", \
                                "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]") \
    X(class_mirror,             "Klass::_java_mirror") \
    X(class_name,               "Klass::_name") \
    X(class_state,              "InstanceKlass::_init_state") \
    X(class_initializer,        "InstanceKlass::_init_thread") \
    X(class_being_initialized,  "InstanceKlass::being_initialized") \
    X(class_initialized,        "InstanceKlass::fully_initialized") \
    X(class_loader_data,        "Klass::_class_loader_data", "InstanceKlass::_class_loader_data") \
    X(loader_classes,           "ClassLoaderData::_klasses") \
    X(class_next,               "Klass::_next_link") \
    X(class_super,              "Klass::_super") \
    X(class_layout_helper,      "Klass::_layout_helper") \
    X(class_constants,          "InstanceKlass::_constants") \
    X(class_fields,             "InstanceKlass::_fields") \
    X(class_field_count,        "InstanceKlass::_java_fields_count") \
    X(class_field_stream,       "InstanceKlass::_fieldinfo_stream") \
    X(field_initialized,        "FieldInfo::FieldFlags::_ff_initialized") \
    X(field_generic,            "FieldInfo::FieldFlags::_ff_generic") \
    X(field_contended,          "FieldInfo::FieldFlags::_ff_contended") \
    X(field_flat,               "FieldInfo::FieldFlags::_ff_flat") \
    X(field_null_marker,        "FieldInfo::FieldFlags::_ff_null_marker") \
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

// The bit that a constant numbers, or none if the constant is missing.
static inline uint32_t layout_bit(uint64_t number)
{
    return number < 32 ? UINT32_C(1) << number : 0;
}

static inline bool layout_has(uint64_t value)
{
    return value != LAYOUT_MISSING;
}

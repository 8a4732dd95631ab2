// Every symbol of libjvm that we use. Which of them a build has decides how it is traced; its version never
// does.
#pragma once

#include "runtime/target.h"
#include "symbols/symbol_search.h"

// clang-format off
#define HOTSPOT_SYMBOLS(X) \
    X(SAFEPOINT_BEGIN,        "_ZN14RuntimeService22record_safepoint_beginE*") \
    X(SAFEPOINT_SYNCHRONIZED, "_ZN14RuntimeService29record_safepoint_synchronizedE*") \
    X(SAFEPOINT_END,          "_ZN14RuntimeService20record_safepoint_endE*") \
    X(BEGIN_TIME,             "_ZN16SafepointTracing29_last_safepoint_begin_time_nsE") \
    X(SYNC_TIME,              "_ZN16SafepointTracing28_last_safepoint_sync_time_nsE") \
    X(END_TIME,               "_ZN16SafepointTracing27_last_safepoint_end_time_nsE") \
    X(CLEANUP_TIME,           "_ZN16SafepointTracing31_last_safepoint_cleanup_time_nsE") \
    X(LEAVE_TIME,             "_ZN16SafepointTracing29_last_safepoint_leave_time_nsE") \
    X(OPERATION_COUNTER,      "_ZN8VMThread35_perf_accumulated_vm_operation_timeE") \
    X(OPERATION_TYPE,         "_ZN16SafepointTracing13_current_typeE") \
    X(OPERATION_OBJECT,       "_ZN8VMThread17_cur_vm_operationE") \
    X(OPERATION_NAMES,        "_ZN12VM_Operation6_namesE") \
    X(THREAD_DUMP_VTABLE,     "_ZTV13VM_ThreadDump") \
    X(THREAD_DUMP_TYPE,       "_ZNK13VM_ThreadDump4typeEv") \
    X(CLOSE_SCOPE,            "ScopedMemoryAccess_closeScope") \
    X(EXECUTE_OPERATION,      "_ZN8VMThread7executeEP12VM_Operation") \
    X(GEN_ALLOCATION,         "_ZTV26VM_GenCollectForAllocation") \
    X(SERIAL_ALLOCATION,      "_ZTV29VM_SerialCollectForAllocation") \
    X(PARALLEL_ALLOCATION,    "_ZTV31VM_ParallelCollectForAllocation") \
    X(PARALLEL_ALLOCATION_21, "_ZTV29VM_ParallelGCFailedAllocation") \
    X(G1_ALLOCATION,          "_ZTV25VM_G1CollectForAllocation") \
    X(G1_ALLOCATION_8,        "_ZTV23VM_G1IncCollectionPause") \
    X(G1_HUMONGOUS_REQUEST_8, "_ZN15G1CollectedHeap28attempt_allocation_humongousEmPjS0_") \
    X(OBJECT_ALLOCATOR,       "_ZTV12ObjAllocator") \
    X(ARRAY_ALLOCATOR,        "_ZTV17ObjArrayAllocator") \
    X(Z_COLLECT,              "_ZN14ZCollectedHeap7collectEN7GCCause5CauseE") \
    X(X_COLLECT,              "_ZN14XCollectedHeap7collectEN7GCCause5CauseE") \
    X(SHENANDOAH_COLLECT,     "_ZN14ShenandoahHeap7collectEN7GCCause5CauseE") \
    X(Z_CLASS_SPACE,          "_ZN14ZCollectedHeap34satisfy_failed_metadata_allocationE*") \
    X(X_CLASS_SPACE,          "_ZN14XCollectedHeap34satisfy_failed_metadata_allocationE*") \
    X(SHENANDOAH_CLASS_SPACE, "_ZN14ShenandoahHeap34satisfy_failed_metadata_allocationE*") \
    X(HANDSHAKE_ALL,          "_ZTV22VM_HandshakeAllThreads") \
    X(HANDSHAKE_OPERATION,    "_ZTV18HandshakeOperation") \
    X(HANDSHAKE_ONE,          "_ZN9Handshake7executeEP16HandshakeClosureP17ThreadsListHandleP10JavaThread") \
    X(HANDSHAKE_ONE_17,       "_ZN9Handshake7executeEP16HandshakeClosureP10JavaThread") \
    X(POLL_ARMED,             "_ZN18SafepointMechanism22_poll_page_armed_valueE") \
    X(POLL_DISARMED,          "_ZN18SafepointMechanism25_poll_page_disarmed_valueE") \
    X(LOCKER_WAIT,            "_ZN8GCLocker17stall_until_clearEv") \
    X(LOCKER_WAIT_8,          "_ZN9GC_locker17stall_until_clearEv") \
    X(LOCKER_LEAVE,           "_ZN8GCLocker10jni_unlockEP10JavaThread") \
    X(LOCKER_LEAVE_8,         "_ZN9GC_locker10jni_unlockEP10JavaThread") \
    X(LOCKER_COUNT,           "_ZN8GCLocker15_jni_lock_countE") \
    X(LOCKER_COUNT_8,         "_ZN9GC_locker15_jni_lock_countE") \
    X(LOCKER_IS_WANTED,       "_ZN8GCLocker9_needs_gcE") \
    X(LOCKER_POLL,            "_ZN8GCLocker5blockEv") \
    X(LOCKER_ENTER_SLOWLY,    "_ZN8GCLocker10enter_slowEP10JavaThread") \
    X(Z_CRITICAL_COUNT,       "_ZN12ZJNICritical6_countE") \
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
    X(GC_START,               "_ZN8GCTracer15report_gc_startE*") \
    X(GC_END_WIDE_TICKS,      "_ZN8GCTracer13report_gc_endERK11TimeInstantI30Composite*") \
    X(GC_END_COUNTER_TICKS,   "_ZN8GCTracer13report_gc_endERK11TimeInstantI21Counter*") \
    X(GC_END_PLAIN_TICKS,     "_ZN8GCTracer13report_gc_endERK5Ticks*") \
    X(HEAP_SUMMARY,           "_ZNK8GCTracer22report_gc_heap_summaryE*") \
    X(CAUSE_TO_STRING,        "_ZN7GCCause9to_stringENS_5CauseE") \
    X(NEXT_GC_ID,             "_ZN4GCId8_next_idE") \
    X(GC_ID_OF_THREAD,        "_ZN4GCId7currentEv") \
    X(TIMER_START,            "_ZN7GCTimer17register_gc_startE*") \
    X(CONCURRENT_TIMER,       "_ZTV17ConcurrentGCTimer") \
    X(CONCURRENT_PHASE_START, "_ZN17ConcurrentGCTimer28register_gc_concurrent_startE*") \
    X(VIRTUAL_PHASE,          "_ZTV10PausePhase") \
    X(PROMOTION_FAILED,       "_ZNK13YoungGCTracer23report_promotion_failedE*") \
    X(PROMOTION_FAILED_8,     "_ZN13YoungGCTracer23report_promotion_failedE*") \
    X(EVACUATION_FAILED,      "_ZN11G1NewTracer24report_evacuation_failedE*") \
    X(CONCURRENT_FAILURE,     "_ZN11OldGCTracer30report_concurrent_mode_failureEv") \
    X(CMS_PHASE_START,        "_ZN18CMSPhaseAccountingC2E*") \
    X(CMS_PHASE_END,          "_ZN18CMSPhaseAccountingD2Ev") \
    X(G1_YOUNG_TYPE,          "_ZN11G1NewTracer14report_yc_typeE8G1YCType") \
    X(G1_PAUSE_TYPE,          "_ZN11G1NewTracer21report_young_gc_pauseE13G1GCPauseType") \
    X(G1_STATE_PAUSE,         "_ZN11G1NewTracer21report_young_gc_pauseEN16G1CollectorState5PauseE") \
    X(G1_PAUSE_NAMES,         "_ZZN16G1CollectorState9to_stringENS_5PauseEE13pause_strings") \
    X(G1_HUMONGOUS,           "_ZN15G1CollectedHeap41humongous_obj_allocate_initialize_regionsE*") \
    X(G1_TIMES_START_8,       "_ZN14G1GCPhaseTimes13note_gc_startEj*") \
    X(G1_SUMMARY,             "_ZTV13G1HeapSummary") \
    X(G1_PRINT,               "_ZN14G1GCPhaseTimes5printE*") \
    X(G1_PRINT_PRE,           "_ZNK14G1GCPhaseTimes33print_pre_evacuate_collection_setE*") \
    X(G1_PRINT_EVACUATE,      "_ZNK14G1GCPhaseTimes29print_evacuate_collection_setE*") \
    X(G1_PRINT_INITIAL,       "_ZNK14G1GCPhaseTimes37print_evacuate_initial_collection_setE*") \
    X(G1_PRINT_OPTIONAL,      "_ZNK14G1GCPhaseTimes38print_evacuate_optional_collection_setE*") \
    X(G1_PRINT_POST,          "_ZNK14G1GCPhaseTimes34print_post_evacuate_collection_setE*") \
    X(SHENANDOAH_SUCCESS,     "_ZN25ShenandoahCollectorPolicy25record_success_concurrentE*") \
    X(SHENANDOAH_OLD_SUCCESS, "_ZN25ShenandoahCollectorPolicy18record_success_oldE*") \
    X(SHENANDOAH_IN_FULL,     "_ZN14ShenandoahHeap23set_full_gc_in_progressEb") \
    X(SHENANDOAH_IN_DEGENERATED, "_ZN14ShenandoahHeap30set_degenerated_gc_in_progressEb") \
    X(ALLOC_FAILURE,          "_ZN23ShenandoahControlThread20handle_alloc_failureER22ShenandoahAllocRequest") \
    X(ALLOC_FAILURE_MAY_WAIT_22, "_ZN23ShenandoahControlThread20handle_alloc_failureER22ShenandoahAllocRequestb") \
    X(ALLOC_FAILURE_MAY_WAIT, "_ZN20ShenandoahController20handle_alloc_failureE*") \
    X(Z_STALL_END,            "_ZNK18ZStatCriticalPhase12register_endER*") \
    X(X_STALL_END,            "_ZNK18XStatCriticalPhase12register_endER*") \
    X(Z_GEN_STALL_END,        "_ZNK18ZStatCriticalPhase12register_endEP*") \
    X(EXITED_ALLOCATED_BYTES, "_ZN13ThreadService23_exited_allocated_bytesE") \
    X(DEF_NEW_TRACER,         "_ZTV12DefNewTracer") \
    X(PAR_NEW_TRACER,         "_ZTV12ParNewTracer") \
    X(SCAVENGE_TRACER,        "_ZTV22ParallelScavengeTracer") \
    X(G1_NEW_TRACER,          "_ZTV11G1NewTracer") \
    X(SERIAL_OLD_TRACER,      "_ZTV15SerialOldTracer") \
    X(PARALLEL_OLD_TRACER,    "_ZTV17ParallelOldTracer") \
    X(G1_FULL_TRACER,         "_ZTV14G1FullGCTracer") \
    X(G1_OLD_TRACER,          "_ZTV11G1OldTracer") \
    X(CMS_TRACER,             "_ZTV9CMSTracer") \
    X(SHENANDOAH_TRACER,      "_ZTV16ShenandoahTracer") \
    X(Z_TRACER,               "_ZTV7ZTracer") \
    X(X_TRACER,               "_ZTV7XTracer") \
    X(Z_MINOR_TRACER,         "_ZTV12ZMinorTracer") \
    X(Z_MAJOR_TRACER,         "_ZTV12ZMajorTracer") \
    X(VM_THREAD,              "_ZN8VMThread10_vm_threadE") \
    X(VM_THREAD_CLASS,        "_ZTV8VMThread") \
    X(JAVA_THREAD_CLASS,      "_ZTV10JavaThread") \
    X(WORKER_CLASS,           "_ZTV12WorkerThread") \
    X(GANG_WORKER_CLASS,      "_ZTV10GangWorker") \
    X(YIELDING_WORKER_CLASS,  "_ZTV26YieldingFlexibleGangWorker") \
    X(TASK_THREAD_CLASS,      "_ZTV12GCTaskThread") \
    X(CMS_THREAD_CLASS,       "_ZTV25ConcurrentMarkSweepThread") \
    X(MARK_THREAD_CLASS,      "_ZTV20ConcurrentMarkThread") \
    X(G1_MARK_THREAD_CLASS,   "_ZTV22G1ConcurrentMarkThread") \
    X(SHENANDOAH_THREAD_CLASS, "_ZTV23ShenandoahControlThread") \
    X(SHENANDOAH_GEN_THREAD_CLASS, "_ZTV35ShenandoahGenerationalControlThread") \
    X(Z_DRIVER_CLASS,         "_ZTV7ZDriver") \
    X(X_DRIVER_CLASS,         "_ZTV7XDriver") \
    X(Z_MINOR_DRIVER_CLASS,   "_ZTV12ZDriverMinor") \
    X(Z_MAJOR_DRIVER_CLASS,   "_ZTV12ZDriverMajor") \
    X(COMPILER_THREAD_CLASS,  "_ZTV14CompilerThread") \
    X(SERVICE_THREAD_CLASS,   "_ZTV13ServiceThread") \
    X(AGENT_THREAD_CLASS,     "_ZTV16JvmtiAgentThread") \
    X(SWEEPER_THREAD_CLASS,   "_ZTV22CodeCacheSweeperThread") \
    X(SAFEPOINT_STATE,        "_ZN20SafepointSynchronize6_stateE") \
    X(THREADS_LOCK,           "Threads_lock") \
    X(PAUSE_TIMER,            "_ZTV10STWGCTimer") \
    X(MARK_SWEEP_TIMER,       "_ZN9MarkSweep9_gc_timerE") \
    X(SERIAL_FULL_TIMER,      "_ZN12SerialFullGC9_gc_timerE") \
    X(PARALLEL_FULL_TIMER,    "_ZN17PSParallelCompact9_gc_timerE") \
    X(Z_STALL_START,          "_ZNK18ZStatCriticalPhase14register_startE*") \
    X(X_STALL_START,          "_ZNK18XStatCriticalPhase14register_startE*") \
    X(PARK_BLOCKER_OFFSET,    "_ZN16java_lang_Thread20_park_blocker_offsetE") \
    X(RESET_WAIT_COUNTS,      "_ZN13ThreadService27reset_contention_count_statEP10JavaThread") \
    X(USE_TLAB,               "UseTLAB") \
    X(INIT_LOCK_OFFSET,       "_ZN15java_lang_Class17_init_lock_offsetE") \
    X(OBJECT_WAITER_OFFSET,   "_ZN23java_lang_VirtualThread20_objectWaiter_offsetE") \
    X(CHUNK_STACK_OFFSET,     "_ZN23InstanceStackChunkKlass16_offset_of_stackE") \
    X(JAVA_THREAD_OFFSET,     "_ZN16java_lang_Thread13_eetop_offsetE") \
    X(THREAD_NAME_OFFSET,     "_ZN16java_lang_Thread12_name_offsetE") \
    X(STRING_VALUE_OFFSET,    "_ZN16java_lang_String13_value_offsetE") \
    X(STRING_VALUE_OFFSET_11, "_ZN16java_lang_String12value_offsetE") \
    X(Z_OFFSET_MASK,          "ZAddressOffsetMask") \
    X(X_OFFSET_MASK,          "XAddressOffsetMask") \
    X(Z_BAD_MASK,             "ZAddressWeakBadMask") \
    X(X_BAD_MASK,             "XAddressWeakBadMask") \
    X(Z_LOAD_BAD_MASK,        "ZPointerLoadBadMask") \
    X(Z_OFFSET_LIMIT,         "ZAddressOffsetMax") \
    X(X_OFFSET_LIMIT,         "XAddressOffsetMax") \
    X(Z_YOUNG_COLOURS,        "ZPointerRemappedYoungMask") \
    X(Z_OLD_COLOURS,          "ZPointerRemappedOldMask") \
    X(Z_YOUNG,                "_ZN11ZGeneration6_youngE") \
    X(Z_OLD,                  "_ZN11ZGeneration4_oldE") \
    X(Z_HEAP_ITSELF,          "_ZN5ZHeap5_heapE") \
    X(X_HEAP_ITSELF,          "_ZN5XHeap5_heapE") \
    X(COMPRESSED_OOPS,        "UseCompressedOops") \
    X(COMPRESSED_CLASSES,     "UseCompressedClassPointers") \
    X(COMPACT_HEADERS,        "UseCompactObjectHeaders") \
    X(ASYNC_LOGGING,          "_ZN16LogConfiguration11_async_modeE") \
    X(STUBS,                  "_ZN12StubCodeDesc5_listE") \
    X(INTS,                   "gHotSpotVMIntConstants") \
    X(INT_STRIDE,             "gHotSpotVMIntConstantEntryArrayStride") \
    X(INT_NAME_AT,            "gHotSpotVMIntConstantEntryNameOffset") \
    X(INT_VALUE_AT,           "gHotSpotVMIntConstantEntryValueOffset") \
    X(LONGS,                  "gHotSpotVMLongConstants") \
    X(LONG_STRIDE,            "gHotSpotVMLongConstantEntryArrayStride") \
    X(LONG_NAME_AT,           "gHotSpotVMLongConstantEntryNameOffset") \
    X(LONG_VALUE_AT,          "gHotSpotVMLongConstantEntryValueOffset") \
    X(TYPES,                  "gHotSpotVMTypes") \
    X(TYPE_STRIDE,            "gHotSpotVMTypeEntryArrayStride") \
    X(TYPE_NAME_AT,           "gHotSpotVMTypeEntryTypeNameOffset") \
    X(TYPE_SIZE_AT,           "gHotSpotVMTypeEntrySizeOffset") \
    X(FIELD_IS_STATIC_AT,     "gHotSpotVMStructEntryIsStaticOffset") \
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

void hotspot_symbols_load(struct hotspot_symbols *symbols, const struct target *target);

// The address in the process, or 0 if this build lacks the symbol.
uint64_t hotspot_address(const struct hotspot_symbols *symbols, enum hotspot_symbol symbol);

// Whether the first word of an object says that it is of the class with this vtable.
bool hotspot_is_vtable(const struct hotspot_symbols *symbols, enum hotspot_symbol vtable, uint64_t word);

// A vtable's symbol starts two words before the entries that objects point to.
#define VTABLE_HEADER_BYTES 16

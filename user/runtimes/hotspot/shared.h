// What the kernel side and user space share about HotSpot.
#pragma once

#include "bpf/shared/events.h"

enum hotspot_probe {
    PROBE_SAFEPOINT_BEGIN,
    PROBE_SAFEPOINT_SYNCHRONIZED,
    PROBE_SAFEPOINT_END,
    PROBE_GC_START,
    PROBE_GC_END,
    PROBE_HEAP_SUMMARY,
    PROBE_HEAP_USED,
    PROBE_TIMER_START,
    PROBE_G1_TIMES,
    PROBE_G1_PAUSE_TYPE,
    PROBE_G1_HUMONGOUS,
    PROBE_EVACUATION_FAILED,
    PROBE_PROMOTION_FAILED,
    PROBE_CONCURRENT_MODE_FAILURE,
    PROBE_CYCLE_SUCCEEDED,
    PROBE_CMS_PHASE_START,
    PROBE_CMS_PHASE_END,
    PROBE_Z_STALL_START,
    PROBE_Z_STALL_END,
    PROBE_Z_GENERATIONAL_STALL_END,
    PROBE_ALLOCATION_FAILURE,
    PROBE_OPERATION_REQUEST,
    PROBE_CYCLE_REQUEST,
    PROBE_CLASS_SPACE_REQUEST,
    PROBE_HUMONGOUS_REQUEST,
    PROBE_HANDSHAKE,
    PROBE_LOCKER_WAIT,
    PROBE_LOCKER_LEAVE,
};

// The kinds of EVENT_RUNTIME.
enum hotspot_event {
    EVENT_GC,
    // These are copy_events.
    EVENT_TIMER_PHASES,
    EVENT_CYCLE_PAUSE_PHASES,
    EVENT_G1_FIELDS,
    EVENT_G1_WORKER_TIMES,
    EVENT_G1_WORK_COUNTS,
    // These are caller_events.
    EVENT_OPERATION_REQUEST, // its subject is the operation's address
    EVENT_CYCLE_REQUEST,     // the number of the cause, or CAUSE_OF_CLASS_SPACE
    EVENT_HANDSHAKE_REQUEST, // the address of the handshake's name
    EVENT_LOCKER_LEFT,
    EVENT_HANDSHAKE,
    // These are only headers.
    EVENT_LOCKER_IS_SLOW,    // under ZGC, only that it may be
    EVENT_HANDSHAKE_IS_SLOW, // its time is when the waiting began
};

#define MAX_THREAD_CLASSES 20
#define MAX_G1_WORKERS 256
#define MAX_COPY_BYTES 16384
#define MAX_STRING_CHARACTERS 256

// How one JVM stores references to objects, and their classes.
struct reference_format {
    __u64 base;
    __u64 identity_mask; // leaves out ZGC's colours
    __u8 shift;
    __u8 compressed;
    __u8 shifted; // generational ZGC keeps its colours in the low bits
    __u8 has_fixed_shift;
    __u8 by_handle; // from JDK 16, the JVM's own structures point to a place that points to the object
    __u8 compressed_classes;
    __u8 compact_headers;
};

static inline __u32 java_array_length_offset(const struct reference_format *format)
{
    return format->compact_headers ? 8 : format->compressed_classes ? 12 : 16;
}

#define Z_REMAPPED_BITS 0xf000

static inline __u64 java_address(const struct reference_format *format, __u64 reference)
{
    if (!format->shifted)
        return reference;
    return format->has_fixed_shift ? reference >> 16
           : reference & 0x1000    ? reference >> 13
           : reference & 0x2000    ? reference >> 14
           : reference & 0x4000    ? reference >> 15
                                   : reference >> 16;
}

#define COMPACT_CLASS_SHIFT 42

// HotSpot's OSThread states.
enum os_thread_state {
    OS_THREAD_RUNNABLE = 2,
    OS_THREAD_MONITOR_WAIT = 3,
    OS_THREAD_CONDITION_WAIT = 4,
    OS_THREAD_OBJECT_WAIT = 5,
};

// Where things are in one JVM: addresses, unless the name says offset. 0 stands for what this build lacks.
struct hotspot_config {
    // The JVM's own clock readings for the latest safepoint, from JDK 13.
    __u64 begin_time;
    __u64 sync_time;
    __u64 end_time;
    __u64 cleanup_time; // until JDK 22, when the clean-up ended
    __u64 leave_time;   // in recent updates, when the operation did
    // Without those: a counter of the nanoseconds spent in operations.
    __u64 operation_counter;
    // The current operation. From JDK 13 there is a number for it too.
    __u64 operation_object;
    __u64 operation_type;
    __u64 operation_type_method_offset;

    __u64 thread_offset;         // of the JVM's Thread pointer, from the thread pointer
    __u64 thread_key_plus_one;   // if set, what is there is a table that has the pointer at this key
    __u64 start_argument_offset; // from the thread pointer too: the same again, in the threads that the JVM
                                 // started
    struct {
        __u64 vtable;
        __u64 role;
    } thread_classes[MAX_THREAD_CLASSES];

    // From a thread to the Java lock that it waits for.
    __u32 os_thread_offset;
    __u32 os_thread_state_offset;
    __u32 thread_state_offset;
    __u32 safe_states; // a bit for each state in which a safepoint need not wait for the thread
    __u32 anchor_offset;
    __u32 pending_monitor_offset;
    __u32 waiting_monitor_offset;
    __u32 initializers_wait_natively; // as from JDK 19 to 22, but for later updates of 21
    __u32 monitor_object_offset;
    __u32 thread_object_offset;
    __u64 park_blocker_offset_variable; // it is set only once the JVM has loaded java.lang.Thread
    __u32 statistics_offset;            // of the pointer to the thread's count of waits for monitors
    __u32 allocation_mark_offset;       // of a word that changes whenever the thread allocates
    __u32 moves_between_pauses;         // the collector moves objects while the application runs
    struct reference_format references;

    // The same, from a java.lang.Thread to its name's characters. Only for collectors that stall threads.
    __u64 name_offset_variable;
    __u64 string_value_offset_variable;

    __u64 next_gc_id;
    __u32 thread_gc_id_offset;
    __u32 ticks_bytes;
    __u32 timer_phase_bytes;
    __u32 array_data_offset; // in a GrowableArray
    __u64 concurrent_timer_vtable;

    // Where a heap summary has the bytes in eden and in the survivors.
    __u32 summary_eden_offset;
    __u32 summary_survivor_offset;
    // For the heaps whose summary lacks them: the addresses of the pointers to those spaces.
    __u64 eden_space;
    __u64 survivor_space;
    __u32 space_bottom_offset;
    __u32 space_top_offset;

    __u64 heap_used; // Shenandoah's own count

    __u64 g1_unwanted_arrays; // a bit for each, set once user space has seen their titles
    __u32 g1_arrays_offset;   // in G1GCPhaseTimes
    __u32 g1_fields_bytes;
    __u32 allocation_failure_may_not_wait; // its third argument says

    // What a thread asks the VM thread for. The first three are vtables.
    __u64 allocation_operations[2];
    __u64 handshake_operation;
    __u64 allocators[2];
    __u64 large_words;            // the size from which an object is to blame for a collection
    __u32 operation_words_offset; // where there are no allocators

    __u32 locker_is_polled; // from JDK 25 one thread polls for the critical regions to end
    __u64 locker_count;     // before that, of the threads that are in one
};

_Static_assert(sizeof(struct hotspot_config) <= RUNTIME_CONFIG_BYTES, "it must fit in a target_config");

static inline int java_thread_is_safe(const struct hotspot_config *jvm, __u32 state)
{
    return state < 32 && jvm->safe_states >> state & 1;
}

#define GC_ID_UNKNOWN (~0U)
#define SIZE_UNKNOWN (~0ULL)

// One of the collector's own reports.
struct gc_event {
    struct event_header header;
    __u32 probe;
    __u32 thread_gc_id;
    __u32 next_gc_id;
    __u64 object; // `this`
    __u64 vtable;
    __u64 argument;
    __u64 request; // for PROBE_GC_START in a pause, the address of the operation
    // On the JVM's clock, in nanoseconds. The end is for PROBE_GC_END alone.
    __s64 start_ticks;
    __s64 end_ticks;
    __u64 gc_cpu_ns[POOL_COUNT];
    __u64 pause_gc_cpu_ns; // the part of that in the latest pause
    // For PROBE_HEAP_SUMMARY.
    __u64 heap_bytes;
    __u64 eden_bytes;
    __u64 survivor_bytes;
    __u64 humongous_bytes; // allocated so far
};

// A piece of the JVM's memory.
struct copy_event {
    struct event_header header;
    __u64 titles[2]; // of a G1 worker array: one of them points to its name
    __u32 size;
    __u32 position; // of a G1 worker array among them all
    __u8 bytes[];
};

#define CAUSE_OF_CLASS_SPACE (~0ULL)

// A thread, at the moment when it asked the JVM for something.
struct caller_event {
    struct event_header header;
    struct caller_request {
        __u64 subject;
        // The object that it may have been allocating. Either is 0 if unknown.
        __u64 class;
        __u64 words;
    } request;
    struct capture capture;
};

// The header has its start.
struct handshake_event {
    struct event_header header;
    __u64 total_ns;
    __u64 name;
    struct thread_identity thread;
};

// What the kernel side and user space share about CoreCLR.
#pragma once

#include "bpf/shared/events.h"

enum coreclr_probe {
    PROBE_SUSPEND_BEGIN,
    PROBE_SUSPEND_END,
    PROBE_RESTART_END,
    PROBE_CORECLR_GC_START,
    PROBE_CORECLR_GC_END,
    PROBE_CORECLR_COLLECT,
    PROBE_CORECLR_TRIGGER,
    PROBE_CORECLR_WAIT,
    PROBE_CORECLR_SERVER_WAIT, // its first argument is a heap
};

// The kinds of EVENT_RUNTIME.
enum coreclr_event {
    EVENT_CORECLR_GC,
    EVENT_CORECLR_RECORDS,
    EVENT_CORECLR_REQUEST,
};

#define CORECLR_GC_COPIES 2

#define CORECLR_SUSPEND_FOR_GC 1
#define CORECLR_SUSPEND_FOR_GC_PREP 6
#define CORECLR_SUSPENDS_FOR_GC(reason)                                                                      \
    ((reason) == CORECLR_SUSPEND_FOR_GC || (reason) == CORECLR_SUSPEND_FOR_GC_PREP)

#define CORECLR_GC_FOR_LARGE_OBJECT(reason) ((reason) == 4 || (reason) == 6)

// A wait for a background collection has this reason unless it is an allocation's.
#define CORECLR_WAIT_WITHOUT_REASON (-1)

// Offsets in the runtime's Thread.
struct coreclr_thread_layout {
    __u32 tid;           // in its own PID namespace
    __u32 state;         // the flags below, and after them a word that is set while it runs managed code
    __u32 blocking_lock; // that it waits for while another thread compiles a method or initializes a class
    __u32 blocking_item;
    __u32 contentions; // how many times it has waited to enter a monitor
};

#define CORECLR_THREAD_IS_BACKGROUND 0x200
#define CORECLR_THREAD_IS_POOL_WORKER 0x1000000
#define CORECLR_THREAD_IS_IN_WAIT 0x2000000 // that managed code asked for
// From the state. The second points to where on its stack it left managed code.
#define CORECLR_MANAGED_MODE_OFFSET 4
#define CORECLR_LAST_FRAME_OFFSET 8

// On a thread's stack while it waits to enter a monitor, or in Monitor.Wait.
struct coreclr_blocking_item {
    __u64 monitor;
    __u64 domain;
    __u32 is_waiting_for_pulse;
    __u32 timeout_ms;
};

struct coreclr_blocking_lock {
    __u64 holder; // a Thread
    __u64 list;
    __u64 subject; // a MethodTable, or for a method a small number in the low half
};

#define CORECLR_IS_CLASS(subject) ((__u32)(subject) > 2 || !(__u32)(subject))
// In a key, it marks the class as one whose initializer is waited for.
#define CORECLR_INITIALIZER 1
// The collector borrows the low bits of an object's first word.
#define CORECLR_CLASS_MASK (~7ULL)
#define CORECLR_SYNC_INDEX_MASK 0x3ffffff
#define CORECLR_SYNC_ENTRY_BYTES 16
#define CORECLR_SYNC_OBJECT_OFFSET 8

// For a capture's in_runtime_wait.
enum coreclr_wait {
    CORECLR_NO_WAIT,
    CORECLR_WAIT_IN_RUNTIME,
    CORECLR_WAIT_FOR_PULSE,
    CORECLR_WAIT_OTHER, // a sleep, a join or a wait for an event
};

#define CORECLR_MAX_HEAPS 256

// Each part is 0 if it is not known.
struct coreclr_config {
    __u64 gc_settings[CORECLR_GC_COPIES]; // addresses
    struct coreclr_thread_layout thread;
    __u32 tls_entry;         // the library's, in a thread's table of TLS blocks
    __u32 tls_offset;        // of the Thread in that block
    __u32 sync_index_offset; // in a monitor
    __u64 sync_table;        // the variable that points to it
    __u64 blocking_records;
    // Two neighbouring words count the bytes allocated. A server has them in each heap, at this offset.
    __u64 allocation_counters;
    __u64 heaps, heap_count; // variables
};

// The start of the collector's gc_mechanisms, which is the same from .NET 6 to 10.
struct coreclr_gc_settings {
    __u64 index;
    __u32 generation;
    __u32 unused_1[4];
    __u32 concurrent;
    __u32 unused_2[7];
    __u32 reason;
    __u32 unused_3[2];
    __u32 interrupts_background;
};

// What GCMemoryInfo is made from.
struct coreclr_gc_record {
    __u64 index;
    __u64 committed_bytes;
    __u64 promoted_bytes;
    __u64 unused_1[5];
    struct {
        __u64 before_bytes;
        __u64 unused[3];
    } generations[5];
    __u64 after_bytes;
    __u64 fragmented_bytes;
    __u64 unused_2;
};

struct coreclr_gc_event {
    struct event_header header;
    __u64 background_cpu_ns; // so far
    __u64 allocated_bytes;   // so far, or 0
    __u64 is_end;
    struct coreclr_gc_settings settings;
};

// It comes before a pause that had a blocking collection.
struct coreclr_records_event {
    struct event_header header;
    struct coreclr_gc_record records[2]; // of the latest young one and the latest full one
};

// A thread has called GC.Collect, or needs a collection for a large object. The capture is left out if there
// have been too many.
struct coreclr_request_event {
    struct event_header header;
    __u32 is_for_large_object;
    __u32 has_capture;
    struct thread_identity thread;
    struct capture capture[];
};

// The reports that every HotSpot collector makes to its GCTracer, logging or not. They are passed on as they
// are, and user space works out what they mean.
#pragma once

#include "bpf/runtimes/hotspot/copies.bpf.h"

#define SUMMARY_USED_OFFSET 32

static __always_inline __u32 thread_gc_id(const struct hotspot_config *jvm, __u64 thread)
{
    __u32 id;
    if (!thread || !jvm->thread_gc_id_offset ||
        bpf_probe_read_user(&id, sizeof(id), (void *)(thread + jvm->thread_gc_id_offset)))
        return GC_ID_UNKNOWN;
    return id;
}

// A GCTimer holds its vtable, its start, its end, and then its TimePartitions.
static __always_inline __u64 partitions_of(const struct process_state *process, __u64 timer)
{
    return timer + sizeof(void *) + 2 * jvm_config(process)->ticks_bytes;
}

// TimePartitions starts with a pointer to its array of phases, which starts with its length.
static __always_inline __u32 cycle_phase_count(const struct process_state *process)
{
    return jvm_state(process)->cycle_timer
               ? user_u32(user_u64(partitions_of(process, jvm_state(process)->cycle_timer)))
               : 0;
}

// The collector has timed its phases already. Reading its table once costs far less than a probe on each.
static __always_inline void emit_timer_phases(struct process_state *process, enum hotspot_event kind,
                                              __u64 partitions, __u64 first)
{
    const struct hotspot_config *jvm = jvm_config(process);
    __u64 array = user_u64(partitions), count = user_u32(array);
    // Fewer than before: a new cycle has emptied the table, and all that it holds is new.
    first = count < first ? 0 : first;
    if (!jvm->timer_phase_bytes || count == first)
        return;
    struct copy_request request = {
        .address = user_u64(array + jvm->array_data_offset) + first * jvm->timer_phase_bytes,
        .size = (count - first) * jvm->timer_phase_bytes,
    };
    emit_copy(process->index, kind, &request);
}

static __always_inline __u64 young_bytes(const struct hotspot_config *jvm, __u64 summary, __u32 offset,
                                         __u64 space_pointer)
{
    if (offset)
        return user_u64(summary + offset);
    __u64 space = space_pointer ? user_u64(space_pointer) : 0;
    return space ? user_u64(space + jvm->space_top_offset) - user_u64(space + jvm->space_bottom_offset)
                 : SIZE_UNKNOWN;
}

static __always_inline void read_heap_summary(const struct hotspot_config *jvm, __u64 summary,
                                              struct gc_event *event)
{
    event->heap_bytes = user_u64(summary + SUMMARY_USED_OFFSET);
    event->eden_bytes = young_bytes(jvm, summary, jvm->summary_eden_offset, jvm->eden_space);
    event->survivor_bytes = young_bytes(jvm, summary, jvm->summary_survivor_offset, jvm->survivor_space);
}

// Not inlined, so that its event is not on the stack under the deepest calls: Linux 6.1 has little room.
static __noinline void on_gc_report(struct process_state *process, enum hotspot_probe probe,
                                    const struct thread_state *thread, const struct pt_regs *regs,
                                    __u64 now_ns)
{
    const struct hotspot_config *jvm = jvm_config(process);
    if (probe == PROBE_G1_HUMONGOUS) {
        jvm_state(process)->humongous_bytes +=
            CALL_ARG3(regs) * sizeof(void *); // the JVM holds its heap's lock
        return;
    }
    struct gc_event event = {
        .header = {.kind = EVENT_GC, .time_ns = now_ns},
        .probe = probe,
        .object = CALL_ARG0(regs),
        .vtable = user_u64(CALL_ARG0(regs)),
        .argument = CALL_ARG1(regs),
    };
    __u64 third = CALL_ARG2(regs);
    if (probe == PROBE_GC_START || probe == PROBE_GC_END) {
        event.thread_gc_id = thread_gc_id(jvm, thread ? thread->runtime_thread : 0);
        event.next_gc_id = user_u32(jvm->next_gc_id);
        event.gc_cpu_ns[POOL_MAIN] = process->gc_cpu_ns[POOL_MAIN];
        event.gc_cpu_ns[POOL_OLD] = process->gc_cpu_ns[POOL_OLD];
        event.pause_gc_cpu_ns = process->pause.event.workers.ns[ACTIVITY_RUNNING];
    }
    if (probe == PROBE_GC_START) {
        event.start_ticks = user_u64(third);
        process->collection_began_ns = now_ns;
        // Before JDK 13 one safepoint can run several operations, and its cause is this one's.
        if (runs_the_pause(process))
            event.request = process->pause.event.request = user_u64(jvm->operation_object);
    } else if (probe == PROBE_GC_END) {
        event.start_ticks = user_u64(third - 2 * jvm->ticks_bytes);
        event.end_ticks = user_u64(event.argument);
        emit_timer_phases(process, EVENT_TIMER_PHASES, third, 0);
    } else if (probe == PROBE_HEAP_SUMMARY) {
        read_heap_summary(jvm, third, &event);
        event.humongous_bytes = jvm_state(process)->humongous_bytes;
    } else if (probe == PROBE_TIMER_START && event.vtable == jvm->concurrent_timer_vtable) {
        jvm_state(process)->cycle_timer =
            event.object; // a pause that is a step of the cycle has its phases there
    } else if (probe == PROBE_HEAP_USED) {
        event.heap_bytes = user_u64(jvm->heap_used);
    } else if (probe == PROBE_CMS_PHASE_START) {
        event.argument = third;
    }
    emit(process, EVENT_RUNTIME, &event, sizeof(event));
}

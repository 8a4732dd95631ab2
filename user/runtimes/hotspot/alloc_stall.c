// One thread's wait for memory.
#include "runtimes/hotspot/alloc_stall.h"

#include "runtimes/hotspot/gc_locker.h"
#include "runtimes/hotspot/threads.h"

static bool add_probe(struct jvm *jvm)
{
    if (jvm->collector == COLLECTOR_ZGC &&
        !jvm_add_probe(jvm, PROBE_Z_STALL_START,
                       !jvm->generational_zgc && jvm_has(jvm, SYM_X_STALL_START) ? SYM_X_STALL_START
                                                                                 : SYM_Z_STALL_START))
        return false;
    if (jvm->generational_zgc)
        return jvm_add_probe(jvm, PROBE_Z_GENERATIONAL_STALL_END, SYM_Z_GEN_STALL_END);
    if (jvm->collector == COLLECTOR_ZGC)
        return jvm_add_probe(jvm, PROBE_Z_STALL_END, SYM_X_STALL_END) ||
               jvm_add_probe(jvm, PROBE_Z_STALL_END, SYM_Z_STALL_END);
    jvm_config(jvm)->allocation_failure_may_not_wait =
        jvm_add_probe(jvm, PROBE_ALLOCATION_FAILURE, SYM_ALLOC_FAILURE_MAY_WAIT) ||
        jvm_add_probe(jvm, PROBE_ALLOCATION_FAILURE, SYM_ALLOC_FAILURE_MAY_WAIT_22);
    return jvm_config(jvm)->allocation_failure_may_not_wait ||
           jvm_add_probe(jvm, PROBE_ALLOCATION_FAILURE, SYM_ALLOC_FAILURE);
}

void alloc_stall_prepare(struct jvm *jvm)
{
    if (jvm->collector != COLLECTOR_ZGC && jvm->collector != COLLECTOR_SHENANDOAH)
        return;
    struct hotspot_config *config = jvm_config(jvm);
    config->name_offset_variable = jvm_address(jvm, SYM_THREAD_NAME_OFFSET);
    config->string_value_offset_variable = jvm_address(
        jvm, jvm_has(jvm, SYM_STRING_VALUE_OFFSET) ? SYM_STRING_VALUE_OFFSET : SYM_STRING_VALUE_OFFSET_11);
    if (!add_probe(jvm))
        target_lacks(jvm->target, "alloc_stall", "this build has no symbol for the function that stalls");
}

void alloc_stall_decode(struct jvm *jvm, const struct alloc_stall_event *event)
{
    if (event->total_ns < 0)
        return;
    AUTO_RECORD struct record record =
        target_record(jvm->target, RECORD_ALLOC_STALL, (int64_t)event->header.time_ns);
    record.alloc_stall.total_ns = known(event->total_ns);
    record.alloc_stall.thread =
        threads_describe_stalled(jvm, &event->thread, &event->thread_name, &record.arena);
    if (gc_locker_explain(jvm, event, &record.alloc_stall, &record.arena))
        record_send(&jvm->target->sink, &record);
    else
        target_send_explained(jvm->target, &event->header, &record);
}

bool alloc_stall_is_on(const struct stack *stack)
{
    static const char *const functions[] = {"PageAllocator::alloc_page", "PageAllocation::wait",
                                            "::handle_alloc_failure"};
    list_for_each (frame, &stack->frames)
        for (size_t i = 0; i < COUNT_OF(functions); i++)
            if (frame->is_native && strstr(frame->name, functions[i]))
                return !logger_in(stack);
    return false;
}

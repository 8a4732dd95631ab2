// What to tell a JVM's owner.
#include "runtimes/hotspot/advice.h"

#include "runtimes/hotspot/cures.h"

// What the JVM does in one go, with no safepoint poll, by part of the name of a function or a stub. The first
// that matches counts.
static const struct bulk_operation {
    const char *parts[6];
    const char *doing;
    const char *cure;
} bulk_operations[] = {
    {{"Unsafe_CopyMemory", "Unsafe_CopySwapMemory", "unsafe_arraycopy"},
     "the JVM was copying memory",
     "copy it in smaller pieces"},
    {{"Unsafe_SetMemory", "unsafe_setmemory"}, "the JVM was filling memory", "fill it in smaller pieces"},
    {{"arraycopy", "JVM_ArrayCopy", "copy_array", "JVM_Clone"},
     "the JVM was copying an array",
     "copy it in smaller pieces"},
    {{"jbyte_fill", "jshort_fill", "jint_fill"}, "the JVM was filling an array", "fill it in smaller pieces"},
    {{"ArrayKlass::allocate", "ArrayKlass::multi_allocate", "::new_array", "::newarray", "::new_type_array",
      "::new_object_array"},
     "the JVM was clearing a new array",
     "allocate smaller arrays, or reuse them"},
};

void advice_prepare(struct jvm *jvm)
{
    AUTO_ARENA struct arena arena = {0};
    flag_list flags = flags_list(jvm, &arena);
    if (flags_read(jvm, &flags, "UsePerfData") == FLAG_ABSENT)
        target_lacks(jvm->target, "flags",
                     "its flags could not be read, so none is advised, and its heap's limit is unknown");
    jvm->could_poll_in_loops = flags_read(jvm, &flags, "UseCountedLoopSafepoints") == FLAG_OFF;
    jvm->shares_perf_data = flags_read(jvm, &flags, "PerfDisableSharedMem") == FLAG_OFF &&
                            flags_read(jvm, &flags, "UsePerfData") == FLAG_ON;
    // This one is a part of -Xlog, and has no flag.
    jvm->could_log_asynchronously =
        jvm_has(jvm, SYM_ASYNC_LOGGING) && !memory_u8(jvm->memory, jvm_address(jvm, SYM_ASYNC_LOGGING));
    cures_list(jvm, &flags);
}

static const struct bulk_operation *bulk_operation_among(const struct frame *frames, size_t count)
{
    for (const struct bulk_operation *bulk_operation = bulk_operations;
         bulk_operation < bulk_operations + COUNT_OF(bulk_operations); bulk_operation++)
        for (size_t part = 0; part < COUNT_OF(bulk_operation->parts) && bulk_operation->parts[part]; part++)
            for (size_t i = 0; i < count; i++)
                if (strstr(frames[i].name, bulk_operation->parts[part]))
                    return bulk_operation;
    return NULL;
}

// "System.arraycopy" would not say whose copy it is.
static const char *caller_outside_jdk(const struct stack *stack)
{
    list_for_each (frame, &stack->frames)
        if (frame_is_method(frame) && !text_starts_with(frame->name, "java.") &&
            !text_starts_with(frame->name, "jdk.") && !text_starts_with(frame->name, "sun."))
            return frame->name;
    return stack_innermost_method(stack);
}

struct lateness advice_on_late_thread(struct target *target, const struct stack *stack, struct arena *arena)
{
    const struct jvm *jvm = target->runtime_state;
    const struct frame *frames = stack->frames.items;
    struct lateness lateness = {.method = stack_innermost_method(stack)};
    size_t inside = 0;
    while (inside < stack->frames.count && !frame_is_method(&frames[inside]))
        inside++;
    if (!inside) {
        if (stack->frames.count && frames[0].is_compiled && jvm->could_poll_in_loops)
            lateness.cure = "for a long counted loop, try -XX:+UseCountedLoopSafepoints";
        return lateness;
    }
    const struct bulk_operation *bulk_operation = bulk_operation_among(frames, inside);
    lateness.method = inside < stack->frames.count ? caller_outside_jdk(stack) : NULL;
    lateness.doing = bulk_operation
                         ? bulk_operation->doing
                         : arena_printf(arena, "it was inside the JVM, in %s", frames[inside - 1].name);
    lateness.cure = bulk_operation ? bulk_operation->cure : NULL;
    return lateness;
}

const char *advice_on_mapped_file(struct target *target, const char *path)
{
    const struct jvm *jvm = target->runtime_state;
    return jvm->shares_perf_data && strstr(path, "/hsperfdata_")
               ? "add -XX:+PerfDisableSharedMem, which also hides the JVM from jps and jstat"
               : NULL;
}

// Tries what this folder assumes about HotSpot on the JVM at hand.
#include "runtimes/hotspot/assumptions.h"

#include "runtimes/hotspot/code_cache.h"
#include "runtimes/hotspot/threads.h"

#define CHANGED(what) "this version does not understand how this JVM " what

static uint64_t thread_class(const struct jvm *jvm)
{
    return memory_u64(jvm->memory, jvm->layout.thread_class);
}

static bool is_class(const struct jvm *jvm, uint64_t class, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    return text_equals(objects_class_name(&jvm->objects, class, &arena), name);
}

static bool is_missing_or(uint64_t constant, uint64_t assumed)
{
    return !layout_has(constant) || constant == assumed;
}

// Every class has an object of java.lang.Class. From JDK 10 it is behind a handle.
static bool reads_class_of_object(const struct jvm *jvm)
{
    uint64_t field = thread_class(jvm) + jvm->layout.class_mirror;
    const uint64_t roots[] = {memory_u64(jvm->memory, field), field};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (is_class(jvm, objects_class_of(&jvm->objects, objects_root(&jvm->objects, roots[i])),
                     "java.lang.Class"))
            return true;
    return false;
}

static uint32_t collections_begun(const struct jvm *jvm)
{
    return memory_u32(jvm->memory, jvm_address(jvm, SYM_NEXT_GC_ID));
}

static bool is_paused(const struct jvm *jvm)
{
    return memory_u32(jvm->memory, jvm_address(jvm, SYM_SAFEPOINT_STATE));
}

// A failure proves nothing if the object may have been on the move. ZGC and Shenandoah mend references late.
static bool reads_objects(const struct jvm *jvm)
{
    if (!is_class(jvm, thread_class(jvm), "java.lang.Thread") ||
        (jvm->objects.references.compact_headers &&
         !is_missing_or(jvm->layout.compact_class_shift, COMPACT_CLASS_SHIFT)))
        return false;
    uint32_t collections = collections_begun(jvm);
    bool may_be_stale =
        is_paused(jvm) ||
        (collections && (jvm->collector == COLLECTOR_ZGC || jvm->collector == COLLECTOR_SHENANDOAH));
    return reads_class_of_object(jvm) || may_be_stale || is_paused(jvm) ||
           collections_begun(jvm) != collections;
}

// The JVM has looked this one up for itself.
static bool finds_fields(const struct jvm *jvm)
{
    uint32_t offset = objects_field_offset(&jvm->objects, thread_class(jvm), "parkBlocker");
    uint32_t own_offset = memory_u32(jvm->memory, jvm_address(jvm, SYM_PARK_BLOCKER_OFFSET));
    return offset && (offset == own_offset || !own_offset);
}

// JDK 8 does not list these.
static bool knows_waiting_states(const struct layout *layout)
{
    return is_missing_or(layout->os_state_runnable, OS_THREAD_RUNNABLE) &&
           is_missing_or(layout->os_state_monitor_wait, OS_THREAD_MONITOR_WAIT) &&
           is_missing_or(layout->os_state_condition_wait, OS_THREAD_CONDITION_WAIT) &&
           is_missing_or(layout->os_state_object_wait, OS_THREAD_OBJECT_WAIT);
}

// The stub through which the JVM calls Java is in the code cache from the start.
static bool reads_code(const struct jvm *jvm)
{
    AUTO_ARENA struct arena arena = {0};
    const struct layout *layout = &jvm->layout;
    const uint64_t needed[] = {layout->interpreter,
                               layout->stub_buffer,
                               layout->stub_buffer_limit,
                               layout->call_wrapper_anchor,
                               layout->blob_frame_words,
                               layout->blob_frame_complete,
                               layout->nmethod_method,
                               layout->nmethod_pcs_offset,
                               MIN(layout->nmethod_scopes_begin, layout->nmethod_scopes_offset),
                               MIN(layout->nmethod_metadata_offset, layout->blob_mutable_data),
                               layout->method_const,
                               layout->const_method_pool,
                               layout->const_method_name,
                               layout->pool_holder};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!layout_has(needed[i]))
            return false;
    struct blob blob;
    return code_find_blob(&jvm->objects, memory_u64(jvm->memory, layout->call_stub_return), &blob, &arena);
}

static bool knows_thread_classes(const struct jvm *jvm)
{
    uint64_t vm_thread = memory_u64(jvm->memory, jvm_address(jvm, SYM_VM_THREAD));
    return jvm_has(jvm, SYM_JAVA_THREAD_CLASS) && threads_role(jvm, vm_thread) == ROLE_PAUSE_RUNNER;
}

bool assumptions_check(struct jvm *jvm)
{
    bool objects = reads_objects(jvm), fields = finds_fields(jvm),
         states = knows_waiting_states(&jvm->layout);
    const struct {
        bool holds;
        const char *feature;
        const char *reason;
    } checks[] = {
        {objects && states, "java_locks",
         objects ? CHANGED("marks a waiting thread") : CHANGED("lays objects out")},
        {objects && fields, "thread_names",
         objects ? CHANGED("lists a class's fields") : CHANGED("lays objects out")},
        {fields && layout_has(jvm->layout.monitor_owner), "lock_holders", CHANGED("records a lock's owner")},
        {(jvm->layout.waiting_monitor | jvm->layout.class_state | jvm->layout.class_initializer |
          jvm->layout.class_being_initialized) <= UINT16_MAX,
         "class_init", CHANGED("initializes a class")},
        {reads_code(jvm), "java_stacks", CHANGED("keeps its code")},
        {layout_has(jvm->layout.const_method_flags) && layout_has(jvm->layout.has_lines_flag), "lines",
         CHANGED("keeps source lines")},
        {knows_thread_classes(jvm), "thread_roles", CHANGED("tells its threads apart")},
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (!checks[i].holds)
            target_lacks(jvm->target, checks[i].feature, checks[i].reason);
    return states; // a monitor can be followed even if its object cannot be named
}

// Follows references between Java objects.
#pragma once

#include "bpf/thread.bpf.h"

static __always_inline __u64 java_root(const struct reference_format *format, __u64 address)
{
    __u64 reference = user_u64(address);
    if (!format->shifted)
        return reference;
    // Exactly one of four bits is set, and the address starts just above it.
    return reference & 0x1000   ? reference >> 13
           : reference & 0x2000 ? reference >> 14
           : reference & 0x4000 ? reference >> 15
                                : reference >> 16;
}

static __always_inline __u64 java_field(const struct reference_format *format, __u64 address)
{
    if (!format->compressed)
        return java_root(format, address);
    __u64 narrow = user_u32(address);
    return narrow ? format->base + (narrow << (format->shift & 31)) : 0;
}

// As the object's header has it.
static __always_inline __u64 java_class_bits(const struct reference_format *format, __u64 object)
{
    if (format->compact_headers)
        return user_u64(object) >> COMPACT_CLASS_SHIFT;
    return format->compressed_classes ? user_u32(object + sizeof(__u64)) : user_u64(object + sizeof(__u64));
}

// The current thread's java.lang.Thread. A thread keeps one handle for life.
static __always_inline __u64 java_thread_object(const struct hotspot_config *jvm, struct thread *thread)
{
    __u64 field = thread->runtime_thread + jvm->thread_object_offset;
    if (thread->role != ROLE_APPLICATION || !jvm->thread_object_offset)
        return 0;
    if (!thread->object_handle)
        thread->object_handle = jvm->references.by_handle ? user_u64(field) : field;
    return thread->object_handle ? java_root(&jvm->references, thread->object_handle) : 0;
}

static __always_inline __u32 os_thread_state(const struct hotspot_config *jvm, struct thread *thread)
{
    if (thread->role != ROLE_APPLICATION || !jvm->os_thread_offset)
        return OS_THREAD_RUNNABLE;
    if (!thread->os_thread)
        thread->os_thread = user_u64(thread->runtime_thread + jvm->os_thread_offset);
    return user_u32(thread->os_thread + jvm->os_thread_state_offset);
}

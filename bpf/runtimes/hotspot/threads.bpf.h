// A JVM's threads: what each is for, what state it is in, and the objects that it refers to.
#pragma once

#include "bpf/runtimes/hotspot/state.bpf.h"

static __always_inline __u64 java_root(const struct reference_format *format, __u64 address)
{
    return java_address(format, user_u64(address));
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
static __always_inline __u64 java_thread_object(const struct hotspot_config *jvm, struct thread_state *thread)
{
    __u64 field = thread->runtime_thread + jvm->thread_object_offset;
    if (thread->role != ROLE_APPLICATION || !jvm->thread_object_offset)
        return 0;
    if (!jvm_thread(thread)->object_handle)
        jvm_thread(thread)->object_handle = jvm->references.by_handle ? user_u64(field) : field;
    return jvm_thread(thread)->object_handle ? java_root(&jvm->references, jvm_thread(thread)->object_handle)
                                             : 0;
}

static __always_inline __u32 os_thread_state(const struct hotspot_config *jvm, struct thread_state *thread)
{
    if (thread->role != ROLE_APPLICATION || !jvm->os_thread_offset)
        return OS_THREAD_RUNNABLE;
    if (!jvm_thread(thread)->os_thread)
        jvm_thread(thread)->os_thread = user_u64(thread->runtime_thread + jvm->os_thread_offset);
    return user_u32(jvm_thread(thread)->os_thread + jvm->os_thread_state_offset);
}

// A thread's C++ class says what it is for.
static __always_inline void jvm_thread_role(const struct process_state *process, struct thread_state *thread,
                                            struct task_struct *task)
{
    const struct hotspot_config *jvm = jvm_config(process);
    __u64 runtime_thread = jvm->thread_offset ? user_u64(THREAD_POINTER(task) + jvm->thread_offset) : 0;
    if (jvm->thread_key_plus_one)
        runtime_thread = user_u64(runtime_thread + (jvm->thread_key_plus_one - 1) * sizeof(void *));
    if (runtime_thread == thread->runtime_thread)
        return;
    __u64 vtable = runtime_thread ? user_u64(runtime_thread) : 0;
    thread->runtime_thread = vtable ? runtime_thread : 0;
    thread->role = ROLE_OTHER;
    struct jvm_thread *own = jvm_thread(thread);
    own->os_thread = own->object_handle = own->object = own->statistics = 0;
    bool was_born_in_jvm = vtable && jvm->start_argument_offset &&
                           user_u64(THREAD_POINTER(task) + jvm->start_argument_offset) == runtime_thread;
    for (int i = 0; i < MAX_THREAD_CLASSES; i++) {
        if (jvm->thread_classes[i].vtable == vtable) {
            thread->role = jvm->thread_classes[i].role;
            break;
        }
    }
    // A native thread is a different JavaThread each time that it attaches to the JVM.
    thread->role_is_settled = vtable && (thread->role != ROLE_APPLICATION || was_born_in_jvm);
}

// Both generations' workers are of one class: "ZWorkerOld#0" and "ZDriverMajor" differ only by name.
static __always_inline bool jvm_is_in_old_pool(__attribute__((unused)) const struct process_state *process,
                                               const struct task_struct *task)
{
    const __u64 *words = (const __u64 *)task->comm;
    __u64 start = KERNEL(words[0]);
    char first = (char)start, eighth = (char)(start >> 56);
    return first == 'Z' && (eighth == 'O' || (eighth == 'M' && (char)KERNEL(words[1]) == 'a'));
}

static __always_inline __u64 jvm_thread_object(const struct process_state *process,
                                               struct thread_state *thread)
{
    return java_thread_object(jvm_config(process), thread);
}

static __always_inline bool jvm_delays_pause(const struct process_state *process,
                                             const struct thread_state *thread)
{
    const struct hotspot_config *jvm = jvm_config(process);
    return jvm->thread_state_offset &&
           !java_thread_is_safe(jvm, user_u32(thread->runtime_thread + jvm->thread_state_offset));
}

static __always_inline void jvm_fill_capture(const struct process_state *process, struct thread_state *thread,
                                             struct capture *capture)
{
    const struct hotspot_config *jvm = jvm_config(process);
    capture->in_runtime_wait = os_thread_state(jvm, thread) > OS_THREAD_RUNNABLE;
    if (thread->role == ROLE_APPLICATION && jvm->anchor_offset)
        bpf_probe_read_user(&capture->anchor, sizeof(capture->anchor),
                            (void *)(thread->runtime_thread + jvm->anchor_offset));
}

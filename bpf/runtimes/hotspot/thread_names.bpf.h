// Copies the Java names of threads that may stall. By the time that user space looks, such a thread can have
// exited, or a concurrent collector can have moved its name.
#pragma once

#include "bpf/runtimes/hotspot/threads.bpf.h"

#define COMM_CHARACTERS 15

TASK_MAP(java_names, struct thread_name, 8192);

static __always_inline bool starts_with_comm(__u64 address, const __u64 comm[2])
{
    __u64 start[2] = {0};
    bpf_probe_read_user(start, COMM_CHARACTERS, (void *)address);
    return start[0] == comm[0] && start[1] == comm[1];
}

// For the current thread. Starting as the kernel's name does proves that this is the name, in Latin-1, and
// that no reference on the way to it was stale.
static __noinline bool copy_java_name(const struct hotspot_config *jvm, struct thread_state *thread,
                                      const __u64 comm[2], struct thread_name *name)
{
    const struct reference_format *format = &jvm->references;
    __u64 string = java_field(format, java_thread_object(jvm, thread) + user_u32(jvm->name_offset_variable));
    __u64 array = java_field(format, string + user_u32(jvm->string_value_offset_variable));
    __u64 length_address = array + java_array_length_offset(format);
    __u64 length = user_u32(length_address), text = length_address + sizeof(__u32);
    // Older JVMs pad an array's header to a whole word.
    if (!starts_with_comm(text, comm))
        text += sizeof(__u32);
    if (!starts_with_comm(text, comm))
        return false;
    asm volatile("" : "+r"(length)); // or the compiler drops the check that the verifier needs
    if (length > sizeof(name->latin1))
        length = sizeof(name->latin1);
    name->length = bpf_probe_read_user(name->latin1, length, (void *)text) ? 0 : length;
    return name->length;
}

// NULL if the kernel's name is all that there is.
static __always_inline struct thread_name *java_name_of_current(const struct process_state *process,
                                                                const __u64 comm[2])
{
    bool may_be_cut = ((const char *)comm)[COMM_CHARACTERS - 1];
    return jvm_config(process)->name_offset_variable ? task_value(&java_names, current_task(), may_be_cut)
                                                     : NULL;
}

// The JVM has just read the name itself, so even ZGC's references to it are good.
static __always_inline void on_thread_named(struct process_state *process, struct thread_state *thread,
                                            const char *new_comm)
{
    __u64 comm[2] = {0};
    bpf_probe_read_kernel_str(comm, sizeof(comm), new_comm);
    struct thread_name *name = java_name_of_current(process, comm);
    if (!name)
        return;
    name->length = name->is_current = 0;
    copy_java_name(jvm_config(process), thread, comm, name);
}

static __always_inline void refresh_java_name(struct process_state *process, struct thread_state *thread)
{
    __u64 comm[2] = {0};
    bpf_get_current_comm(comm, sizeof(comm));
    struct thread_name *name = java_name_of_current(process, comm);
    if (name)
        name->is_current = copy_java_name(jvm_config(process), thread, comm, name);
}

static __always_inline void recall_java_name(struct thread_name *copy)
{
    const struct thread_name *name = task_value(&java_names, current_task(), false);
    if (!name || bpf_probe_read_kernel(copy, sizeof(*copy), name))
        copy->length = 0;
}

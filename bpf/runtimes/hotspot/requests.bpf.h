// Who asks for a VM operation or a collection. The probes fire on that thread, before any pause begins.
#pragma once

#include "bpf/runtimes/hotspot/handshakes.bpf.h"

// The allocator is a local variable of one of the nearest callers.
#define ALLOCATOR_SEARCH_BYTES 1024
#define WORDS_PER_READ 16
// In the operation that shakes hands with all threads, and in what that points to.
#define HANDSHAKE_OFFSET 16
#define HANDSHAKE_CLOSURE_OFFSET 8

// An allocator has its vtable, on JDK 11 the heap, and then the thread, the class and the size.
VERIFIED_ONCE int find_allocator(__u64 address, __u64 thread, __u64 one_vtable, __u64 other_vtable,
                                 struct caller_request *request)
{
    __u64 words[WORDS_PER_READ];
    for (__u32 offset = 0; request && offset < ALLOCATOR_SEARCH_BYTES; offset += sizeof(words)) {
        if (bpf_probe_read_user(words, sizeof(words), (void *)(address + offset)))
            return 0;
        for (int i = 0; i < WORDS_PER_READ; i++) {
            if (words[i] != one_vtable && words[i] != other_vtable)
                continue;
            __u64 field = address + offset + (i + 1) * sizeof(void *);
            if (user_u64(field) != thread)
                field += sizeof(void *);
            if (user_u64(field) != thread)
                continue;
            request->class = user_u64(field + sizeof(void *));
            request->words = user_u64(field + 2 * sizeof(void *));
            return 0;
        }
    }
    return 0;
}

// Whichever thread finds the heap full asks for an ordinary collection, and is not worth a stack.
static __always_inline void on_operation_request(struct process_state *process, struct thread_state *thread,
                                                 const struct pt_regs *regs, __u64 now_ns)
{
    const struct hotspot_config *jvm = jvm_config(process);
    struct caller_request request = {.subject = CALL_ARG0(regs)};
    __u64 vtable = user_u64(request.subject);
    if (vtable == jvm->handshake_operation) {
        __u64 closure = user_u64(user_u64(request.subject + HANDSHAKE_OFFSET) + HANDSHAKE_CLOSURE_OFFSET);
        on_handshake(process, thread, regs, closure, now_ns);
        return;
    }
    bool allocates = vtable == jvm->allocation_operations[0] || vtable == jvm->allocation_operations[1];
    if (!jvm->operation_words_offset)
        find_allocator(request.subject, thread->runtime_thread, jvm->allocators[0], jvm->allocators[1],
                       &request);
    else if (allocates)
        request.words = user_u64(request.subject + jvm->operation_words_offset);
    if (allocates && request.words && request.words < jvm->large_words)
        return;
    if (!request.words)
        request.words = jvm_thread(thread)->humongous_words;
    if (afford_caller(process, vtable, now_ns))
        emit_caller(process, thread, EVENT_OPERATION_REQUEST, &request, now_ns);
}

// Not inlined, for the sake of the stack: Linux 6.1 has little room.
static __noinline void on_request_probe(struct process_state *process, enum hotspot_probe probe,
                                        const struct pt_regs *regs, __u64 now_ns)
{
    struct thread_state *thread = current_thread(process);
    if (!thread || thread->role == ROLE_GC || thread->role == ROLE_PAUSE_RUNNER)
        return;
    if (probe == PROBE_OPERATION_REQUEST) {
        on_operation_request(process, thread, regs, now_ns);
    } else if (probe == PROBE_HANDSHAKE) {
        on_handshake(process, thread, regs, CALL_ARG0(regs), now_ns);
    } else if (probe == PROBE_HUMONGOUS_REQUEST) {
        jvm_thread(thread)->humongous_words = CALL_ARG1(regs);
    } else {
        __u64 cause = probe == PROBE_CYCLE_REQUEST ? (__u32)CALL_ARG1(regs) : CAUSE_OF_CLASS_SPACE;
        if (afford_caller(process, cause, now_ns))
            emit_caller(process, thread, EVENT_CYCLE_REQUEST, &(struct caller_request){.subject = cause},
                        now_ns);
    }
}

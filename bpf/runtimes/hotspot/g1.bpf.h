// G1's table of what each worker did in a young pause. It is copied whole, and user space picks by title,
// because positions change between releases.
#pragma once

#include "bpf/runtimes/hotspot/copies.bpf.h"

#define MAX_G1_ARRAYS 64
#define FIRST_COUNT_WORD 3
#define LAST_FLAG_WORD 4
#define WORKER_ARRAY_WORDS 14

// A WorkerDataArray: its values, their number, one or two names, some flags, then arrays of work counts.
struct worker_array {
    __u64 words[WORKER_ARRAY_WORDS];
};

static __always_inline bool is_pointer(__u64 word)
{
    return word >= 1 << 16 && !(word & 0xffff000000000007);
}

static __always_inline void emit_values(__u32 process_index, enum hotspot_event kind, const __u64 words[4],
                                        __u32 position)
{
    struct copy_request request = {words[0], (__u32)words[1] * sizeof(__u64), {words[2], words[3]}, position};
    emit_copy(process_index, kind, &request);
}

// Returns 0 if there is no such array at that address. It is global so that it is verified only once.
__noinline int emit_worker_array(__u32 process_index, __u64 address, __u32 position)
{
    struct worker_array array;
    if (!is_pointer(address) || bpf_probe_read_user(&array, sizeof(array), (void *)address))
        return 0;
    __u32 workers = array.words[1];
    if (workers > MAX_G1_WORKERS)
        return 0;
    emit_values(process_index, EVENT_G1_WORKER_TIMES, array.words, position);
    for (int i = FIRST_COUNT_WORD; i < WORKER_ARRAY_WORDS; i++) {
        __u64 counts[4], word = array.words[i];
        if (word && !is_pointer(word) && i > LAST_FLAG_WORD)
            break;
        if (is_pointer(word) && !bpf_probe_read_user(counts, sizeof(counts), (void *)word) &&
            (__u32)counts[1] == workers)
            emit_values(process_index, EVENT_G1_WORK_COUNTS, counts, position);
    }
    return 1;
}

// Returns 0 past the last array. Inside its caller's loop, these branches make clang close that loop by
// falling through, which Linux 6.1's verifier refuses.
__noinline int emit_wanted_array(__u32 process_index, __u64 times, __u32 position)
{
    const struct process_state *process = process_at(process_index);
    if (!process)
        return 0;
    const struct hotspot_config *jvm = jvm_config(process);
    if (jvm->g1_unwanted_arrays >> position & 1)
        return 1;
    __u64 address = user_u64(times + jvm->g1_arrays_offset + position * sizeof(void *));
    return !address || emit_worker_array(process_index, address, position);
}

static __always_inline void emit_g1_times(struct process_state *process, __u64 times)
{
    const struct hotspot_config *jvm = jvm_config(process);
    struct copy_request fields = {.address = times, .size = jvm->g1_fields_bytes};
    emit_copy(process->index, EVENT_G1_FIELDS, &fields);
    for (int i = 0; i < MAX_G1_ARRAYS; i++)
        if (!emit_wanted_array(process->index, times, i))
            break;
}

// What is known of one .NET process. It is its target's runtime_state.
#pragma once

#include "runtime/target.h"
#include "runtimes/coreclr/shared.h"

// What changes from one major version to the next, and cannot be searched for.
struct clr_version {
    int major;
    struct coreclr_thread_layout thread;
    uint32_t monitor_owner; // the offset of its tid, or before .NET 8 of its Thread
    uint32_t monitor_sync_index;
    int method_token_bits;
};

#define MAX_DAC_SLOTS 256
#define CACHED_MODULES 64

struct clr {
    struct target *target;
    const struct memory *memory;
    const struct clr_version *version; // NULL for one that is not known
    // The runtime lists its variables for debuggers. These are their addresses.
    uint64_t variables[MAX_DAC_SLOTS];
    size_t variable_count;

    // These were found by search, and are 0 if that failed.
    uint64_t core_library;        // its Module
    uint32_t module_name_offset;  // in any Module
    uint32_t ready_to_run_offset; // likewise
    uint32_t entry_points_offset; // in what that points to
    uint64_t core_types;          // the core library's MethodTables, by row
    uint64_t core_statics;        // before .NET 9
    uint64_t string_class;
    uint64_t background_records;

    struct cached_module {
        uint64_t name, metadata;
    } modules[CACHED_MODULES];
    size_t modules_cached;
    // A class of lock that is written in C#, and the offsets of its fields.
    struct library_lock {
        bool was_sought;
        uint64_t place, class;
        uint32_t owner, readers, events[4];
    } library_locks[2];
    // A thread in a monitor has had no blocking item, so the offset of that, which nothing else can check, is
    // wrong.
    bool misses_monitors, has_said_so;
    struct frame_cache *frames;
    struct collections *collections;
    struct thread_pool *thread_pool;
};

static inline struct coreclr_config *coreclr_config(const struct target *target)
{
    return (struct coreclr_config *)target->config.runtime_data;
}

static inline uint64_t clr_class_of(const struct memory *memory, uint64_t object)
{
    return object ? memory_u64(memory, object) & CORECLR_CLASS_MASK : 0;
}

// In its code or its variables.
static inline bool clr_is_in_runtime(const struct target *target, uint64_t address)
{
    const struct elf_image *file = &target->library;
    for (int i = 0; i < file->segment_count; i++)
        if (address - target->bias - file->segments[i].p_vaddr < file->segments[i].p_memsz)
            return true;
    return false;
}

// For what turns out after the attach to be unreadable.
static inline void clr_send_lost(const struct target *target, const char *what, int64_t now_ns)
{
    struct record record = target_record(target, RECORD_LOST, now_ns);
    record.lost = (struct lost){known(1), what};
    record_send(&target->sink, &record);
}

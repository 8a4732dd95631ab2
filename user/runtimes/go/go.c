// Examines a Go program once its runtime has started.
#include "model/verdict.h"
#include "runtimes/go/cures.h"
#include "runtimes/go/stacks.h"
#include "runtimes/go/stops.h"
#include "runtimes/go/threads.h"

#define MEMORY_LIMIT_OFFSET 8 // in the controller
#define NOT_IN_CODE "this build's code does not show where the runtime keeps that"

static const struct collector_traits traits = {.kinds = PAUSES_CYCLE | PAUSES_VM};

static bool is_linked_into(const struct elf_image *program)
{
    return go_sections_find(program).build_info;
}

static enum readiness check_build(struct target *target, const struct go_landmarks *landmarks)
{
    if (!landmarks->minor_version)
        return target_skip(target, "only Go 1.%d to 1.%d can be traced, and this is %s", GO_OLDEST_MINOR,
                           GO_NEWEST_MINOR,
                           *landmarks->version ? landmarks->version : "older, or hides its version");
    if (!landmarks->functions.count)
        return target_skip(target,
                           "%s has no table of Go functions that can be read; use a build that is "
                           "not packed or obfuscated",
                           target->mapping.path);
    for (enum go_probe probe = 0; probe < GO_PROBE_COUNT; probe++)
        if (!landmarks->probe_sites[probe])
            return target_skip(target,
                               "%s has no %s that is safe to probe; use a build that is not obfuscated",
                               target->mapping.path, go_probed_function(probe));
    return READY;
}

static bool add_probes(struct target *target, const struct go_landmarks *landmarks)
{
    for (enum go_probe probe = 0; probe < GO_PROBE_COUNT; probe++) {
        bool is_needed = probe == PROBE_GO_END_CYCLE    ? landmarks->minor_version < GO_PASSES_START
                         : probe == PROBE_GO_RESET_LIVE ? landmarks->pacer != 0
                                                        : true;
        if (is_needed && !target_add_probe_at(target, probe, landmarks->probe_sites[probe]))
            return false;
    }
    return true;
}

static void prepare_heap(struct target *target, const struct go_landmarks *landmarks)
{
    struct go_config *config = go_config_of(target);
    if (landmarks->cycle_count)
        config->cycle_count = target->bias + landmarks->cycle_count;
    else
        target_lacks(target, "gc_id", NOT_IN_CODE);
    if (!landmarks->pacer) {
        target_lacks(target, "heap_bytes", NOT_IN_CODE);
        target_lacks(target, "assists", NOT_IN_CODE);
        return;
    }
    config->pacer = target->bias + landmarks->pacer;
    uint64_t limit_bytes =
        memory_u64(&target->process.memory, target->bias + landmarks->controller + MEMORY_LIMIT_OFFSET);
    if (limit_bytes && limit_bytes < INT64_MAX)
        target->facts.heap_limit_bytes = known((int64_t)limit_bytes);
}

static enum readiness examine(struct target *target)
{
    struct go_landmarks landmarks = go_landmarks_find(&target->library);
    if (*landmarks.version && !target->facts.runtime_version)
        target->facts.runtime_version = arena_text(&target->arena, landmarks.version);
    if (check_build(target, &landmarks) != READY)
        return UNTRACEABLE;
    // The runtime sets this after it has read GOMEMLIMIT.
    unsigned processors = landmarks.processor_count
                              ? memory_u32(&target->process.memory, target->bias + landmarks.processor_count)
                              : 0;
    if (landmarks.processor_count && !processors) {
        target_skip(target, "its Go runtime has not started; it will be traced when it does");
        return NOT_YET;
    }
    if (!add_probes(target, &landmarks))
        return target_skip(target, "%s is damaged; reinstall it", target->mapping.path);
    struct go_program *program = target->runtime_state = allocate_zeroed(sizeof(*program));
    program->landmarks = landmarks;
    go_config_of(target)->minor_version = landmarks.minor_version;
    target->facts.traits = &traits;
    target->threads = &go_threads;
    target->stacks = &go_stacks;
    target_lacks(target, "locks", "goroutines wait inside the runtime, out of the kernel's sight");
    prepare_heap(target, &landmarks);
    go_cures_advise(target, processors);
    return READY;
}

// No thread's CPU time is known to be the collector's.
static bool review_stall(struct target *target, struct stall *stall, struct arena *arena)
{
    (void)target;
    if (!text_equals(stall->what, WHAT_CYCLE))
        return true;
    stall->gc_cpu_cores = (optional_real){0};
    stall->why = arena_allocate(arena, sizeof(*stall->why));
    *stall->why = (struct why){.verdict = verdict_name(VERDICT_UNKNOWN),
                               .text = "Any thread may be marking, so why it takes long is not known."};
    return true;
}

static void release(struct target *target)
{
    if (target->runtime_state)
        go_stacks_forget_names(target->runtime_state);
    free(target->runtime_state);
}

const struct runtime go_runtime = {
    .name = "go",
    .bpf_program = "go_probe",
    .collects_on_any_thread = true,
    .is_linked_into = is_linked_into,
    .examine = examine,
    .decode = go_stops_decode,
    .note_start = go_stops_note_start,
    .progress = go_stops_progress,
    .review_stall = review_stall,
    .release = release,
};

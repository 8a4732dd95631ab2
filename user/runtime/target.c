// One process as a runtime sees it.
#include "runtime/target.h"

#include <errno.h>
#include <stdarg.h>

#include "arch.h"
#include "kernel/process_state.h"
#include "process/workload.h"
#include "util/clock.h"

#define PROBE_SEARCH_BYTES 256

bool target_open(struct target *target, pid_t pid, const char *host, struct record_sink sink)
{
    static const struct lock_frames no_frames;
    *target = (struct target){
        .host = host, .sink = sink, .library.fd = -1, .libc = &glibc, .lock_frames = &no_frames};
    return process_open(&target->process, pid);
}

static void review_and_pass_on(void *context, const struct record *record)
{
    struct target *target = context;
    if (record->type != RECORD_STALL || !target->runtime || !target->runtime->review_stall) {
        record_send(&target->after_review, record);
        return;
    }
    AUTO_RECORD struct record reviewed = *record;
    reviewed.arena = (struct arena){0};
    if (target->runtime->review_stall(target, &reviewed.stall, &reviewed.arena))
        record_send(&target->after_review, &reviewed);
}

void target_review_stalls(struct target *target)
{
    target->after_review = target->sink;
    target->sink = (struct record_sink){review_and_pass_on, target};
}

enum readiness target_skip(struct target *target, const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    if (!text_equals(target->skip_reason, reason))
        target->skip_reason = arena_text(&target->arena, reason);
    return UNTRACEABLE;
}

void target_lacks(struct target *target, const char *feature, const char *reason)
{
    *list_append(&target->arena, &target->facts.missing) = (struct missing_feature){feature, reason};
}

void target_advise(struct target *target, const char *key, const char *cure)
{
    *list_append(&target->arena, &target->facts.advice) = (struct advice){key, cure};
}

void target_advise_findings(struct target *target, const char *const cures[FINDING_KIND_COUNT])
{
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (cures[kind])
            target_advise(target, finding_name(kind), cures[kind]);
}

static void identify(struct target *target)
{
    target->name = process_program_name(&target->process, &target->arena);
    const char *cgroups = process_read_file(&target->process, "cgroup", 65536, NULL, &target->arena);
    struct cgroup_identity cgroup = cgroup_parse(cgroups ? cgroups : "", &target->arena);
    target->facts.cgroup = cgroup.path;
    target->facts.container_id = cgroup.container_id;
    target->facts.unit = cgroup.unit;
    struct workload workload = workload_identify(&cgroup, &target->arena);
    target->workload = workload.name;
    target->facts.container_name = workload.names.container;
    target->facts.pod = workload.names.pod;
    target->facts.pod_namespace = workload.names.pod_namespace;
    target->runtime = runtime_of_process(&target->process, &target->mapping, &target->arena);
    target->config.runtime = runtime_number(target->runtime);
    target->facts.runtime = target->runtime ? target->runtime->name : "native";
}

static enum readiness open_library(struct target *target)
{
    int fd = maps_open_file(&target->process, &target->mapping);
    // The loader splits a mapping as it works, and the old range is then gone.
    for (int tries = 0; fd < 0 && errno == ENOENT && tries < 8; tries++)
        if (runtime_of_process(&target->process, &target->mapping, &target->arena))
            fd = maps_open_file(&target->process, &target->mapping);
    const char *path = target->mapping.path;
    if (fd < 0)
        return target_skip(
            target,
            "cannot open %s: %s; this needs CAP_CHECKPOINT_RESTORE, and a file system that root may read",
            path, strerror(errno));
    const char *problem = elf_image_open(&target->library, fd);
    if (!problem && !elf_image_bias(&target->library, &target->mapping, &target->bias))
        problem = "it is not mapped as a library";
    return problem ? target_skip(target, "cannot use %s: %s; reinstall the runtime and restart the process",
                                 path, problem)
                   : READY;
}

static enum readiness examine(struct target *target)
{
    if (target->facts.runtime)
        return target->runtime->examine(target);
    identify(target);
    if (!process_open_memory(&target->process))
        return target_skip(
            target, "cannot read its memory: %s; this needs CAP_DAC_READ_SEARCH and a user-space process",
            strerror(errno));
    if (!target->runtime) {
        target_lacks(target, "pauses", "it maps no known runtime");
        return READY;
    }
    return open_library(target) == READY ? target->runtime->examine(target) : UNTRACEABLE;
}

enum readiness target_examine(struct target *target)
{
    target->libc = libc_of(&target->process);
    if (!target->knows_descriptor)
        target->knows_descriptor = libc_find_descriptor(&target->process, &target->descriptor_bytes_below);
    enum readiness readiness = examine(target);
    if (readiness == READY && target->libc->holders_lacking)
        target_lacks(target, "native_holders", target->libc->holders_lacking);
    return readiness;
}

bool target_add_probe_at(struct target *target, uint8_t kind, uint64_t address)
{
    struct probe probe = {.kind = kind, .address = address};
    if (target->probes.count == MAX_PROBES ||
        !elf_image_file_offset(&target->library, address, &probe.file_offset))
        return false;
    target->probes.items[target->probes.count++] = probe;
    return true;
}

bool target_add_probe(struct target *target, uint8_t kind, uint64_t address, int arguments)
{
    if (!address || elf_image_function_start(&target->library, address) != address)
        return false;
    uint8_t code[PROBE_SEARCH_BYTES];
    uint64_t site = memory_read(&target->library.memory, address, code, sizeof(code))
                        ? arch_probe_site(code, sizeof(code), address, arguments)
                        : address;
    return target_add_probe_at(target, kind,
                               elf_image_function_start(&target->library, site) == address ? site : address);
}

void target_know_roles_by_name(struct target *target, const char *gc_thread, const char *background_gc_thread)
{
    __u64 *names = target->config.gc_thread_names;
    memcpy(&names[POOL_MAIN], gc_thread, strnlen(gc_thread, sizeof(*names)));
    memcpy(&names[POOL_OLD], background_gc_thread, strnlen(background_gc_thread, sizeof(*names)));
}

enum thread_role target_role_by_name(const struct target *target, const struct thread_snapshot *thread)
{
    struct pause_status pause = process_state_pause(target->state);
    if (pause.began_ns && thread->identity.tid == pause.runner_tid)
        return ROLE_PAUSE_RUNNER;
    const __u64 *names = target->config.gc_thread_names;
    for (int pool = 0; pool < POOL_COUNT; pool++)
        if (names[pool] && memcmp(thread->identity.comm, &names[pool], sizeof(*names)) == 0)
            return ROLE_GC;
    return ROLE_OTHER;
}

bool target_frame_is_in_loop(struct target *target, const struct frame *frame)
{
    return target->stacks->is_in_loop && target->stacks->is_in_loop(target, frame);
}

void target_send_explained(const struct target *target, const struct event_header *event,
                           struct record *record)
{
    target->explain(target->explain_context, event, record);
    record_send(&target->sink, record);
}

bool target_has_breakpoints(const struct target *target)
{
    for (size_t i = 0; i < target->probes.count; i++) {
        arch_opcode opcode;
        if (!memory_read(&target->process.memory, target->bias + target->probes.items[i].address, &opcode,
                         sizeof(opcode)) ||
            opcode != ARCH_BREAKPOINT)
            return false;
    }
    return true;
}

struct record target_record(const struct target *target, enum record_type type, int64_t began_ns)
{
    struct record record = record_of_type(type);
    record.time_us = clock_wall_us(began_ns);
    record.host = target->host;
    record.pid = known(target->process.pid);
    record.name = target->name;
    record.workload = target->workload;
    return record;
}

struct thread *target_thread(struct target *target, const struct thread_identity *identity,
                             struct arena *arena)
{
    struct thread *thread = arena_allocate(arena, sizeof(*thread));
    thread->tid = (optional){identity->tid, identity->tid};
    thread->name = target->threads ? target->threads->name(target, identity, arena) : NULL;
    if (!thread->name && identity->comm[0])
        thread->name = arena_printf(arena, "%.15s", identity->comm);
    return thread;
}

void target_announce(const struct target *target, enum record_type type, int64_t now_ns)
{
    struct record record = target_record(target, type, now_ns);
    if (type == RECORD_ATTACH) {
        record.attach = target->facts;
    } else {
        record.skip = (struct skip){target->facts, target->skip_reason};
        record.skip.process.missing.count = 0;
    }
    record_send(&target->sink, &record);
}

void target_release_runtime(struct target *target)
{
    if (target->runtime)
        target->runtime->release(target);
    target->runtime_state = NULL;
    elf_image_close(&target->library);
}

void target_close(struct target *target)
{
    target_release_runtime(target);
    process_close(&target->process);
    arena_free(&target->arena);
}

// One process as a runtime sees it.
#include "runtime/subject.h"

#include <errno.h>
#include <stdarg.h>

#include "arch.h"
#include "libc/libc.h"
#include "process/cgroup.h"
#include "util/clock.h"

bool subject_open(struct subject *subject, pid_t pid, const char *host, struct record_sink sink)
{
    static const struct lock_frames no_frames;
    *subject = (struct subject){.host = host, .sink = sink, .library.fd = -1, .lock_frames = &no_frames};
    return process_open(&subject->process, pid);
}

enum readiness subject_skip(struct subject *subject, const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    if (!text_equals(subject->skip_reason, reason))
        subject->skip_reason = arena_text(&subject->arena, reason);
    return UNTRACEABLE;
}

void subject_lacks(struct subject *subject, const char *feature, const char *reason)
{
    *list_append(&subject->arena, &subject->facts.missing) = (struct missing_feature){feature, reason};
}

static void identify(struct subject *subject)
{
    subject->name = process_program_name(&subject->process, &subject->arena);
    const char *cgroups = process_read_file(&subject->process, "cgroup", 65536, NULL, &subject->arena);
    struct cgroup_identity cgroup = cgroup_parse(cgroups ? cgroups : "", &subject->arena);
    subject->facts.cgroup = cgroup.path;
    subject->facts.container_id = cgroup.container_id;
    subject->runtime = runtime_of_process(&subject->process, &subject->mapping, &subject->arena);
    subject->config.runtime = runtime_number(subject->runtime);
    subject->facts.runtime = subject->runtime ? subject->runtime->name : "native";
}

static enum readiness open_library(struct subject *subject)
{
    int fd = maps_open_file(&subject->process, &subject->mapping);
    // The loader splits a mapping as it works, and the old range is then gone.
    for (int tries = 0; fd < 0 && errno == ENOENT && tries < 8; tries++)
        if (runtime_of_process(&subject->process, &subject->mapping, &subject->arena))
            fd = maps_open_file(&subject->process, &subject->mapping);
    const char *path = subject->mapping.path;
    if (fd < 0)
        return subject_skip(
            subject,
            "cannot open %s: %s; this needs CAP_CHECKPOINT_RESTORE, and a file system that root may read",
            path, strerror(errno));
    const char *problem = elf_image_open(&subject->library, fd);
    if (!problem && !elf_image_bias(&subject->library, &subject->mapping, &subject->bias))
        problem = "it is not mapped as a library";
    return problem ? subject_skip(subject, "cannot use %s: %s; reinstall the runtime and restart the process",
                                  path, problem)
                   : READY;
}

static enum readiness examine(struct subject *subject)
{
    if (subject->facts.runtime)
        return subject->runtime->examine(subject);
    identify(subject);
    if (!process_open_memory(&subject->process))
        return subject_skip(
            subject, "cannot read its memory: %s; this needs CAP_DAC_READ_SEARCH and a user-space process",
            strerror(errno));
    if (!subject->runtime) {
        subject_lacks(subject, "pauses", "it maps no known runtime");
        return READY;
    }
    return open_library(subject) == READY ? subject->runtime->examine(subject) : UNTRACEABLE;
}

// Threads and locks are understood only on glibc.
static void limit_on_musl(struct subject *subject)
{
    // It has no unwind tables, and its conditions sleep exactly as glibc's locks do.
    static const struct primitive all_idle[] = {{"", PRIMITIVE_IDLE}, {NULL, PRIMITIVE_PASSES_ON}};
    static const struct lock_frames frames = {.native = all_idle};
    if (!libc_is_musl(&subject->process))
        return;
    subject->lock_frames = &frames;
    subject_lacks(subject, "locks", "on musl, a wait for a lock cannot be told from an idle one");
    subject_lacks(subject, "native_stacks", "musl has no unwind tables");
}

enum readiness subject_examine(struct subject *subject)
{
    enum readiness readiness = examine(subject);
    if (readiness == READY)
        limit_on_musl(subject);
    return readiness;
}

bool subject_add_probe(struct subject *subject, uint8_t kind, uint64_t address)
{
    struct probe probe = {.kind = kind, .address = address};
    if (!address || subject->probes.count == MAX_PROBES ||
        elf_image_function_start(&subject->library, address) != address ||
        !elf_image_file_offset(&subject->library, address, &probe.file_offset))
        return false;
    subject->probes.items[subject->probes.count++] = probe;
    return true;
}

void subject_know_roles_by_name(struct subject *subject, const char *gc_thread,
                                const char *background_gc_thread)
{
    __u64 *names = subject->config.gc_thread_names;
    memcpy(&names[POOL_MAIN], gc_thread, strnlen(gc_thread, sizeof(*names)));
    memcpy(&names[POOL_OLD], background_gc_thread, strnlen(background_gc_thread, sizeof(*names)));
}

void subject_send_explained(const struct subject *subject, const struct event_header *event,
                            struct record *record)
{
    subject->explain(subject->explain_context, event, record);
    record_send(&subject->sink, record);
}

bool subject_has_breakpoints(const struct subject *subject)
{
    for (size_t i = 0; i < subject->probes.count; i++) {
        arch_opcode opcode;
        if (!memory_read(&subject->process.memory, subject->bias + subject->probes.items[i].address, &opcode,
                         sizeof(opcode)) ||
            opcode != ARCH_BREAKPOINT)
            return false;
    }
    return true;
}

struct record subject_record(const struct subject *subject, enum record_type type, int64_t began_ns)
{
    struct record record = record_of_type(type);
    record.time_us = clock_wall_us(began_ns);
    record.host = subject->host;
    record.pid = known(subject->process.pid);
    record.name = subject->name;
    return record;
}

struct thread *subject_thread(struct subject *subject, const struct thread_identity *identity,
                              struct arena *arena)
{
    struct thread *thread = arena_allocate(arena, sizeof(*thread));
    thread->tid = (optional){identity->tid, identity->tid};
    thread->name = subject->threads ? subject->threads->name(subject, identity, arena) : NULL;
    if (!thread->name && identity->comm[0])
        thread->name = arena_printf(arena, "%.15s", identity->comm);
    return thread;
}

void subject_announce(const struct subject *subject, enum record_type type, int64_t now_ns)
{
    struct record record = subject_record(subject, type, now_ns);
    if (type == RECORD_ATTACH) {
        record.attach = subject->facts;
    } else {
        record.skip = (struct skip){subject->facts, subject->skip_reason};
        record.skip.process.missing.count = 0;
    }
    record_send(&subject->sink, &record);
}

void subject_release_runtime(struct subject *subject)
{
    if (subject->runtime)
        subject->runtime->release(subject);
    subject->runtime_state = NULL;
    elf_image_close(&subject->library);
}

void subject_close(struct subject *subject)
{
    subject_release_runtime(subject);
    process_close(&subject->process);
    arena_free(&subject->arena);
}

// Examines a .NET process once its runtime has started.
#include <dirent.h>
#include <fcntl.h>

#include "arch.h"
#include "runtimes/coreclr/collections.h"
#include "runtimes/coreclr/landmarks.h"
#include "util/transient_error.h"

#define MAX_THREADS_LISTED 4096
#define SHARED_FRAMEWORK "/Microsoft.NETCore.App/"
#define SERVER_THREAD ".NET Server GC"
#define BACKGROUND_THREAD ".NET BGC"
// It starts once the heap has been made.
#define FINALIZER_THREAD ".NET Finalizer"

#define PAUSE_KINDS (PAUSES_YOUNG | PAUSES_FULL | PAUSES_CYCLE | PAUSES_VM)

static const struct collector_traits workstation = {.name = "Workstation", .kinds = PAUSE_KINDS},
                                     server = {.name = "Server", .kinds = PAUSE_KINDS};

static enum runtime_match match(const char *path)
{
    if (text_starts_with(basename(path), "libcoreclr.so"))
        return MATCH_LIBRARY;
    // Compiled code is mapped from this file, from .NET 7 on.
    return text_starts_with(path, "/memfd:doublemapper") ? MATCH_EMBEDDED : MATCH_NONE;
}

static bool has_thread(const struct process *process, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    DIR *tasks = fdopendir(
        transient_error_check(openat(process->directory_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
    bool found = false;
    const struct dirent *task;
    for (int i = 0; tasks && !found && i < MAX_THREADS_LISTED && (task = readdir(tasks)); i++)
        found =
            task->d_name[0] != '.' &&
            text_starts_with(process_read_file(process, arena_printf(&arena, "task/%s/comm", task->d_name),
                                               32, NULL, &arena),
                             name);
    if (tasks)
        closedir(tasks);
    return found;
}

// `dotnet app.dll` is named for the assembly. Any other host is named for it already.
static void name_by_assembly(struct target *target)
{
    AUTO_ARENA struct arena arena = {0};
    size_t size = 0;
    const char *arguments = process_read_file(&target->process, "cmdline", 1 << 16, &size, &arena);
    if (!arguments || !text_equals(target->name, "dotnet"))
        return;
    for (const char *argument = arguments; argument < arguments + size; argument += strlen(argument) + 1) {
        const char *file = basename(argument);
        if (text_ends_with(file, ".dll")) {
            target->name =
                arena_printf(&target->arena, "%.*s", (int)MIN(strlen(file) - strlen(".dll"), NAME_MAX), file);
            return;
        }
    }
}

static void identify(struct target *target)
{
    const char *framework = strstr(target->mapping.path, SHARED_FRAMEWORK);
    const char *version = framework ? framework + strlen(SHARED_FRAMEWORK) : NULL;
    if (version)
        target->facts.runtime_version =
            arena_printf(&target->arena, "%.*s", (int)strcspn(version, "/"), version);
    else
        target_lacks(target, "runtime_version", "a self-contained program's runtime does not state it");
    target->facts.traits = has_thread(&target->process, SERVER_THREAD) ? &server : &workstation;
    target->facts.collector = target->facts.traits->name;
    target_lacks(target, "managed_stacks", "this version unwinds only native code in .NET");
    target_lacks(target, "managed_locks", "without managed stacks, they cannot be told from idle waits");
    target_lacks(target, "late_thread", "the runtime does not export its threads' states");
    target_lacks(target, "heap_bytes", "the runtime does not export its heap's size");
}

// Its settings cannot be read, so these hold for any.
static void advise(struct target *target)
{
    static const struct advice always[] = {
        {"explicit_gc", "remove the call to GC.Collect"},
        {"large_allocations", "reuse objects of 85,000 bytes or more, for example with ArrayPool"},
        {"frequent_gc", "allocate less, or raise DOTNET_GCgen0size"},
    };
    advice_list *advice = &target->facts.advice;
    for (size_t i = 0; i < COUNT_OF(always); i++)
        *list_append(&target->arena, advice) = always[i];
    if (target->facts.traits == &server)
        *list_append(&target->arena, advice) =
            (struct advice){"cpu_throttled", "raise the CPU limit, or keep DOTNET_GCHeapCount within it"};
}

static void prepare_collections(struct target *target, const struct landmarks *landmarks)
{
    target->config.counts_cpu = true;
    target_know_roles_by_name(target, SERVER_THREAD, BACKGROUND_THREAD);
    if (!landmarks->gc_settings[0])
        target_lacks(target, "kind", "the functions that start and end a collection were not found");
    if (!landmarks->collect || !target_add_probe(target, PROBE_CORECLR_COLLECT, landmarks->collect, 1))
        target_lacks(target, "requester", "the function that GC.Collect calls was not found");
    for (int i = 0; i < CORECLR_GC_COPIES && landmarks->gc_settings[i]; i++) {
        target_add_probe(target, PROBE_CORECLR_GC_START, landmarks->gc_starts[i], 1);
        target_add_probe(target, PROBE_CORECLR_GC_END, landmarks->gc_ends[i], 1);
        coreclr_config(target)->gc_settings[i] = target->bias + landmarks->gc_settings[i];
    }
}

static enum readiness examine(struct target *target)
{
    name_by_assembly(target);
    if (ARCH_ELF_MACHINE != EM_X86_64)
        return target_skip(target, ".NET can be traced only on x86-64, and this is " ARCH_NAME);
    struct landmarks landmarks = landmarks_find(&target->library);
    if (!landmarks.suspend_begin || !landmarks.suspend_end || !landmarks.restart_end)
        return target_skip(target,
                           "%s is damaged, or has no suspension events that are safe to probe; use a build "
                           "of .NET with LTTng support",
                           target->mapping.path);
    if (!has_thread(&target->process, FINALIZER_THREAD)) {
        target_skip(target, "it has loaded .NET but not started it; it will be traced when it does");
        return NOT_YET;
    }
    target->runtime_state = collections_new();
    identify(target);
    advise(target);
    target_add_probe(target, PROBE_SUSPEND_BEGIN, landmarks.suspend_begin, 1);
    target_add_probe(target, PROBE_SUSPEND_END, landmarks.suspend_end, 1);
    target_add_probe(target, PROBE_RESTART_END, landmarks.restart_end, 1);
    prepare_collections(target, &landmarks);
    return READY;
}

static void release(struct target *target)
{
    free(target->runtime_state);
}

const struct runtime coreclr_runtime = {
    .name = "dotnet",
    .bpf_program = "coreclr_probe",
    .match = match,
    .examine = examine,
    .decode = collections_decode,
    .note_start = collections_note_start,
    .progress = collections_progress,
    .release = release,
};

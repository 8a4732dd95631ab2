// Examines a .NET process once its runtime has started.
#include <dirent.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "arch.h"
#include "runtimes/coreclr/collections.h"
#include "runtimes/coreclr/cures.h"
#include "runtimes/coreclr/frame_meanings.h"
#include "runtimes/coreclr/heap.h"
#include "runtimes/coreclr/layout.h"
#include "runtimes/coreclr/managed_frames.h"
#include "runtimes/coreclr/managed_locks.h"
#include "runtimes/coreclr/thread_pool.h"
#include "runtimes/coreclr/threads.h"
#include "util/transient_error.h"

#define MAX_THREADS_LISTED 4096
#define SHARED_FRAMEWORK "/Microsoft.NETCore.App/"
#define SERVER_THREAD ".NET Server GC"
#define BACKGROUND_THREAD ".NET BGC"
// It starts once the heap has been made.
#define FINALIZER_THREAD ".NET Finalizer"
// Its first managed code runs soon after. Until then, the way to that cannot be checked.
#define LONGEST_START_NS (2 * NS_PER_S)
#define START_TIME_FIELD 20 // in a stat file, after the name

#define PAUSE_KINDS (PAUSES_YOUNG | PAUSES_FULL | PAUSES_CYCLE | PAUSES_VM)

static const struct collector_traits workstation = {"Workstation", PAUSE_KINDS, .stalls_allocations = true},
                                     server = {"Server", PAUSE_KINDS, .stalls_allocations = true};

static enum runtime_match match(const char *path)
{
    if (text_starts_with(basename(path), "libcoreclr.so"))
        return MATCH_LIBRARY;
    // Compiled code is mapped from this file, from .NET 7 on.
    return text_starts_with(path, "/memfd:doublemapper") ? MATCH_EMBEDDED : MATCH_NONE;
}

// Its folder, below the process's in /proc. NULL if there is none.
static const char *find_thread(const struct process *process, const char *name, struct arena *arena)
{
    DIR *tasks = fdopendir(
        transient_error_check(openat(process->directory_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
    const char *found = NULL;
    const struct dirent *task;
    for (int i = 0; tasks && !found && i < MAX_THREADS_LISTED && (task = readdir(tasks)); i++)
        if (task->d_name[0] != '.' &&
            text_starts_with(process_read_file(process, arena_printf(arena, "task/%s/comm", task->d_name), 32,
                                               NULL, arena),
                             name))
            found = arena_printf(arena, "task/%s", task->d_name);
    if (tasks)
        closedir(tasks);
    return found;
}

// In its own PID namespace.
static uint32_t own_tid(const struct process *process, const char *thread, struct arena *arena)
{
    const char *status =
        process_read_file(process, arena_printf(arena, "%s/status", thread), 1 << 20, NULL, arena);
    const char *tids = status ? strstr(status, "\nNSpid:") : NULL;
    const char *last = tids ? memrchr(tids, '\t', strcspn(tids + 1, "\n")) : NULL;
    return last ? strtoul(last, NULL, 10) : 0;
}

static int64_t age_ns(const struct process *process, const char *thread, struct arena *arena)
{
    const char *stat = process_read_file(process, arena_printf(arena, "%s/stat", thread), 1024, NULL, arena);
    const char *field = stat ? strrchr(stat, ')') : NULL;
    for (int i = 0; field && i < START_TIME_FIELD; i++)
        field = strchr(field + 1, ' ');
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return field ? now.tv_sec * NS_PER_S + now.tv_nsec -
                       strtoll(field, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK))
                 : INT64_MAX;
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

static void identify(struct target *target, const int version[3])
{
    const char *framework = strstr(target->mapping.path, SHARED_FRAMEWORK);
    const char *folder = framework ? framework + strlen(SHARED_FRAMEWORK) : NULL;
    if (folder)
        target->facts.runtime_version =
            arena_printf(&target->arena, "%.*s", (int)strcspn(folder, "/"), folder);
    else if (version[0])
        target->facts.runtime_version =
            arena_printf(&target->arena, "%d.%d.%d", version[0], version[1], version[2]);
    else
        target_lacks(target, "runtime_version", "this build of the runtime does not state it");
    AUTO_ARENA struct arena arena = {0};
    target->facts.traits = find_thread(&target->process, SERVER_THREAD, &arena) ? &server : &workstation;
    target->facts.collector = target->facts.traits->name;
}

// Why each cannot be read, or NULL.
struct obstacles {
    const char *threads, *methods, *locks, *thread_pool;
};

static struct obstacles find_managed_code(struct clr *clr, const struct landmarks *landmarks,
                                          uint32_t finalizer)
{
    struct obstacles found;
    found.threads =
        clr->version ? layout_find_threads(clr, landmarks, finalizer) : "only .NET 6 to 10 are known";
    found.methods = found.threads ? found.threads : layout_find_methods(clr);
    found.locks = found.methods ? found.methods : layout_find_locks(clr);
    found.thread_pool = found.methods              ? found.methods
                        : layout_find_statics(clr) ? NULL
                                                   : "its static fields were not found";
    return found;
}

static void prepare_managed_code(struct clr *clr, const struct obstacles *obstacles)
{
    struct target *target = clr->target;
    if (obstacles->threads)
        target_lacks(target, "late_thread", obstacles->threads);
    else
        target->threads = &coreclr_threads;
    if (obstacles->methods)
        target_lacks(target, "managed_stacks", obstacles->methods);
    else
        target->stacks = &coreclr_stacks;
    if (obstacles->thread_pool)
        target_lacks(target, "thread_pool", obstacles->thread_pool);
    else
        clr->thread_pool = thread_pool_new();
    if (obstacles->locks) {
        target_lacks(target, "managed_locks", obstacles->locks);
        return;
    }
    target->locks = &coreclr_locks;
    target->lock_frames = &coreclr_lock_frames;
    target->facts.knows_loggers = true;
}

static struct clr *clr_of(struct target *target, const struct landmarks *landmarks)
{
    if (!target->runtime_state) {
        struct clr *clr = target->runtime_state = allocate_zeroed(sizeof(*clr));
        *clr = (struct clr){.target = target,
                            .memory = &target->process.memory,
                            .version = layout_of_version(landmarks->version[0]),
                            .collections = collections_new()};
    }
    return target->runtime_state;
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
    AUTO_ARENA struct arena arena = {0};
    const char *finalizer = find_thread(&target->process, FINALIZER_THREAD, &arena);
    target_skip(target, "it has loaded .NET but not started it; it will be traced when it does");
    if (!finalizer)
        return NOT_YET;
    struct clr *clr = clr_of(target, &landmarks);
    layout_read_variables(clr, &landmarks);
    struct obstacles obstacles =
        find_managed_code(clr, &landmarks, own_tid(&target->process, finalizer, &arena));
    if (clr->version && (obstacles.locks || obstacles.thread_pool) &&
        age_ns(&target->process, finalizer, &arena) < LONGEST_START_NS)
        return NOT_YET;
    identify(target, landmarks.version);
    prepare_managed_code(clr, &obstacles);
    cures_advise(clr, target->facts.traits == &server);
    target_add_probe(target, PROBE_SUSPEND_BEGIN, landmarks.suspend_begin, 1);
    target_add_probe(target, PROBE_SUSPEND_END, landmarks.suspend_end, 1);
    target_add_probe(target, PROBE_RESTART_END, landmarks.restart_end, 1);
    prepare_collections(target, &landmarks);
    heap_prepare(clr, target->facts.traits == &server);
    collections_count_from_now(clr);
    return READY;
}

static int64_t poll(struct target *target, int64_t now_ns)
{
    struct clr *clr = target->runtime_state;
    if (clr->misses_monitors && !clr->has_said_so)
        clr_send_lost(target, LOST_MANAGED_LOCKS, now_ns);
    clr->has_said_so = clr->misses_monitors;
    int64_t collections_ns = collections_poll(target, now_ns), pool_ns = thread_pool_poll(clr, now_ns);
    return MIN(collections_ns, pool_ns);
}

static void release(struct target *target)
{
    struct clr *clr = target->runtime_state;
    if (!clr)
        return;
    collections_free(clr->collections);
    frame_cache_free(clr->frames);
    free(clr->thread_pool);
    free(clr);
}

const struct runtime coreclr_runtime = {
    .name = "dotnet",
    .bpf_program = "coreclr_probe",
    .match = match,
    .examine = examine,
    .decode = collections_decode,
    .note_start = collections_note_start,
    .progress = collections_progress,
    .poll = poll,
    .flush = collections_flush,
    .release = release,
};

// The table of runtimes.
#include "runtime/runtime.h"

#include <limits.h>
#include <unistd.h>

#include "runtime/coreclr/coreclr.h"
#include "runtime/hotspot/hotspot.h"

static const struct runtime *const runtimes[] = {&hotspot_runtime, &coreclr_runtime};

const struct runtime *runtime_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (text_equals(runtimes[i]->name, name))
            return runtimes[i];
    return NULL;
}

const struct runtime *runtime_of_library(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i]->owns_library(path) ||
            (runtimes[i]->betrays_embedding && runtimes[i]->betrays_embedding(path)))
            return runtimes[i];
    return NULL;
}

struct search {
    const struct runtime *runtime;
    const char *program; // the path of the process's own
    uint64_t program_offset;
    struct mapping *mapping;
    struct arena *arena;
};

static bool take(struct search *search, const struct mapping *mapping)
{
    *search->mapping = *mapping;
    search->mapping->path = arena_text(search->arena, mapping->path);
    return true;
}

static bool take_if_runtime(const struct mapping *mapping, void *context)
{
    struct search *search = context;
    const struct runtime *runtime = runtime_of_library(mapping->path);
    if (runtime)
        search->runtime = runtime;
    return runtime && runtime->owns_library(mapping->path) && take(search, mapping);
}

// Assemblies that are bundled after the program's own code are mapped from it too.
static bool take_if_program(const struct mapping *mapping, void *context)
{
    struct search *search = context;
    if (!text_starts_with(search->program, mapping->path))
        return false;
    const char *rest = search->program + strlen(mapping->path);
    if ((!*rest || text_equals(rest, " (deleted)")) && mapping->file_offset < search->program_offset) {
        search->program_offset = mapping->file_offset;
        take(search, mapping);
    }
    return false;
}

const struct runtime *runtime_of_process(const struct process *process, struct mapping *mapping,
                                         struct arena *arena)
{
    char program[PATH_MAX] = "";
    struct search search = {
        .program = program, .program_offset = UINT64_MAX, .mapping = mapping, .arena = arena};
    if (maps_find(process, take_if_runtime, &search))
        return search.runtime;
    if (search.runtime && readlinkat(process->directory_fd, "exe", program, sizeof(program) - 1) > 0)
        maps_find(process, take_if_program, &search);
    return search.program_offset < UINT64_MAX ? search.runtime : NULL;
}

bool runtime_is_mapped(const struct process *process)
{
    AUTO_ARENA struct arena arena = {0};
    return runtime_of_process(process, &(struct mapping){0}, &arena);
}

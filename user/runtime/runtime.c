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

static bool take_if_program(const struct mapping *mapping, void *context)
{
    struct search *search = context;
    if (!text_starts_with(search->program, mapping->path))
        return false;
    const char *rest = search->program + strlen(mapping->path);
    return (!*rest || text_equals(rest, " (deleted)")) && take(search, mapping);
}

const struct runtime *runtime_of_process(const struct process *process, struct mapping *mapping,
                                         struct arena *arena)
{
    char program[PATH_MAX] = "";
    struct search search = {.program = program, .mapping = mapping, .arena = arena};
    if (maps_find(process, take_if_runtime, &search))
        return search.runtime;
    bool is_embedded = search.runtime &&
                       readlinkat(process->directory_fd, "exe", program, sizeof(program) - 1) > 0 &&
                       maps_find(process, take_if_program, &search);
    return is_embedded ? search.runtime : NULL;
}

bool runtime_is_mapped(const struct process *process)
{
    AUTO_ARENA struct arena arena = {0};
    return runtime_of_process(process, &(struct mapping){0}, &arena);
}

// The table of runtimes.
#include "runtime/runtime.h"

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
    struct mapping *mapping;
    struct arena *arena;
};

static bool take_if_runtime(const struct mapping *mapping, void *context)
{
    struct search *search = context;
    const struct runtime *runtime = runtime_of_library(mapping->path);
    bool is_library = runtime && runtime->owns_library(mapping->path);
    if (runtime)
        search->runtime = runtime;
    // The first file of code is the program, which is where an embedded runtime is.
    if (is_library || (!runtime && !search->mapping->path)) {
        *search->mapping = *mapping;
        search->mapping->path = arena_text(search->arena, mapping->path);
    }
    return is_library;
}

const struct runtime *runtime_of_process(const struct process *process, struct mapping *mapping,
                                         struct arena *arena)
{
    struct search search = {.mapping = mapping, .arena = arena};
    *mapping = (struct mapping){0};
    maps_find(process, take_if_runtime, &search);
    if (!search.runtime)
        *mapping = (struct mapping){0};
    return mapping->path ? search.runtime : NULL;
}

bool runtime_is_mapped(const struct process *process)
{
    AUTO_ARENA struct arena arena = {0};
    return runtime_of_process(process, &(struct mapping){0}, &arena);
}

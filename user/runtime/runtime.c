// The table of runtimes.
#include "runtime/runtime.h"

#include "runtime/hotspot/hotspot.h"

static const struct runtime *const runtimes[] = {&hotspot_runtime};

const struct runtime *runtime_of_library(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i]->owns_library(path))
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
    search->runtime = runtime_of_library(mapping->path);
    if (search->runtime) {
        *search->mapping = *mapping;
        search->mapping->path = arena_text(search->arena, mapping->path);
    }
    return search->runtime;
}

const struct runtime *runtime_of_process(const struct process *process, struct mapping *mapping,
                                         struct arena *arena)
{
    struct search search = {.mapping = mapping, .arena = arena};
    maps_find(process, take_if_runtime, &search);
    return search.runtime;
}

bool runtime_is_mapped(const struct process *process)
{
    AUTO_ARENA struct arena arena = {0};
    return runtime_of_process(process, &(struct mapping){0}, &arena);
}

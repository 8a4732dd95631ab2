// Finds a runtime by its name, by what a process maps, or by its program.
#include "runtime/runtime.h"

#include <limits.h>
#include <unistd.h>

#include "runtime/programs.h"

uint32_t runtime_number(const struct runtime *runtime)
{
    for (uint32_t i = 0; runtimes[i]; i++)
        if (runtimes[i] == runtime)
            return i + 1;
    return 0;
}

const struct runtime *runtime_named(const char *name)
{
    const struct runtime *const *runtime = runtimes;
    while (*runtime && !text_equals((*runtime)->name, name))
        runtime++;
    return *runtime;
}

const struct runtime *runtime_of_library(const char *path)
{
    const struct runtime *const *runtime = runtimes;
    while (*runtime && (!(*runtime)->match || (*runtime)->match(path) == MATCH_NONE))
        runtime++;
    return *runtime;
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
    return runtime && runtime->match(mapping->path) == MATCH_LIBRARY && take(search, mapping);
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
    if (!search.runtime)
        search.runtime = runtime_of_program(process);
    if (search.runtime && readlinkat(process->directory_fd, "exe", program, sizeof(program) - 1) > 0)
        maps_find(process, take_if_program, &search);
    return search.program_offset < UINT64_MAX ? search.runtime : NULL;
}

const struct runtime *runtime_in(const struct process *process)
{
    AUTO_ARENA struct arena arena = {0};
    return runtime_of_process(process, &(struct mapping){0}, &arena);
}

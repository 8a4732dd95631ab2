// Finds the file that holds V8, and the places in it.
#include "runtimes/node/image.h"

#include "symbols/symbol_search.h"

#define TRACER "_ZN2v88internal8GCTracer"
#define MAX_VERSION_BYTES 48

enum {
    MAJOR,
    MINOR,
    BEGIN,
    END,
    BEGIN_WITH_TIME,
    END_WITH_TIME,
    METADATA,
    HELPER_MAIN,
    HEAP_METHOD,
    LIMIT_READER,
    SYMBOL_COUNT,
};

static const char *const names[SYMBOL_COUNT] = {
    [MAJOR] = "_ZN2v88internal7Version6major_E",
    [MINOR] = "_ZN2v88internal7Version6minor_E",
    [BEGIN] = TRACER "20StartObservablePauseEv",
    [END] = TRACER "16UpdateStatisticsENS0_16GarbageCollectorE",
    [BEGIN_WITH_TIME] = TRACER "20StartObservablePauseENS_4base9TimeTicksE",
    [END_WITH_TIME] = TRACER "19StopObservablePauseENS0_16GarbageCollectorENS_4base9TimeTicksE",
    [METADATA] = "_ZN4node11per_process8metadataE",
    [HELPER_MAIN] = "_ZN4node12_GLOBAL__N_1L20PlatformWorkerThreadEPv",
    [HEAP_METHOD] = "_ZN2v87Isolate36AutomaticallyRestoreInitialHeapLimitEd",
    [LIMIT_READER] = "_ZNK2v88internal4Heap11MaxReservedEv",
};

// A program that is only a launcher can be found before it has loaded its library.
static void follow_to_library(struct target *target)
{
    AUTO_ARENA struct arena arena = {0};
    struct mapping mapping;
    if (runtime_of_process(&target->process, &mapping, &arena) != target->runtime ||
        mapping.inode == target->mapping.inode)
        return;
    struct elf_image library;
    int fd = maps_open_file(&target->process, &mapping);
    if (fd < 0)
        return;
    if (elf_image_open(&library, fd)) {
        elf_image_close(&library);
        return;
    }
    elf_image_close(&target->library);
    target->library = library;
    target->mapping = mapping;
    target->mapping.path = arena_text(&target->arena, mapping.path);
}

// V8 maps its builtins a second time, near the code that it compiles. Only the loader's mapping has the
// file's header where it should be.
static bool take_if_loaded(const struct mapping *mapping, void *context)
{
    struct target *target = context;
    uint64_t bias;
    char magic[SELFMAG];
    if (mapping->inode != target->mapping.inode || !text_equals(mapping->path, target->mapping.path) ||
        !elf_image_bias(&target->library, mapping, &bias) ||
        !memory_read(&target->process.memory, bias + target->library.segments[0].p_vaddr, magic, SELFMAG) ||
        memcmp(magic, ELFMAG, SELFMAG) != 0)
        return false;
    const char *path = target->mapping.path;
    target->mapping = *mapping;
    target->mapping.path = path;
    target->bias = bias;
    return true;
}

struct node_image node_image_find(struct target *target)
{
    follow_to_library(target);
    struct symbol found[SYMBOL_COUNT];
    symbol_search(&target->library, names, SYMBOL_COUNT, found);
    if (!found[MAJOR].address || !maps_find(&target->process, take_if_loaded, target))
        return (struct node_image){0};
    bool passes_times = found[BEGIN_WITH_TIME].address;
    return (struct node_image){.v8_major = memory_u32(&target->library.memory, found[MAJOR].address),
                               .v8_minor = memory_u32(&target->library.memory, found[MINOR].address),
                               .pause_begin = found[passes_times ? BEGIN_WITH_TIME : BEGIN].address,
                               .pause_end = found[passes_times ? END_WITH_TIME : END].address,
                               .passes_times = passes_times,
                               .metadata = found[METADATA].address,
                               .helper_main = found[HELPER_MAIN].address,
                               .heap_method = found[HEAP_METHOD].address,
                               .limit_reader = found[LIMIT_READER].address};
}

static bool has_place(const struct mapping *mapping, void *context)
{
    const struct mapping *place = context;
    return mapping->inode == place->inode && mapping->start <= place->start && place->start < mapping->end;
}

bool node_image_is_mapped_at(const struct target *target, uint64_t address)
{
    return maps_find(&target->process, has_place,
                     &(struct mapping){.start = target->bias + address, .inode = target->mapping.inode});
}

// The metadata starts with a std::string.
const char *node_image_version(struct target *target, const struct node_image *image)
{
    const struct memory *memory = &target->process.memory;
    uint64_t characters = image->metadata ? memory_u64(memory, target->bias + image->metadata) : 0;
    const char *text = memory_text(memory, characters, MAX_VERSION_BYTES, &target->arena);
    return text && strspn(text, "0123456789.") >= strlen("18.0.0") ? text : NULL;
}

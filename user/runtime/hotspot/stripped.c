// What can be found in a libjvm that has no symbols.
#include "runtime/hotspot/stripped.h"

#include "runtime/hotspot/flags.h"
#include "symbols/code_search.h"
#include "symbols/file_cache.h"

#define CREATION_BYTES 96
#define ADDITION_BYTES 48

// Each safepoint function adds to one performance counter, and the counters have names.
static const struct {
    enum hotspot_symbol function;
    const char *counter;
} counted[] = {
    {SYM_SAFEPOINT_BEGIN, "safepoints"},
    {SYM_SAFEPOINT_SYNCHRONIZED, "safepointSyncTime"},
    {SYM_SAFEPOINT_END, "safepointTime"},
};

// The name is passed to the call that makes the counter, and the next store keeps its result.
static struct places find_variables(const struct code_index *index, const char *counter)
{
    struct places names = code_find_bytes(index->file, counter, strlen(counter) + 1);
    struct places uses = code_find_uses(index, REFERENCE_ADDRESS, &names, 0);
    struct places variables = {.overflowed = uses.overflowed};
    uint64_t use = 0;
    list_for_each (reference, index) {
        if (reference->kind == REFERENCE_ADDRESS && places_have(&uses, reference->site))
            use = reference->site;
        if (use && reference->kind == REFERENCE_STORE && reference->site - use <= CREATION_BYTES &&
            arch_calls_between(&index->file->memory, use, reference->site)) {
            places_add(&variables, reference->target);
            use = 0;
        }
    }
    return variables;
}

static uint64_t find_adder(const struct code_index *index, const char *counter)
{
    struct places variables = find_variables(index, counter);
    struct places loads = code_find_uses(index, REFERENCE_LOAD, &variables, 0);
    struct places functions = {.overflowed = loads.overflowed};
    list_for_each (load, &loads) {
        uint8_t code[ADDITION_BYTES];
        if (memory_read(&index->file->memory, *load + ARCH_REFERENCE_BYTES, code, sizeof(code)) &&
            arch_adds_to_memory(code, sizeof(code)))
            places_add(&functions, elf_image_function_start(index->file, *load));
    }
    return places_only(&functions);
}

static void search(const struct elf_image *file, const void *question, void *result, size_t size)
{
    (void)question, (void)size;
    uint64_t *functions = result;
    struct code_index index;
    code_index_read(&index, file);
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        functions[i] = find_adder(&index, counted[i].counter);
    code_index_free(&index);
}

void stripped_find_safepoints(struct hotspot_symbols *symbols, const struct elf_image *library)
{
    uint64_t functions[COUNT_OF(counted)];
    file_cache_ask(library, counted, search, functions, sizeof(functions));
    // If two are one function, they have been inlined into something else.
    struct places distinct = {0};
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        if (functions[i])
            places_add(&distinct, functions[i]);
    for (size_t i = 0; i < COUNT_OF(counted) && distinct.count == COUNT_OF(counted); i++)
        symbols->found[counted[i].function].address = functions[i];
}

enum collector stripped_find_collector(const struct jvm *jvm)
{
    static const char *const choosers[] = {
        [COLLECTOR_SERIAL] = "UseSerialGC",         [COLLECTOR_PARALLEL] = "UseParallelGC",
        [COLLECTOR_CMS] = "UseConcMarkSweepGC",     [COLLECTOR_G1] = "UseG1GC",
        [COLLECTOR_SHENANDOAH] = "UseShenandoahGC", [COLLECTOR_ZGC] = "UseZGC",
        [COLLECTOR_EPSILON] = "UseEpsilonGC",
    };
    AUTO_ARENA struct arena arena = {0};
    flag_list flags = flags_list(jvm, &arena);
    for (enum collector collector = COLLECTOR_SERIAL; collector < COUNT_OF(choosers); collector++)
        if (flags_read(jvm, &flags, choosers[collector]) == FLAG_ON)
            return collector;
    return COLLECTOR_UNKNOWN;
}

// What can be found in a libjvm that has no symbols.
#include "runtimes/hotspot/stripped.h"

#include "runtimes/hotspot/flags.h"
#include "symbols/code_search.h"
#include "symbols/file_cache.h"

#define CREATION_BYTES 96
#define ADDITION_BYTES 56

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
static struct places find_variables(const struct elf_image *file, const char *counter)
{
    struct places names = code_find_bytes(file, counter, strlen(counter) + 1);
    struct places uses = code_find_uses(file, REFERENCE_ADDRESS, &names, 0);
    struct places variables = {.overflowed = uses.overflowed};
    list_for_each (use, &uses) {
        struct references following = code_references_near(file, *use, 0, CREATION_BYTES);
        bool called = false;
        list_for_each (reference, &following) {
            called |= reference->kind == REFERENCE_CALL;
            if (called && reference->kind == REFERENCE_STORE) {
                places_add(&variables, reference->target);
                break;
            }
        }
    }
    return variables;
}

static uint64_t find_adder(const struct elf_image *file, const char *counter)
{
    struct places variables = find_variables(file, counter);
    struct places loads = code_find_uses(file, REFERENCE_LOAD, &variables, 0);
    struct places functions = {.overflowed = loads.overflowed};
    list_for_each (load, &loads) {
        uint8_t code[ADDITION_BYTES];
        if (memory_read(&file->memory, *load, code, sizeof(code)) && arch_adds_to_memory(code, sizeof(code)))
            places_add(&functions, elf_image_function_start(file, *load));
    }
    return places_only(&functions);
}

static void search(const struct elf_image *file, const void *question, void *result, size_t size)
{
    (void)question, (void)size;
    uint64_t *functions = result;
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        functions[i] = find_adder(file, counted[i].counter);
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

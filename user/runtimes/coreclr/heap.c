// The .NET collector's own figures.
#include "runtimes/coreclr/heap.h"

#include "symbols/code_search.h"

// Their places in IGCHeap, which does not change because a collector may be built apart from the runtime.
enum heap_method {
    WAIT_FOR_BACKGROUND_GC = 4,
    GET_MEMORY_INFO = 12,
    GET_ALLOCATED_BYTES = 27,
    COLLECT = 28,
};

#define LONGEST_METHOD_BYTES 2048
#define LIMIT_AFTER_MEMORY_BYTES 16
#define LEAST_LIMIT_BYTES (1 << 20)
#define LARGEST_SIZE_BYTES (UINT64_C(1) << 50)

// In the file's own terms; 0 if it is not one of the file's functions.
static uint64_t method_of(const struct clr *clr, uint64_t table, enum heap_method method)
{
    uint64_t address = memory_u64(clr->memory, table + method * sizeof(address)) - clr->target->bias;
    return clr_is_in_runtime(clr->target, address + clr->target->bias) &&
                   elf_image_function_start(&clr->target->library, address) == address
               ? address
               : 0;
}

static struct references references_in(const struct clr *clr, uint64_t function)
{
    const struct elf_image *file = &clr->target->library;
    struct references found =
        function ? code_references_near(file, function, 0, LONGEST_METHOD_BYTES) : (struct references){0};
    while (found.count && elf_image_function_start(file, found.items[found.count - 1].site) != function)
        found.count--;
    return found;
}

// The variables whose addresses it takes. Some builds load those from a table.
static struct places variables_in(const struct clr *clr, uint64_t function)
{
    struct references references = references_in(clr, function);
    struct places variables = {0};
    list_for_each (reference, &references) {
        uint64_t address = clr->target->bias + reference->target;
        if (reference->kind == REFERENCE_ADDRESS || reference->kind == REFERENCE_LOAD)
            places_add(&variables,
                       reference->kind == REFERENCE_LOAD ? memory_u64(clr->memory, address) : address);
    }
    return variables;
}

// The collector is the object whose method for waiting tests the settings, and then waits for an event.
static uint64_t find_methods(const struct clr *clr, uint64_t *event)
{
    const __u64 *settings = coreclr_config(clr->target)->gc_settings;
    for (size_t slot = 0; slot < clr->variable_count && settings[0]; slot++) {
        uint64_t table = memory_u64(clr->memory, memory_u64(clr->memory, clr->variables[slot]));
        if (!table || !method_of(clr, table, COLLECT))
            continue;
        struct places variables = variables_in(clr, method_of(clr, table, WAIT_FOR_BACKGROUND_GC));
        *event = variables.items[1];
        if (variables.count == 2 && (variables.items[0] == settings[0] || variables.items[0] == settings[1]))
            return table;
    }
    return 0;
}

// It picks one of three places for a record. Then it loads the hard limit, and if there is none the size of
// memory.
static void find_records_and_limit(struct clr *clr, uint64_t function)
{
    struct target *target = clr->target;
    struct references references = references_in(clr, function);
    struct places records = {0};
    list_for_each (reference, &references) {
        if (reference->kind == REFERENCE_ADDRESS)
            places_add(&records, target->bias + reference->target);
        if (reference == references.items || reference->kind != REFERENCE_LOAD ||
            reference[-1].kind != REFERENCE_LOAD ||
            reference[-1].target != reference->target + LIMIT_AFTER_MEMORY_BYTES)
            continue;
        uint64_t limit = memory_u64(clr->memory, target->bias + reference[-1].target);
        limit = limit ? limit : memory_u64(clr->memory, target->bias + reference->target);
        target->facts.heap_limit_bytes =
            (optional){(int64_t)limit, limit >= LEAST_LIMIT_BYTES && limit < LARGEST_SIZE_BYTES};
    }
    for (size_t i = 0; records.count == 3 && i < records.count; i++) {
        uint64_t young = records.items[i], full = young + sizeof(struct coreclr_gc_record);
        if (!places_have(&records, full))
            continue;
        coreclr_config(target)->blocking_records = young;
        clr->background_records = records.items[0] + records.items[1] + records.items[2] - young - full;
    }
}

// A workstation's adds one variable to another. A server's loads the count and the list of its heaps, and
// adds two fields of each.
static void find_allocation_counters(struct clr *clr, uint64_t function)
{
    struct target *target = clr->target;
    struct coreclr_config *config = coreclr_config(target);
    struct references loads = references_in(clr, function);
    uint8_t code[128];
    uint64_t added[2] = {0};
    arch_find_addends(code,
                      target->library.memory.read(&target->library.memory, function, code, sizeof(code)),
                      function, added, COUNT_OF(added));
    uint64_t other = loads.count == 1 ? loads.items[0].target : added[1];
    if (!function || !loads.count || loads.count > 2 ||
        MAX(other, added[0]) - MIN(other, added[0]) != sizeof(uint64_t))
        return;
    config->allocation_counters = MIN(other, added[0]) + (loads.count == 1 ? target->bias : 0);
    if (loads.count == 2) {
        config->heap_count = target->bias + loads.items[0].target;
        config->heaps = target->bias + loads.items[1].target;
    }
}

struct collect_callees {
    uint64_t wait, trigger;
};

// The method for GC.Collect calls two functions, and allocations call them too. One waits for a background
// collection.
static struct collect_callees find_callees(const struct clr *clr, uint64_t function, uint64_t event)
{
    struct references references = references_in(clr, function);
    struct places callees = {0}, waits = {0}, triggers = {0};
    list_for_each (reference, &references)
        if (reference->kind == REFERENCE_CALL)
            places_add(&callees, reference->target);
    for (size_t i = 0; callees.count == 2 && i < callees.count; i++) {
        struct places variables = variables_in(clr, callees.items[i]);
        places_add(places_only(&variables) == event ? &waits : &triggers, callees.items[i]);
    }
    return (struct collect_callees){places_only(&waits), places_only(&triggers)};
}

void heap_prepare(struct clr *clr, bool is_server)
{
    struct target *target = clr->target;
    struct coreclr_config *config = coreclr_config(target);
    uint64_t event = 0, table = clr->version ? find_methods(clr, &event) : 0;
    const char *reason = "this collector's own figures were not found";
    if (table) {
        find_records_and_limit(clr, method_of(clr, table, GET_MEMORY_INFO));
        find_allocation_counters(clr, method_of(clr, table, GET_ALLOCATED_BYTES));
    }
    if (!config->blocking_records)
        target_lacks(target, "heap_bytes", reason);
    if (!config->allocation_counters)
        target_lacks(target, "allocated_bytes", reason);
    if (!target->facts.heap_limit_bytes.known)
        target_lacks(target, "heap_limit", reason);
    struct collect_callees callees = find_callees(clr, table ? method_of(clr, table, COLLECT) : 0, event);
    if (!target_add_probe(target, PROBE_CORECLR_TRIGGER, callees.trigger, 3))
        target_lacks(target, "allocator",
                     "the function that starts a collection for a large object was not found");
    if (!target->threads ||
        !target_add_probe(target, is_server ? PROBE_CORECLR_SERVER_WAIT : PROBE_CORECLR_WAIT, callees.wait,
                          2))
        target_lacks(target, "alloc_stall",
                     "waits for a background collection cannot be told from others here");
}

uint64_t heap_allocated_bytes(const struct clr *clr)
{
    const struct coreclr_config *config = coreclr_config(clr->target);
    uint32_t count = config->heaps ? MIN(memory_u32(clr->memory, config->heap_count), CORECLR_MAX_HEAPS) : 1;
    uint64_t heaps = memory_u64(clr->memory, config->heaps), total = 0;
    for (uint32_t i = 0; config->allocation_counters && i < count; i++) {
        uint64_t counters[2] = {0}, heap = heaps ? memory_u64(clr->memory, heaps + i * sizeof(heap)) : 0;
        memory_read(clr->memory, heap + config->allocation_counters, counters, sizeof(counters));
        total += counters[0] + counters[1];
    }
    return total;
}

static optional size_of(uint64_t bytes)
{
    return (optional){(int64_t)(bytes % LARGEST_SIZE_BYTES), bytes < LARGEST_SIZE_BYTES};
}

void heap_take_sizes(const struct coreclr_gc_record *record, struct collection *gc, optional *promoted_bytes)
{
    if (!gc->gc_id.known || record->index != (uint64_t)gc->gc_id.value || !record->committed_bytes)
        return;
    uint64_t before_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(record->generations); i++)
        before_bytes += record->generations[i].before_bytes;
    gc->heap_before_bytes = size_of(before_bytes);
    gc->heap_after_bytes = size_of(record->after_bytes);
    gc->fragmented_bytes = size_of(MIN(record->fragmented_bytes, record->after_bytes));
    *promoted_bytes = size_of(record->promoted_bytes);
}

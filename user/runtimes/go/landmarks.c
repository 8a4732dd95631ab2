// Where a Go program's probes go, and where its runtime's variables are.
#include "runtimes/go/landmarks.h"

#include "arch.h"
#include "symbols/file_cache.h"

#define MAX_CODE_BYTES 8192
// How far before a call the statement before it is, and how far into a function its first statement is.
#define NEARBY_BYTES 80

enum {
    GC_START = GO_PROBE_COUNT,
    FUNCTION_COUNT
};

static const char *const names[FUNCTION_COUNT] = {
    [PROBE_GO_STOP_WORLD] = "runtime.stopTheWorldWithSema",
    [PROBE_GO_STOP_THREAD] = "runtime.gcstopm",
    [PROBE_GO_START_WORLD] = "runtime.startTheWorldWithSema",
    [PROBE_GO_START_CYCLE] = "runtime.(*gcControllerState).startCycle",
    [PROBE_GO_END_CYCLE] = "runtime.(*gcControllerState).endCycle",
    [PROBE_GO_RESET_LIVE] = "runtime.(*gcControllerState).resetLive",
    [PROBE_GO_FINISH_TRANSITION] = "runtime.(*gcCPULimiterState).finishGCTransition",
    [GC_START] = "runtime.gcStart",
};

const char *go_probed_function(enum go_probe probe)
{
    return names[probe];
}

struct code {
    uint64_t address;
    size_t size;
    uint8_t bytes[MAX_CODE_BYTES];
};

static void read_code(const struct elf_image *file, struct go_function function, struct code *code)
{
    code->address = function.start;
    code->size = function.start ? file->memory.read(&file->memory, function.start, code->bytes,
                                                    MIN(function.end - function.start, sizeof(code->bytes)))
                                : 0;
}

// The last three variables that some code uses before its first call of a function, latest first.
struct uses_before_call {
    uint64_t callee;
    uint64_t call_site;
    struct reference latest[3];
};

static void note_use(const struct reference *reference, void *context)
{
    struct uses_before_call *uses = context;
    if (reference->kind == REFERENCE_CALL && reference->target == uses->callee && !uses->call_site)
        uses->call_site = reference->site;
    if (reference->kind == REFERENCE_CALL || uses->call_site)
        return;
    if (reference->target != uses->latest[0].target)
        memmove(uses->latest + 1, uses->latest, sizeof(uses->latest) - sizeof(*uses->latest));
    uses->latest[0] = *reference;
}

// gcStart has: work.cycles.Add(1); gcController.startCycle(now, int(gomaxprocs), trigger)
static void find_variables(const struct code *gc_start, uint64_t start_cycle, struct go_landmarks *found)
{
    struct uses_before_call uses = {.callee = start_cycle};
    arch_find_references(gc_start->bytes, gc_start->size, gc_start->address, note_use, &uses);
    const struct reference *controller = &uses.latest[0], *processors = &uses.latest[1],
                           *cycles = &uses.latest[2];
    if (controller->kind != REFERENCE_ADDRESS || processors->kind != REFERENCE_LOAD ||
        uses.call_site - processors->site > NEARBY_BYTES)
        return;
    found->controller = controller->target;
    found->processor_count = processors->target;
    if (cycles->kind != REFERENCE_LOAD && uses.call_site - cycles->site <= NEARBY_BYTES)
        found->cycle_count = cycles->target;
}

static void take_first_variable(const struct reference *reference, void *context)
{
    uint64_t *address = context;
    if (!*address && reference->kind != REFERENCE_CALL)
        *address = reference->target;
}

static size_t pacer_offset_in(unsigned minor_version)
{
    return minor_version == 19 ? 104 : minor_version == 20 ? 48 : 72;
}

static unsigned known_minor_version(const char *version)
{
    unsigned long minor = text_starts_with(version, "1.") ? strtoul(version + 2, NULL, 10) : 0;
    return minor >= GO_OLDEST_MINOR && minor <= GO_NEWEST_MINOR ? minor : 0;
}

static void answer(const struct elf_image *file, const void *question, void *result, size_t size)
{
    (void)question, (void)size;
    struct go_landmarks *found = result;
    struct go_sections sections = go_sections_find(file);
    if (!go_sections_read_version(file, &sections, found->version))
        return;
    found->minor_version = known_minor_version(found->version);
    if (!found->minor_version)
        return;
    found->functions = go_function_table_find(file, &sections);
    struct go_function functions[FUNCTION_COUNT];
    go_function_table_search(&found->functions, &file->memory, names, FUNCTION_COUNT, functions);
    AUTO_FREE struct code *code = must(malloc(sizeof(*code)));
    // Finding the check also shows that the table has led to the start of a function.
    for (enum go_probe probe = 0; probe < GO_PROBE_COUNT; probe++) {
        read_code(file, functions[probe], code);
        found->probe_sites[probe] = arch_stack_check_site(code->bytes, code->size, code->address);
    }
    read_code(file, functions[GC_START], code);
    find_variables(code, functions[PROBE_GO_START_CYCLE].start, found);
    if (!found->controller) // its code does not reach variables in the usual way
        return;
    // gcstopm starts with: if !sched.gcwaiting.Load()
    read_code(file, functions[PROBE_GO_STOP_THREAD], code);
    arch_find_references(code->bytes, MIN(code->size, NEARBY_BYTES), code->address, take_first_variable,
                         &found->is_stopping);
    size_t pacer_offset = pacer_offset_in(found->minor_version);
    read_code(file, functions[PROBE_GO_RESET_LIVE], code);
    if (arch_stores_argument(code->bytes, code->size, pacer_offset + offsetof(struct go_pacer, marked_bytes)))
        found->pacer = found->controller + pacer_offset;
}

struct go_landmarks go_landmarks_find(const struct elf_image *file)
{
    struct go_landmarks found;
    file_cache_ask(file, names, answer, &found, sizeof(found));
    return found;
}

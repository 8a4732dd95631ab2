// Where a Go program's probes go, and where its runtime's variables are, on x86-64.
#include "runtimes/go/landmarks.h"

#include "symbols/file_cache.h"

#define MAX_CODE_BYTES 8192
// How far before a call its arguments are loaded, and how far into a function its first statement is.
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

// In a pattern '?' is any byte, and "RRRR" is a distance from the end of the instruction, which ends there or
// after one more '#'.
static bool matches(const struct code *code, size_t at, const char *pattern)
{
    for (; *pattern; pattern++, at++)
        if (at >= code->size || (!strchr("?R#", *pattern) && code->bytes[at] != (uint8_t)*pattern))
            return false;
    return true;
}

// The address that the pattern refers to, or 0 if it is not there.
static uint64_t reference_at(const struct code *code, size_t at, const char *pattern)
{
    if (!matches(code, at, pattern))
        return 0;
    size_t before = strcspn(pattern, "R");
    int32_t distance;
    memcpy(&distance, code->bytes + at + before, sizeof(distance));
    return code->address + at + before + strspn(pattern + before, "R#") + (uint64_t)(int64_t)distance;
}

static uint64_t reference_before(const struct code *code, size_t end, const char *pattern)
{
    uint64_t found = 0;
    for (size_t distance = 1; !found && distance <= MIN(end, NEARBY_BYTES); distance++)
        found = reference_at(code, end - distance, pattern);
    return found;
}

// A function starts by comparing its stack with the limit, and the probe goes on the jump that follows. The
// arguments are untouched there, and the kernel emulates a jump where it would have to step a comparison.
// Finding just these bytes also shows that the table has led to the start of a function.
static uint64_t probe_site(const struct code *code)
{
    static const char *const checks[] = {
        "\x49\x3b\x66?",                     // cmp limit(%r14),%rsp
        "\x4c\x8d\x64\x24?\x4d\x3b\x66?",    // lea -frame(%rsp),%r12; cmp limit(%r14),%r12
        "\x4c\x8d\xa4\x24????\x4d\x3b\x66?", // the same, for a larger frame
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        size_t size = strlen(checks[i]);
        if (matches(code, 0, checks[i]) &&
            (matches(code, size, "\x76?") || matches(code, size, "\x0f\x86????")))
            return code->address + size;
    }
    return 0;
}

// gcStart has: work.cycles.Add(1); gcController.startCycle(now, int(gomaxprocs), trigger)
static void find_variables(const struct code *gc_start, uint64_t start_cycle, struct go_landmarks *found)
{
    size_t call = 0;
    while (call < gc_start->size && reference_at(gc_start, call, "\xe8RRRR") != start_cycle)
        call++;
    if (!start_cycle || call == gc_start->size)
        return;
    found->controller = reference_before(gc_start, call, "\x48\x8d\x05RRRR");      // lea ...,%rax
    found->processor_count = reference_before(gc_start, call, "\x48\x63\x0dRRRR"); // movslq ...,%rcx
    static const char *const increments[] = {
        "\x48\x8d?RRRR\xf0\x0f\xc1", // lea; lock xadd
        "\x48\x8d\x05RRRR\xbb\x01",  // lea ...,%rax; mov $1,%ebx, for a call that is not inlined
        "\xff\x05RRRR",              // incl, before it was atomic
    };
    for (size_t i = 0; i < COUNT_OF(increments) && !found->cycle_count; i++)
        found->cycle_count = reference_before(gc_start, call, increments[i]);
}

// gcstopm starts with: if !sched.gcwaiting.Load()
static uint64_t find_is_stopping(const struct code *stop_thread)
{
    static const char *const loads[] = {"\x83\x3dRRRR#", "\x8a\x0dRRRR"}; // cmpl $0,...; mov ...,%cl
    uint64_t found = 0;
    for (size_t at = 0; !found && at < NEARBY_BYTES / 2; at++)
        for (size_t i = 0; !found && i < COUNT_OF(loads); i++)
            found = reference_at(stop_thread, at, loads[i]);
    return found;
}

// Whether a function stores its second argument at this offset in its first: mov %rbx,offset(%rax)
static bool stores_argument(const struct code *code, size_t offset)
{
    const uint8_t store[] = {0x48, 0x89, 0x98, offset & 0xff, offset >> 8, 0, 0};
    return memmem(code->bytes, code->size, store, sizeof(store));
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
    for (enum go_probe probe = 0; probe < GO_PROBE_COUNT; probe++) {
        read_code(file, functions[probe], code);
        found->probe_sites[probe] = probe_site(code);
    }
    read_code(file, functions[PROBE_GO_STOP_THREAD], code);
    found->is_stopping = find_is_stopping(code);
    read_code(file, functions[GC_START], code);
    find_variables(code, functions[PROBE_GO_START_CYCLE].start, found);
    size_t pacer_offset = pacer_offset_in(found->minor_version);
    read_code(file, functions[PROBE_GO_RESET_LIVE], code);
    if (found->controller && stores_argument(code, pacer_offset + offsetof(struct go_pacer, marked_bytes)))
        found->pacer = found->controller + pacer_offset;
}

struct go_landmarks go_landmarks_find(const struct elf_image *file)
{
    struct go_landmarks found;
    file_cache_ask(file, names, answer, &found, sizeof(found));
    return found;
}

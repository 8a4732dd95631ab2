// Reads libuv's counters for the main event loop, which Node.js has it keep for eventLoopUtilization().
#include "runtimes/node/loop.h"

#include "arch.h"
#include "symbols/symbol_search.h"

#define LIBUV_1(minor) (1 << 16 | (minor) << 8)
#define OLDEST_VERSION LIBUV_1(39)
#define FIRST_TO_COUNT_TURNS LIBUV_1(45)
#define CODE_BYTES 64
#define LITTLE_WAITING_NS (250 * NS_PER_MS)

// In uv_loop_t.
#define FIELDS_OFFSET 40
#define CLOCK_OFFSET 544
// In its internal fields. The total of idle time follows the time at which it began to wait.
#define KEEPS_IDLE_TIME 1
#define TURNS_WORD 1
#define WAITING_SINCE_WORD 17
#define OLD_WAITING_SINCE_WORD 1

enum {
    DEFAULT_LOOP,
    IDLE_TIME,
    LIBRARY_VERSION,
    SYMBOL_COUNT,
};

static const char *const names[SYMBOL_COUNT] = {"uv_default_loop", "uv_metrics_idle_time", "uv_version"};

static void take_first_load(const struct reference *reference, void *context)
{
    uint64_t *address = context;
    if (!*address && reference->kind == REFERENCE_LOAD)
        *address = reference->target;
}

static const char *find_in(const struct elf_image *file, uint64_t bias, struct loop_place *place)
{
    struct symbol found[SYMBOL_COUNT];
    symbol_search(file, names, SYMBOL_COUNT, found);
    uint8_t code[CODE_BYTES];
    uint64_t version, pointer = 0;
    if (!found[DEFAULT_LOOP].address ||
        !memory_read(&file->memory, found[DEFAULT_LOOP].address, code, sizeof(code)))
        return "libuv's functions were not found";
    arch_find_references(code, MIN(sizeof(code), found[DEFAULT_LOOP].size), found[DEFAULT_LOOP].address,
                         take_first_load, &pointer);
    if (!pointer || !arch_evaluate_lookup(&file->memory, found[LIBRARY_VERSION].address, 0, &version) ||
        version < OLDEST_VERSION || version >> 16 != 1)
        return "this version of libuv is not known";
    bool counts_turns = version >= FIRST_TO_COUNT_TURNS;
    uint32_t since = (counts_turns ? WAITING_SINCE_WORD : OLD_WAITING_SINCE_WORD) * sizeof(uint64_t);
    if (!memory_read(&file->memory, found[IDLE_TIME].address, code, sizeof(code)) ||
        arch_first_field_loaded(code, sizeof(code)) != FIELDS_OFFSET ||
        !arch_loads_field(code, sizeof(code), since) ||
        !arch_loads_field(code, sizeof(code), since + sizeof(uint64_t)))
        return "libuv's counters are not where they were expected";
    *place = (struct loop_place){bias + pointer, counts_turns};
    return NULL;
}

static bool take_if_libuv(const struct mapping *mapping, void *context)
{
    if (!text_starts_with(basename(mapping->path), "libuv.so"))
        return false;
    *(struct mapping *)context = *mapping;
    return true;
}

const char *loop_find(const struct target *target, struct loop_place *place)
{
    struct mapping mapping;
    const char *obstacle = find_in(&target->library, target->bias, place);
    if (!obstacle || !maps_find(&target->process, take_if_libuv, &mapping))
        return obstacle;
    mapping.path = "";
    int fd = maps_open_file(&target->process, &mapping);
    if (fd < 0)
        return "libuv.so cannot be opened";
    struct elf_image file;
    uint64_t bias;
    obstacle = elf_image_open(&file, fd) || !elf_image_bias(&file, &mapping, &bias)
                   ? "libuv.so is damaged"
                   : find_in(&file, bias, place);
    elf_image_close(&file);
    return obstacle;
}

struct loop_state loop_read(const struct memory *memory, const struct loop_place *place)
{
    uint64_t address = memory_u64(memory, place->pointer);
    uint64_t loop[CLOCK_OFFSET / sizeof(uint64_t) + 1], fields[WAITING_SINCE_WORD + 2];
    size_t since = place->counts_turns ? WAITING_SINCE_WORD : OLD_WAITING_SINCE_WORD;
    if (!address || !memory_read(memory, address, loop, sizeof(loop)) ||
        !memory_read(memory, loop[FIELDS_OFFSET / sizeof(*loop)], fields, (since + 2) * sizeof(*fields)) ||
        !(fields[0] & KEEPS_IDLE_TIME))
        return (struct loop_state){0};
    struct loop_state state = {.is_known = true,
                               .is_waiting = fields[since],
                               .turns = place->counts_turns ? fields[TURNS_WORD] : 0,
                               .idle_ns = fields[since + 1],
                               .clock_ms = loop[CLOCK_OFFSET / sizeof(*loop)]};
    state.has_run = state.turns || state.idle_ns;
    state.has_waited_little = state.idle_ns < LITTLE_WAITING_NS;
    return state;
}

// Where there is no count, the clock stands in for it, though setting a timer moves that too.
bool loop_stood_still(const struct loop_place *place, const struct loop_state *before,
                      const struct loop_state *after)
{
    return before->is_known && after->is_known && !before->is_waiting && !after->is_waiting &&
           before->turns == after->turns && before->idle_ns == after->idle_ns &&
           (place->counts_turns || before->clock_ms == after->clock_ms);
}

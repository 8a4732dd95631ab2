// Finds the way to a .NET process's threads, methods and locks, and checks it against the process.
#include "runtimes/coreclr/layout.h"

#include "runtimes/coreclr/code_map.h"
#include "runtimes/coreclr/thread_state.h"
#include "runtimes/coreclr/types.h"

#define CORE_LIBRARY "System.Private.CoreLib"
#define MODULE_WORDS 192
#define READY_TO_RUN_WORDS 80
#define TLS_WORDS 128
#define STACK_TOP_WORDS 8192
#define SYNC_CACHE_WORDS 32
#define MOST_BLOCKS_IN_ARRAY 256
#define FIRST_SYNC_TABLE_SIZE 250
#define MAX_TLS_MODULES 1024

// clang-format off
static const struct clr_version versions[] = {
    //   tid  state lock  item  contentions  owner  index  token bits
    {6,  {432, 8,   80,   1224, 1068},       8,      20,    14},
    {7,  {424, 8,   80,   1216, 1060},       8,      20,    13},
    {8,  {424, 8,   80,   1192, 1052},       16,    28,    12},
    {9,  {296, 0,   24,   1032, 900},       16,    28,    12},
    {10, {296, 0,   24,   672,  540},       16,    28,    12},
};
// clang-format on

const struct clr_version *layout_of_version(int major)
{
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (versions[i].major == major)
            return &versions[i];
    return NULL;
}

// Before .NET 7, the table has offsets into the library.
void layout_read_variables(struct clr *clr, const struct landmarks *landmarks)
{
    size_t width = landmarks->version[0] < 7 ? sizeof(uint32_t) : sizeof(uint64_t);
    uint8_t table[sizeof(clr->variables)];
    size_t size = MIN(landmarks->variable_table.size, MAX_DAC_SLOTS * width);
    clr->variable_count =
        clr->memory->read(clr->memory, clr->target->bias + landmarks->variable_table.address, table, size) /
        width;
    for (size_t i = 0; i < clr->variable_count; i++) {
        uint64_t entry = 0;
        memcpy(&entry, table + i * width, width);
        clr->variables[i] = entry + (width == sizeof(uint32_t) ? clr->target->bias : 0);
    }
}

static uint64_t value_of_variable(const struct clr *clr, size_t slot)
{
    return slot < clr->variable_count ? memory_u64(clr->memory, clr->variables[slot]) : 0;
}

// Where a value is among so many words, or -1.
static int64_t find_word(const struct memory *memory, uint64_t address, size_t words, uint64_t value)
{
    uint64_t found[TLS_WORDS];
    words = memory->read(memory, address, found, MIN(words, TLS_WORDS) * sizeof(value)) / sizeof(value);
    for (size_t i = 0; i < words; i++)
        if (found[i] == value)
            return (int64_t)(i * sizeof(value));
    return -1;
}

// A thread's pointer is at the top of its stack, and points to itself.
static bool find_tls_offset(struct clr *clr, const struct landmarks *landmarks, uint64_t thread)
{
    struct coreclr_config *config = coreclr_config(clr->target);
    uint64_t module =
        landmarks->tls_module ? memory_u64(clr->memory, clr->target->bias + landmarks->tls_module) : 1;
    uint64_t from = clr_thread_last_frame(clr, thread), entry = module * clr->target->libc->tls_entry_bytes;
    AUTO_FREE uint64_t *words = must(malloc(STACK_TOP_WORDS * sizeof(*words)));
    size_t count =
        clr->memory->read(clr->memory, from, words, STACK_TOP_WORDS * sizeof(*words)) / sizeof(*words);
    for (size_t i = 0; i + 1 < count && module && module <= MAX_TLS_MODULES; i++) {
        int64_t offset =
            words[i] == from + i * sizeof(*words)
                ? find_word(clr->memory, memory_u64(clr->memory, words[i + 1] + entry), TLS_WORDS, thread)
                : -1;
        if (offset >= 0) {
            config->tls_entry = entry;
            config->tls_offset = offset;
            return true;
        }
    }
    return false;
}

// The finalizer's is the one Thread that has a variable of its own.
const char *layout_find_threads(struct clr *clr, const struct landmarks *landmarks, uint32_t finalizer_tid)
{
    const struct coreclr_thread_layout *layout = &clr->version->thread;
    for (size_t slot = 0; slot < clr->variable_count; slot++) {
        uint64_t thread = value_of_variable(clr, slot);
        if (!thread || memory_u64(clr->memory, thread + layout->tid) != finalizer_tid ||
            !(clr_thread_state(clr, thread) & CORECLR_THREAD_IS_BACKGROUND))
            continue;
        if (!find_tls_offset(clr, landmarks, thread))
            return "a thread's own data was not where it should be";
        coreclr_config(clr->target)->thread = *layout;
        return NULL;
    }
    return "its threads are not laid out as in Microsoft's builds";
}

static bool find_module_name(struct clr *clr, const struct memory *memory, uint64_t module)
{
    for (uint32_t offset = 0; offset < MODULE_WORDS / 4 * sizeof(module); offset += sizeof(module)) {
        char text[sizeof(CORE_LIBRARY)];
        if (memory_read(memory, memory_u64(memory, module + offset), text, sizeof(text)) &&
            memcmp(text, CORE_LIBRARY, sizeof(text)) == 0) {
            clr->module_name_offset = offset;
            clr->core_library = module;
            return true;
        }
    }
    return false;
}

// Several variables hold classes of the core library, side by side.
static bool find_string_class(struct clr *clr, const struct memory *memory)
{
    for (size_t slot = 0; slot + 1 < clr->variable_count; slot++) {
        AUTO_ARENA struct arena arena = {0};
        uint64_t class = memory_u64(memory, clr->variables[slot]),
                 module = memory_u64(memory, class + CLASS_MODULE_OFFSET);
        if (!module ||
            module !=
                memory_u64(memory, memory_u64(memory, clr->variables[slot + 1]) + CLASS_MODULE_OFFSET) ||
            (module != clr->core_library && !find_module_name(clr, memory, module)))
            continue;
        if (text_equals(types_class_name(clr, memory, class, &arena), "System.String")) {
            clr->string_class = class;
            return true;
        }
    }
    return false;
}

// The right offsets lead from one of the core library's entry points back to a method that has a name.
static bool names_a_method(struct clr *clr, const struct memory *memory, uint64_t info)
{
    AUTO_ARENA struct arena arena = {0};
    uint64_t start = code_map_any_entry_point(memory, memory_u64(memory, info + clr->entry_points_offset));
    struct managed_code code;
    if (!start || !code_map_find(clr, memory, start, &code) || code.start != start || code.is_handler)
        return false;
    struct method_name name = types_method_name(clr, memory, code.method, &arena);
    return name.text && !name.is_generated;
}

const char *layout_find_methods(struct clr *clr)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(clr->memory);
    const struct memory *memory = &cache->memory;
    if (!find_string_class(clr, memory))
        return "the names of its classes could not be read";
    for (uint32_t word = 0; word < MODULE_WORDS; word++) {
        clr->ready_to_run_offset = word * sizeof(uint64_t);
        uint64_t info = memory_u64(memory, clr->core_library + clr->ready_to_run_offset);
        if (find_word(memory, info, 4, clr->core_library) < 0)
            continue;
        for (uint32_t inner = 0; inner < READY_TO_RUN_WORDS; inner++) {
            clr->entry_points_offset = inner * sizeof(uint64_t);
            if (names_a_method(clr, memory, info))
                return NULL;
        }
    }
    return "its precompiled methods were not found, as in a composite image or with DOTNET_ReadyToRun=0";
}

// The size starts at 250, and doubles. Other things can have such a size, so the counts before it must fit
// too.
static bool has_sync_table_size(const struct clr *clr, uint64_t address)
{
    uint64_t words[SYNC_CACHE_WORDS] = {0};
    clr->memory->read(clr->memory, address, words, sizeof(words));
    struct {
        uint32_t next_block, next_index;
        uint64_t free_list;
        uint32_t size;
    } counts;
    for (size_t i = 0; i * sizeof(*words) + sizeof(counts) <= sizeof(words); i++) {
        memcpy(&counts, &words[i], sizeof(counts));
        if (counts.size % FIRST_SYNC_TABLE_SIZE == 0 &&
            __builtin_popcount(counts.size / FIRST_SYNC_TABLE_SIZE) == 1 &&
            counts.next_block <= MOST_BLOCKS_IN_ARRAY && counts.next_index - 1 < counts.size)
            return true;
    }
    return false;
}

// The variable after the table's points to the runtime's own account of it, which is among its variables.
const char *layout_find_locks(struct clr *clr)
{
    struct places tables = {0};
    for (size_t slot = 0; slot + 1 < clr->variable_count; slot++) {
        uint64_t table = value_of_variable(clr, slot), account = value_of_variable(clr, slot + 1);
        if (clr_is_in_runtime(clr->target, account) && !clr_is_in_runtime(clr->target, table) &&
            memory_read(clr->memory, table, &table, sizeof(table)) && has_sync_table_size(clr, account))
            places_add(&tables, clr->variables[slot]);
    }
    coreclr_config(clr->target)->sync_table = places_only(&tables);
    coreclr_config(clr->target)->sync_index_offset = clr->version->monitor_sync_index;
    return places_only(&tables) ? NULL : "its table of monitors was not found";
}

static bool leads_to_empty_string(struct clr *clr, uint64_t address)
{
    uint64_t object = address ? memory_u64(clr->memory, address) : 0;
    return clr_class_of(clr->memory, object) == clr->string_class &&
           !memory_u32(clr->memory, object + sizeof(object));
}

// Before .NET 9, a module has one block of static objects for all its classes, two pointers away.
bool layout_find_statics(struct clr *clr)
{
    uint64_t words[MODULE_WORDS] = {0};
    clr->memory->read(clr->memory, clr->core_library, words, sizeof(words));
    uint64_t place = types_class_row(clr, clr->memory, clr->string_class) * sizeof(place);
    for (size_t i = 0; i < MODULE_WORDS && !clr->core_types; i++)
        if (words[i] && memory_u64(clr->memory, words[i] + place) == clr->string_class)
            clr->core_types = words[i];
    if (clr->version->major >= 9)
        return clr->core_types &&
               leads_to_empty_string(clr, types_static_address(clr, clr->string_class, "Empty"));
    uint32_t field = types_field_offset(clr, clr->string_class, "Empty");
    for (size_t i = 0; field && i < MODULE_WORDS; i++) {
        uint64_t inner[5] = {0};
        memory_read(clr->memory, words[i], inner, sizeof(inner));
        for (size_t j = 3; j < COUNT_OF(inner) && !clr->core_statics; j++)
            if (inner[j] && leads_to_empty_string(clr, inner[j] + field - sizeof(uint64_t)))
                clr->core_statics = inner[j];
    }
    return clr->core_types && clr->core_statics;
}

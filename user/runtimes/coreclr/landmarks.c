// Finds CoreCLR's functions by the strings that they use.
#include "runtimes/coreclr/landmarks.h"

#include "symbols/file_cache.h"

#define TRACEPOINT_STATE_OFFSET 8
// A function that only says whether an event is enabled fits in this.
#define SHORT_FUNCTION_BYTES 32
#define SETTINGS_LOAD_BYTES 64

// The runtime calls a wrapper for each LTTng event, enabled or not, and that tests the tracepoint's state.
static uint64_t find_event_wrapper(const struct elf_image *file, const char *event)
{
    struct places names = code_find_bytes(file, event, strlen(event) + 1);
    struct places tracepoints = code_find_pointers(file, &names);
    struct places tests = code_find_uses(file, REFERENCE_ZERO_TEST, &tracepoints, TRACEPOINT_STATE_OFFSET);
    struct places wrappers = {.overflowed = tests.overflowed};
    list_for_each (test, &tests) {
        uint64_t function = elf_image_function_start(file, *test);
        if (elf_image_function_start(file, function + SHORT_FUNCTION_BYTES) == function)
            places_add(&wrappers, function);
    }
    return places_only(&wrappers);
}

// The message's first arguments are the collection's index and generation, which are the settings' first
// fields.
static uint64_t find_settings(const struct elf_image *file, uint64_t message_use)
{
    struct places loaded = {0}, settings = {0};
    struct references preceding = code_references_near(file, message_use, SETTINGS_LOAD_BYTES, 0);
    list_for_each (reference, &preceding)
        if (reference->kind == REFERENCE_LOAD)
            places_add(&loaded, reference->target);
    list_for_each (address, &loaded)
        if (places_have(&loaded, *address + offsetof(struct coreclr_gc_settings, generation)))
            places_add(&settings, *address);
    return places_only(&settings);
}

static bool find_loggers(const struct elf_image *file, const char *message, uint64_t *functions,
                         uint64_t *settings)
{
    struct places messages = code_find_bytes(file, message, strlen(message));
    struct places uses = code_find_uses(file, REFERENCE_ADDRESS, &messages, 0);
    if (uses.count != CORECLR_GC_COPIES || uses.overflowed)
        return false;
    for (int i = 0; i < CORECLR_GC_COPIES; i++) {
        functions[i] = elf_image_function_start(file, uses.items[i]);
        if (!functions[i] || (settings && !(settings[i] = find_settings(file, uses.items[i]))))
            return false;
    }
    return functions[0] != functions[1];
}

// A table of the functions that managed code may call has each one's name, at `name_offset` from it.
static uint64_t find_callable(const struct elf_image *file, const char *name, int name_offset)
{
    struct places names = code_find_bytes(file, name, strlen(name) + 1);
    struct places entries = code_find_pointers(file, &names);
    uint64_t entry = places_only(&entries), function = entry ? code_pointer_at(file, entry - name_offset) : 0;
    return function && elf_image_function_start(file, function) == function ? function : 0;
}

// The third number of the file's version is the patch's, followed by two digits of the year.
static void find_version(const struct elf_image *file, int version[3])
{
    static const char prefix[] = "@(#)Version ";
    AUTO_ARENA struct arena arena = {0};
    struct places places = code_find_writable_bytes(file, prefix, strlen(prefix));
    const char *text =
        places.count ? memory_text(&file->memory, places.items[0] + strlen(prefix), 16, &arena) : NULL;
    char *end = (char *)text;
    for (int i = 0; text && i < 3; i++, text = *end == '.' ? end + 1 : NULL)
        version[i] = (int)MIN(strtoul(text, &end, 10), INT16_MAX) / (i == 2 ? 100 : 1);
}

static void search(const struct elf_image *file, const void *question, void *result, size_t size)
{
    (void)question, (void)size;
    struct landmarks *landmarks = result;
    if (!find_loggers(file, "{ =========== BEGINGC", landmarks->gc_starts, landmarks->gc_settings) ||
        !find_loggers(file, "========== ENDGC", landmarks->gc_ends, NULL))
        *landmarks = (struct landmarks){0};
    landmarks->suspend_begin = find_event_wrapper(file, "DotNETRuntime:GCSuspendEEBegin_V1");
    landmarks->suspend_end = find_event_wrapper(file, "DotNETRuntime:GCSuspendEEEnd_V1");
    landmarks->restart_end = find_event_wrapper(file, "DotNETRuntime:GCRestartEEEnd_V1");
    landmarks->collect = find_callable(file, "GCInterface_Collect", -(int)sizeof(uint64_t));
    if (!landmarks->collect) // .NET 6
        landmarks->collect = find_callable(file, "_Collect", sizeof(uint64_t));
    landmarks->tls_module = code_find_own_tls_module(file);
    find_version(file, landmarks->version);
}

struct landmarks landmarks_find(const struct elf_image *file)
{
    static const char question;
    struct landmarks landmarks;
    file_cache_ask(file, &question, search, &landmarks, sizeof(landmarks));
    static const char *const exported[] = {"g_dacTable"};
    symbol_search(file, exported, COUNT_OF(exported), &landmarks.variable_table);
    return landmarks;
}

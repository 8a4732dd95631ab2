// Reads V8's functions, scripts and strings.
#include "runtimes/node/objects.h"

#include "symbols/symbol_search.h"

#define WORD_BYTES 8
#define NO_TYPE UINT16_MAX
#define FULL_POINTERS_SMI_SHIFT 31
#define MAX_NAME_LENGTH 120
#define MAX_PATH_LENGTH 400
#define MAX_STRING_STEPS 64
#define CHUNK_LENGTH 4096
// With this many, a scope has its locals' names in a table and not in its own slots.
#define MANY_LOCALS 75
// A scope's slots from its function's name on. Where the first local's is later than the oldest layout's, the
// position has moved to before it.
#define INFERRED_NAME_SLOT 2
#define POSITION_SLOT 3
#define OLDEST_FIRST_LOCAL 3

// A string's type is made of these.
#define FIRST_OTHER_TYPE 128
#define STRING_FORM 7
#define STRING_IS_ONE_BYTE 8
#define STRING_IS_UNCACHED 16
enum {
    STRING_PLAIN,
    STRING_JOINED,
    STRING_EXTERNAL,
    STRING_SLICED,
    STRING_THIN = 5,
};

// Some names end in a C++ type, which changes between versions.
static const char *const names[V8_CONSTANT_COUNT + 1] = {
    [V8_MAP_TYPE] = "v8dbg_class_Map__instance_type__uint16_t",
    [V8_FIRST_CONTEXT_TYPE] = "v8dbg_FirstContextType",
    [V8_LAST_CONTEXT_TYPE] = "v8dbg_LastContextType",
    [V8_SHARED_TYPE] = "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
    [V8_SCOPE_TYPE] = "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE",
    [V8_SCRIPT_TYPE] = "v8dbg_type_Script__SCRIPT_TYPE",
    [V8_FUNCTION_SHARED] = "v8dbg_class_JSFunction__shared__*",
    [V8_SHARED_NAME] = "v8dbg_class_SharedFunctionInfo__name_or_scope_info__*",
    [V8_SHARED_SCRIPT] = "v8dbg_class_SharedFunctionInfo__script_*",
    [V8_SCRIPT_NAME] = "v8dbg_class_Script__name__Object",
    [V8_SCRIPT_SOURCE] = "v8dbg_class_Script__source__Object",
    [V8_SCOPE_LOCAL_COUNT] = "v8dbg_scopeinfo_idx_ncontextlocals",
    [V8_SCOPE_FIRST_LOCAL] = "v8dbg_scopeinfo_idx_first_vars",
    [V8_STRING_LENGTH] = "v8dbg_class_String__length__int32_t",
    [V8_STRING_CHARACTERS] = "v8dbg_class_SeqOneByteString__chars__char",
    [V8_FRAME_FUNCTION] = "v8dbg_off_fp_function",
    [V8_FRAME_CONTEXT] = "v8dbg_off_fp_context",
    [V8_SMI_SHIFT] = "v8dbg_SmiShiftSize",
    // In some versions the script has two names, and then the pattern finds neither.
    [V8_CONSTANT_COUNT] = "v8dbg_class_SharedFunctionInfo__raw_script__*",
};

const char *v8_layout_read(const struct elf_image *file, struct v8_layout *layout)
{
    struct symbol found[COUNT_OF(names)];
    symbol_search(file, names, COUNT_OF(names), found);
    if (!found[V8_SHARED_SCRIPT].address)
        found[V8_SHARED_SCRIPT] = found[V8_CONSTANT_COUNT];
    for (int i = 0; i < V8_CONSTANT_COUNT; i++) {
        if (!found[i].address)
            return "this build lacks some of V8's constants for debuggers";
        layout->of[i] = (int32_t)memory_u32(&file->memory, found[i].address);
    }
    return layout->of[V8_SMI_SHIFT] == FULL_POINTERS_SMI_SHIFT ? NULL : "this build compresses pointers";
}

static uint64_t field(const struct v8_heap *heap, uint64_t object, int64_t offset)
{
    return v8_is_pointer(object) ? memory_u64(heap->memory, object - 1 + offset) : 0;
}

static uint32_t small_integer(uint64_t word)
{
    return (uint32_t)word ? 0 : word >> 32;
}

static int type_of(const struct v8_heap *heap, uint64_t object)
{
    uint64_t map = field(heap, object, 0);
    uint16_t type;
    return v8_is_pointer(map) &&
                   memory_read(heap->memory, map - 1 + heap->layout->of[V8_MAP_TYPE], &type, sizeof(type))
               ? type
               : NO_TYPE;
}

static uint32_t length_of(const struct v8_heap *heap, uint64_t string)
{
    return type_of(heap, string) < FIRST_OTHER_TYPE
               ? memory_u32(heap->memory, string - 1 + heap->layout->of[V8_STRING_LENGTH])
               : 0;
}

// Copies up to CHUNK_LENGTH characters from an index, as far as they lie together. Returns how many.
static size_t read_run(const struct v8_heap *heap, uint64_t string, uint32_t index, size_t most,
                       uint16_t *characters)
{
    int64_t body = heap->layout->of[V8_STRING_CHARACTERS];
    for (int step = 0; step < MAX_STRING_STEPS; step++) {
        int type = type_of(heap, string), form = type & STRING_FORM;
        uint32_t length = length_of(heap, string);
        if (index >= length)
            return 0;
        most = MIN(MIN(most, CHUNK_LENGTH), length - index);
        uint64_t first = field(heap, string, body), second = field(heap, string, body + WORD_BYTES);
        if (form == STRING_JOINED && index >= length_of(heap, first)) {
            index -= length_of(heap, first);
            string = second;
        } else if (form == STRING_JOINED || form == STRING_THIN || form == STRING_SLICED) {
            index += form == STRING_SLICED ? small_integer(second) : 0;
            string = first;
        } else if (form == STRING_PLAIN || (form == STRING_EXTERNAL && !(type & STRING_IS_UNCACHED))) {
            size_t width = type & STRING_IS_ONE_BYTE ? 1 : 2;
            uint64_t address = form == STRING_PLAIN ? string - 1 + body : second;
            if (!memory_read(heap->memory, address + index * width, characters, most * width))
                return 0;
            for (size_t i = most; width == 1 && i--;)
                characters[i] = ((const uint8_t *)characters)[i];
            return most;
        } else {
            return 0;
        }
    }
    return 0;
}

// Control characters, and the halves of rare ones, become question marks.
static char *put_utf8(char *out, uint16_t character)
{
    if (character < ' ' || (character >= 0x7f && character < 0xa0) || (character & 0xf800) == 0xd800)
        character = '?';
    if (character >= 0x800)
        *out++ = (char)(0xe0 | character >> 12);
    if (character >= 0x80)
        *out++ = (char)((character >= 0x800 ? 0x80 : 0xc0) | (character >> 6 & 0x3f));
    *out++ = (char)(character >= 0x80 ? 0x80 | (character & 0x3f) : character);
    return out;
}

// The end of one that is too long. NULL if it is empty, or cannot be read.
static const char *text_of(const struct v8_heap *heap, uint64_t string, uint32_t most, struct arena *arena)
{
    uint32_t length = length_of(heap, string), from = length > most ? length - most : 0;
    if (!length)
        return NULL;
    uint16_t characters[MAX_PATH_LENGTH];
    char text[3 * MAX_PATH_LENGTH + 1], *end = text;
    for (size_t index = from, count; index < length; index += count) {
        if (!(count = read_run(heap, string, index, length - index, characters)))
            return NULL;
        for (size_t i = 0; i < count; i++)
            end = put_utf8(end, characters[i]);
    }
    *end = 0;
    return arena_printf(arena, "%s%s", from ? "..." : "", text);
}

uint64_t v8_function_of_frame(const struct v8_heap *heap, const struct memory *stack, uint64_t fp)
{
    const int32_t *of = heap->layout->of;
    uint64_t context = memory_u64(stack, fp + of[V8_FRAME_CONTEXT]),
             function = memory_u64(stack, fp + of[V8_FRAME_FUNCTION]);
    int type = v8_is_pointer(function) ? type_of(heap, context) : NO_TYPE;
    if (type < of[V8_FIRST_CONTEXT_TYPE] || type > of[V8_LAST_CONTEXT_TYPE])
        return 0;
    uint64_t shared = field(heap, function, of[V8_FUNCTION_SHARED]);
    return type_of(heap, shared) == of[V8_SHARED_TYPE] ? shared : 0;
}

static uint64_t slot_of(const struct v8_heap *heap, uint64_t scope, int64_t slot)
{
    return field(heap, scope, (slot + 1) * WORD_BYTES);
}

// A function that has run has a scope in place of its name. One that has no name is known by what it was
// assigned to.
static void read_scope(const struct v8_heap *heap, uint64_t scope, struct v8_function *function,
                       struct arena *arena)
{
    const int32_t *of = heap->layout->of;
    int64_t locals = small_integer(slot_of(heap, scope, of[V8_SCOPE_LOCAL_COUNT]));
    int64_t name = of[V8_SCOPE_FIRST_LOCAL] + locals + (locals < MANY_LOCALS ? locals : 1);
    uint64_t inferred = slot_of(heap, scope, name + INFERRED_NAME_SLOT);
    function->name = text_of(heap, slot_of(heap, scope, name), MAX_NAME_LENGTH, arena);
    if (!function->name)
        function->name = text_of(heap, inferred, MAX_NAME_LENGTH, arena);
    // The scope of a whole script has no such slot.
    if (v8_is_pointer(inferred))
        function->position = small_integer(
            slot_of(heap, scope,
                    of[V8_SCOPE_FIRST_LOCAL] > OLDEST_FIRST_LOCAL ? POSITION_SLOT : name + POSITION_SLOT));
}

struct v8_function v8_function_read(const struct v8_heap *heap, uint64_t shared, struct arena *arena)
{
    const int32_t *of = heap->layout->of;
    struct v8_function function = {0};
    uint64_t name = field(heap, shared, of[V8_SHARED_NAME]),
             script = field(heap, shared, of[V8_SHARED_SCRIPT]);
    if (type_of(heap, name) == of[V8_SCOPE_TYPE])
        read_scope(heap, name, &function, arena);
    else
        function.name = text_of(heap, name, MAX_NAME_LENGTH, arena);
    if (type_of(heap, script) != of[V8_SCRIPT_TYPE])
        return function;
    const char *file = text_of(heap, field(heap, script, of[V8_SCRIPT_NAME]), MAX_PATH_LENGTH, arena);
    function.file = file ? file : "eval";
    function.source = field(heap, script, of[V8_SCRIPT_SOURCE]);
    return function;
}

uint32_t v8_function_line(const struct v8_heap *heap, const struct v8_function *function, size_t *allowance)
{
    if (!function->position || function->position > *allowance ||
        function->position >= length_of(heap, function->source))
        return 0;
    uint16_t characters[CHUNK_LENGTH];
    uint32_t line = 1;
    for (size_t index = 0, count; index < function->position; index += count) {
        count = read_run(heap, function->source, index, function->position - index, characters);
        if (!count || *allowance < CHUNK_LENGTH)
            return 0;
        *allowance -= CHUNK_LENGTH;
        for (size_t i = 0; i < count; i++)
            line += characters[i] == '\n';
    }
    return line;
}

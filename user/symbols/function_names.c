// Names the functions of one file by address.
#include "symbols/function_names.h"

#include <unistd.h>

#include "arch.h"
#include "symbols/demangle.h"
#include "symbols/symbol_search.h"

#define MAX_FUNCTIONS (1 << 19)
#define MAX_SYMBOL_BYTES 1024
#define MAX_WRAPPER_BYTES 1024
#define MAX_WRAPPERS 32

struct named_function {
    uint32_t address;
    uint32_t size; // 0 for one that is known only by its start
    uint32_t name;
    uint32_t awkwardness; // of several names for one function, the plainest is shown
};

// In a stripped glibc these jump to a function with no symbol, and are not on the stack while it waits.
static const char *const wrappers[] = {"sem_wait", "sem_timedwait", "sem_clockwait", "pthread_mutex_lock",
                                       "pthread_join"};

struct reader {
    struct function_names *names;
    const struct elf_image *library;
    int wrappers_seen;
    struct named_function wrapper;
};

static void add(struct function_names *names, struct named_function function)
{
    if (names->count == MAX_FUNCTIONS)
        return;
    if (names->count == names->capacity) {
        names->capacity = MAX(2 * names->capacity, 256);
        names->functions = must(realloc(names->functions, names->capacity * sizeof(function)));
    }
    names->functions[names->count++] = function;
}

static void on_jump(uint64_t target, void *context)
{
    struct reader *reader = context;
    if (target <= UINT32_MAX && elf_image_function_start(reader->library, target) == target)
        add(reader->names, (struct named_function){target, 0, reader->wrapper.name, UINT32_MAX});
}

static void on_symbol(const char *name, const GElf_Sym *symbol, void *context)
{
    struct reader *reader = context;
    if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size ||
        (symbol->st_value | symbol->st_size) > UINT32_MAX)
        return;
    reader->wrapper = (struct named_function){symbol->st_value, symbol->st_size, symbol->st_name,
                                              (name[0] == '_') + (name[0] == '_' && name[1] == '_')};
    add(reader->names, reader->wrapper);
    for (size_t i = 0; i < COUNT_OF(wrappers) && name[0] != '_'; i++) {
        if (!text_equals(name, wrappers[i]) || reader->wrappers_seen++ > MAX_WRAPPERS)
            continue;
        uint8_t code[MAX_WRAPPER_BYTES];
        const struct memory *file = &reader->library->memory;
        arch_find_jumps(code, file->read(file, symbol->st_value, code, MIN(symbol->st_size, sizeof(code))),
                        symbol->st_value, on_jump, reader);
    }
}

// The best name for an address comes last.
static int by_address(const void *left, const void *right)
{
    const struct named_function *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->awkwardness < b->awkwardness) - (a->awkwardness > b->awkwardness);
}

void function_names_read(struct function_names *names, const struct elf_image *library,
                         const struct elf_image *symbols)
{
    *names = (struct function_names){0};
    names->names_offset =
        symbol_for_each(symbols, on_symbol, &(struct reader){.names = names, .library = library});
    if (names->count)
        qsort(names->functions, names->count, sizeof(*names->functions), by_address);
}

size_t function_names_bytes(const struct function_names *names)
{
    return names->capacity * sizeof(*names->functions);
}

void function_names_free(struct function_names *names)
{
    free(names->functions);
    *names = (struct function_names){0};
}

const char *function_name_at(const struct function_names *names, const struct elf_image *library,
                             const struct elf_image *symbols, uint64_t address, struct arena *arena)
{
    size_t low = 0;
    for (size_t high = names->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (names->functions[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct named_function *function = low ? &names->functions[low - 1] : NULL;
    if (!function || (function->size ? address - function->address >= function->size
                                     : elf_image_function_start(library, address) != function->address))
        return NULL;
    char symbol[MAX_SYMBOL_BYTES + 1] = {0};
    if (pread(symbols->fd, symbol, MAX_SYMBOL_BYTES, (off_t)(names->names_offset + function->name)) <= 0 ||
        !symbol[0])
        return NULL;
    return demangle(symbol, arena);
}

// C++ names as people read them.
#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#define MAX_NAME_BYTES 200

struct output {
    char text[MAX_NAME_BYTES + 1];
    size_t length;
    jmp_buf full;
};

// A short name can expand without bound. This form of the demangler holds no memory, so it can be left at
// once.
static void append(const char *piece, size_t length, void *context)
{
    struct output *output = context;
    size_t fits = MIN(length, MAX_NAME_BYTES - output->length);
    memcpy(output->text + output->length, piece, fits);
    output->length += fits;
    if (fits < length)
        longjmp(output->full, 1);
}

static bool expand(const char *mangled, struct output *output)
{
    if (setjmp(output->full))
        return true;
    return cplus_demangle_v3_callback(mangled, DMGL_NO_OPTS, append, output);
}

const char *demangle(const char *symbol, struct arena *arena)
{
    const char *plain = arena_printf(
        arena, "%.*s", (int)strcspn(symbol, text_starts_with(symbol, "_Z") ? ".@" : "@"), symbol);
    struct output output = {.length = 0};
    return arena_printf(arena, "%.*s", MAX_NAME_BYTES, expand(plain, &output) ? output.text : plain);
}

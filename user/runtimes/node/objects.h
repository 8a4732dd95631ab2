// V8's objects, as far as is needed to name a function. Any of them may have moved, or be made up.
#pragma once

#include "symbols/elf_image.h"

enum v8_constant {
    V8_MAP_TYPE,
    V8_FIRST_CONTEXT_TYPE,
    V8_LAST_CONTEXT_TYPE,
    V8_SHARED_TYPE,
    V8_SCOPE_TYPE,
    V8_SCRIPT_TYPE,
    V8_FUNCTION_SHARED,
    V8_SHARED_NAME,
    V8_SHARED_SCRIPT,
    V8_SCRIPT_NAME,
    V8_SCRIPT_SOURCE,
    V8_SCOPE_LOCAL_COUNT,
    V8_SCOPE_FIRST_LOCAL,
    V8_STRING_LENGTH,
    V8_STRING_CHARACTERS,
    V8_FRAME_FUNCTION,
    V8_FRAME_CONTEXT,
    V8_SMI_SHIFT,
    V8_CONSTANT_COUNT,
};

struct v8_layout {
    int32_t of[V8_CONSTANT_COUNT];
};

// From the constants that V8 exports for debuggers. Returns NULL, or why its objects cannot be read.
const char *v8_layout_read(const struct elf_image *file, struct v8_layout *layout);

static inline bool v8_is_pointer(uint64_t word)
{
    return (word & 7) == 1;
}

struct v8_heap {
    const struct memory *memory;
    const struct v8_layout *layout;
};

// The SharedFunctionInfo of the function that has this frame. 0 if that is no JavaScript function.
uint64_t v8_function_of_frame(const struct v8_heap *heap, const struct memory *stack, uint64_t fp);

struct v8_function {
    const char *name; // NULL if it has none
    const char *file; // NULL for a builtin
    uint64_t source;
    uint32_t position; // of its start, in that
};

struct v8_function v8_function_read(const struct v8_heap *heap, uint64_t shared, struct arena *arena);

// The line on which it begins, or 0. Takes the characters that it reads from `allowance`.
uint32_t v8_function_line(const struct v8_heap *heap, const struct v8_function *function, size_t *allowance);

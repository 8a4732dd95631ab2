// An unwound stack, and what its frames say.
#pragma once

#include "model/record.h"
#include "symbols/unwind_rule.h"
#include "util/memory.h"

struct frame_registers {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    uint64_t lr; // 0 but in the innermost frame, on a processor that has one
};

#define MAX_FRAMES 64

struct logger {
    const char *log;  // in words
    const char *cure; // or NULL
};

struct frame {
    const char *name;
    uint32_t line; // of its source, or 0
    bool is_native;
    bool in_c_library;
    bool is_stub;                // code that the runtime made for itself
    bool is_compiled;            // a method that is not being interpreted
    bool passes_text_on;         // so a lock that it takes may be its caller's logger's
    const struct logger *logger; // if it is a part of one
    uint64_t pc;
    // Where on the stack a word is that tells it from other frames, such as that pc. 0 if there is none.
    uint64_t mark_address;
    uint64_t method;  // the runtime's own
    int32_t position; // in that
};

struct stack {
    LIST_OF(struct frame) frames; // innermost first
    bool complete;
    bool is_virtual; // it is that of a virtual thread, on a carrier or not
};

static inline bool frame_is_method(const struct frame *frame)
{
    return !frame->is_native && !frame->is_stub;
}

// Moves to the caller, and gives where its program counter was, or 0 for a register.
bool frame_step(const struct unwind_rule *rule, const struct memory *stack_copy,
                struct frame_registers *registers, uint64_t *mark_address);

bool stack_has_method(const struct stack *stack);

// The innermost frame of the runtime's own language, or else the innermost at all. NULL if there is none.
const char *stack_innermost_method(const struct stack *stack);

// By the frames from the one that takes the lock outwards. NULL if it is not a logger's.
const struct logger *logger_of(const struct frame *frames, size_t count);

// The logger that a thread is writing for: the innermost on its stack, other than a bare stream. Or NULL.
const struct logger *logger_in(const struct stack *stack);

// The shell patterns end with NULL. Either argument may be NULL.
bool name_matches(const char *name, const char *const *patterns);

// Among the first `count`.
bool any_name_matches(const text_list *names, size_t count, const char *const *patterns);

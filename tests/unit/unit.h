// cmocka, with tests that register themselves, and what several of them need.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/format.h"
#include "util/memory.h"

void unit_register(const char *name, CMUnitTestFunction test);

#define TEST(name)                                                                                           \
    static void name(void **state);                                                                          \
    __attribute__((constructor)) static void register_##name(void)                                           \
    {                                                                                                        \
        unit_register(#name, name);                                                                          \
    }                                                                                                        \
    static void name(__attribute__((unused)) void **state)

#define assert_contains(text, part)                                                                          \
    do {                                                                                                     \
        if (!strstr(text, part))                                                                             \
            fail_msg("\"%s\" is not in:\n%s", part, text);                                                   \
    } while (0)

// The same numbers for the same seed, on any machine.
uint64_t unit_random(uint64_t *seed);

// Collects what a format writes.
struct output {
    struct format *format;
    FILE *out;
    char *text;
    size_t size;
};

struct record_sink output_begin(struct output *output, struct format *format);

// For the caller to free.
char *output_end(struct output *output);

// Parses a record, and sends it. Single quotes stand for double ones; `host` and `time` are added.
void unit_send(const struct record_sink *sink, const char *fields);

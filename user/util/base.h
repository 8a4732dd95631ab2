// What every file uses: allocation that cannot fail, scoped clean-up, and time units.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

#define AUTO_FREE __attribute__((cleanup(free_variable)))
#define AUTO_CLOSE __attribute__((cleanup(close_variable)))
#define AUTO_FCLOSE __attribute__((cleanup(fclose_variable)))

void free_variable(void *pointer_variable);
void close_variable(int *fd);
void fclose_variable(FILE **file);

// Ends the program if an allocation gave NULL.
void *must(void *allocation) __attribute__((returns_nonnull));
void *allocate_zeroed(size_t size) __attribute__((returns_nonnull));

// NULL equals only NULL.
bool text_equals(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

// For sums of numbers that a target or a file chose: sticks at the largest value.
int64_t add_saturating(int64_t left, int64_t right);

// Makes untrusted bytes safe to show.
#pragma once

#include "util/arena.h"

// A copy in which whatever is not UTF-8 has become U+FFFD.
const char *unicode_repair(struct arena *arena, const char *bytes);

// Prints with control and other invisible characters as escapes.
void unicode_print(FILE *out, const char *text);

// The same into a buffer, as far as whole characters fit. The rest of it is zeroed.
void unicode_copy_printable(char *buffer, size_t size, const char *text);

// The same in exactly `width` terminal columns: padded, or cut with "..".
void unicode_print_column(FILE *out, const char *text, int width);

// The columns that unicode_print() takes.
int unicode_width(const char *text);

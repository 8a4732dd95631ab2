// Allocation that cannot fail, scoped clean-up, and small comparisons.
#include "util/base.h"

#include <unistd.h>

void free_variable(void *pointer_variable)
{
    free(*(void **)pointer_variable);
}

void close_variable(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void fclose_variable(FILE **file)
{
    if (*file)
        fclose(*file);
}

void *must(void *allocation)
{
    if (!allocation) {
        fputs("gcpausesnoop: out of memory\n", stderr);
        _exit(EXIT_FAILURE);
    }
    return allocation;
}

void *allocate_zeroed(size_t size)
{
    return must(calloc(1, size ? size : 1));
}

bool text_equals(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

int64_t add_saturating(int64_t left, int64_t right)
{
    int64_t sum;
    return __builtin_add_overflow(left, right, &sum) ? INT64_MAX : sum;
}

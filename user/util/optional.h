// Numbers that may be unknown. A zeroed one is.
#pragma once

#include "util/base.h"

typedef struct {
    int64_t value;
    bool known;
} optional;

static inline optional known(int64_t value)
{
    return (optional){value, true};
}

static inline void optional_add(optional *sum, optional part)
{
    if (part.known)
        *sum = known(add_saturating(sum->value, part.value));
}

static inline optional optional_larger(optional a, optional b)
{
    return (optional){MAX(a.value, b.value), a.known || b.known};
}

typedef struct {
    double value;
    bool known;
} optional_real;

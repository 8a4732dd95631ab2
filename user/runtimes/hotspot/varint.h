// HotSpot's UNSIGNED5 numbers, in which it packs field tables and inlining information.
#pragma once

#include "runtimes/hotspot/layout.h"

struct varint_stream {
    const struct memory *memory;
    uint64_t address;
    bool skips_zero; // from JDK 20 no byte is 0, and each is one more than it means
    bool failed;
};

// After a failure it gives 0.
uint32_t varint_next(struct varint_stream *stream);
int32_t varint_next_signed(struct varint_stream *stream);

// The encoding changed in the release that dropped this field.
static inline bool varint_skips_zero(const struct layout *layout)
{
    return !layout_has(layout->nmethod_lock_count);
}

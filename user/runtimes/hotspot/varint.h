// HotSpot's UNSIGNED5 numbers, in which it packs field tables and inlining information.
#pragma once

#include "util/memory.h"

struct varint_stream {
    const struct memory *memory;
    uint64_t address;
    bool skips_zero; // from JDK 20 no byte is 0, and each is one more than it means
    bool failed;
};

// After a failure it gives 0.
uint32_t varint_next(struct varint_stream *stream);

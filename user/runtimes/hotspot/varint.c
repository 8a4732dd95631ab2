// HotSpot's UNSIGNED5 numbers.
#include "runtimes/hotspot/varint.h"

#define MAX_BYTES 5
#define FIRST_CONTINUING_BYTE 192
#define BITS_PER_BYTE 6

uint32_t varint_next(struct varint_stream *stream)
{
    uint32_t sum = 0;
    for (int i = 0; i < MAX_BYTES && !stream->failed; i++) {
        uint8_t byte = 0;
        stream->failed =
            !memory_read(stream->memory, stream->address++, &byte, 1) || (stream->skips_zero && !byte);
        sum += (uint32_t)(byte - stream->skips_zero) << (BITS_PER_BYTE * i);
        if (byte < FIRST_CONTINUING_BYTE)
            break;
    }
    return stream->failed ? 0 : sum;
}

// The lowest bit is the sign.
int32_t varint_next_signed(struct varint_stream *stream)
{
    uint32_t value = varint_next(stream);
    return (int32_t)(value >> 1) ^ -(int32_t)(value & 1);
}

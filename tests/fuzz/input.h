// For a fuzzer that answers every read of a process from its input.
#pragma once

#include "fuzz.h"

// It starts again at its end, so that a loop with no bound shows as a timeout.
static struct input {
    const uint8_t *bytes;
    size_t size;
    size_t next;
} input;

// The fuzzer defines this, to favour the words that get past its runtime's checks.
static uint64_t take_word(void);

static inline uint8_t take_byte(void)
{
    return input.bytes[input.next++ % input.size];
}

static inline void take_bytes(void *buffer, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)buffer)[i] = take_byte();
}

static inline void take_words(void *buffer, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = take_word();
        memcpy((char *)buffer + done, &word, MIN(size - done, sizeof(word)));
    }
}

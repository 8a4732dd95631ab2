// glibc's threads and locks.
#include "libc/libc.h"

#define DESCRIPTOR_BYTES 2048
#define LOCKED_WITH_WAITERS 2
// A rwlock has two futexes, side by side in its second word.
#define RWLOCK_FUTEXES_OFFSET 8
#define RWLOCK_WRITER_OFFSET 24
#define OWNER_OFFSET 8 // in a mutex, and in stdio's lock

// A key's value follows its sequence number, which is small and odd.
static bool find_key(const struct memory *memory, uint64_t descriptor, uint64_t value,
                     struct key_place *place)
{
    uint64_t words[DESCRIPTOR_BYTES / sizeof(uint64_t)] = {0};
    memory->read(memory, descriptor, words, sizeof(words));
    *place = (struct key_place){0};
    for (size_t i = 1; i < COUNT_OF(words); i++) {
        if (words[i] != value)
            continue;
        if (!place->offset && words[i - 1] % 2 == 1 && words[i - 1] < UINT16_MAX)
            place->offset = i * sizeof(uint64_t);
        else if (place->offset && !place->start_argument_offset)
            place->start_argument_offset = i * sizeof(uint64_t);
    }
    return place->offset;
}

static bool is_inner_lock(uint32_t value)
{
    return value == LOCKED_WITH_WAITERS;
}

static struct owner_word owner_word(const struct memory *memory, enum libc_lock lock, uint64_t futex)
{
    (void)memory;
    if (lock == LIBC_RWLOCK)
        return (struct owner_word){(futex & ~UINT64_C(7)) - RWLOCK_FUTEXES_OFFSET + RWLOCK_WRITER_OFFSET,
                                   UINT32_MAX, false};
    return (struct owner_word){futex + OWNER_OFFSET, lock == LIBC_MUTEX ? UINT32_MAX : UINT64_MAX,
                               lock != LIBC_MUTEX};
}

const struct libc glibc = {
    .find_key = find_key,
    .is_inner_lock = is_inner_lock,
    .owner_word = owner_word,
    .futex_offsets = {[LIBC_RWLOCK] = RWLOCK_FUTEXES_OFFSET},
    .times_by_bitset = true,
    .tls_entry_bytes = 16,
};

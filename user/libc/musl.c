// musl's threads and locks.
#include "libc/libc.h"

#define MAX_KEYS 128
// The pointer to the table of keys is among these, at a place that has changed between versions.
#define DESCRIPTOR_WORDS 20
// Only the thread's TLS can lie between the two.
#define FARTHEST_TABLE_BYTES (1 << 20)
#define MUTEX_FUTEX_OFFSET 4
#define MUTEX_KIND_MASK 15 // in its first word; 0 for a plain one
#define OWNER_MASK 0x3fffffff
#define STDIO_HAS_WAITERS 0x40000000

// Other pointers in the descriptor lead to just before the table, so the last of them is the one.
static bool find_key(const struct memory *memory, uint64_t descriptor, uint64_t value,
                     struct key_place *place)
{
    uint64_t words[DESCRIPTOR_WORDS] = {0}, last = descriptor;
    memory->read(memory, descriptor, words, sizeof(words));
    *place = (struct key_place){0};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        uint64_t table[MAX_KEYS] = {0};
        if (words[i] <= last || words[i] - descriptor > FARTHEST_TABLE_BYTES)
            continue;
        memory->read(memory, words[i], table, sizeof(table));
        for (size_t key = 0; key < MAX_KEYS && last != words[i]; key++) {
            if (table[key] == value) {
                *place = (struct key_place){i * sizeof(uint64_t), key + 1, 0};
                last = words[i];
            }
        }
    }
    return place->key_plus_one;
}

// Conditions and joins sleep on small numbers, stdio on an owner with a flag, and malloc on a negative count.
static bool is_inner_lock(uint32_t value)
{
    return value > OWNER_MASK;
}

static struct owner_word owner_word(const struct memory *memory, enum libc_lock lock, uint64_t futex)
{
    bool has_owner = lock == LIBC_MUTEX ? memory_u32(memory, futex - MUTEX_FUTEX_OFFSET) & MUTEX_KIND_MASK
                                        : lock == LIBC_INNER_LOCK &&
                                              (memory_u32(memory, futex) & ~OWNER_MASK) == STDIO_HAS_WAITERS;
    return (struct owner_word){has_owner ? futex : 0, OWNER_MASK, false};
}

const struct libc musl = {
    .find_key = find_key,
    .is_inner_lock = is_inner_lock,
    .owner_word = owner_word,
    .futex_offsets = {[LIBC_MUTEX] = MUTEX_FUTEX_OFFSET},
    .tls_entry_bytes = 8,
    .holders_lacking = "musl does not record who holds a plain mutex or a rwlock",
};

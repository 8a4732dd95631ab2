// What differs between C libraries. Each process has its own.
#pragma once

#include "process/maps.h"

// Where a thread keeps one value, in bytes from its descriptor.
struct key_place {
    uint32_t offset;
    uint32_t key_plus_one;          // if set, what is there is a table that has the value at this key
    uint32_t start_argument_offset; // where it is again if the thread was started with it, or 0
};

enum libc_lock {
    LIBC_MUTEX,
    LIBC_RWLOCK,
    LIBC_INNER_LOCK, // stdio's or malloc's
};

// The word that says who holds a lock. Its address is 0 if there is none.
struct owner_word {
    uint64_t address;
    uint64_t mask;
    bool is_descriptor; // or else a tid
};

struct libc {
    // Finds which of a thread's pthread keys has this value.
    bool (*find_key)(const struct memory *memory, uint64_t descriptor, uint64_t value,
                     struct key_place *place);
    // Whether a plain futex wait on this value, in none of the library's named functions, is for a lock.
    bool (*is_inner_lock)(uint32_t value);
    struct owner_word (*owner_word)(const struct memory *memory, enum libc_lock lock, uint64_t futex);
    uint8_t futex_offsets[LIBC_INNER_LOCK + 1]; // in each kind of lock
    bool times_by_bitset;                       // so a plain wait is one with no time limit
    uint8_t tls_entry_bytes;                    // for each module, in a thread's table of TLS blocks
    const char *holders_lacking;                // or NULL
};

extern const struct libc glibc, musl;

const struct libc *libc_of(const struct process *process);

// These take a file's name, without its folder.
bool libc_is_file(const char *name);
bool libc_lacks_unwind_tables(const char *name);

// How far below its thread pointer a thread's descriptor starts. False if that cannot be told.
bool libc_find_descriptor(const struct process *process, uint64_t *bytes_below);

// Reads machine code. Each architecture's folder has these functions, and a machine.h.
#pragma once

#include "machine.h"
#include "util/memory.h"

// Calls `found` with the target of each long jump in some code. If the code begins inside an instruction, the
// first few may be missed or not real.
void arch_find_jumps(const uint8_t *code, size_t size, uint64_t address,
                     void (*found)(uint64_t target, void *context), void *context);

// Whether some code jumps to a place before its own start, but not before `earliest`.
bool arch_jumps_back(const uint8_t *code, size_t size, uint64_t address, uint64_t earliest);

// Where it is cheapest to probe a function, of the places that each call passes once, and at which its stack
// and so many arguments are as at its start.
uint64_t arch_probe_site(const uint8_t *code, size_t size, uint64_t address, int arguments);

// A function whose stack can grow starts by comparing that with a limit. This gives the jump that follows,
// which the kernel emulates, and at which the arguments are untouched. 0 if the code starts in another way.
uint64_t arch_stack_check_site(const uint8_t *code, size_t size, uint64_t address);

// Whether some compiled Java code passes a small negative number, as a call to leave compiled code does.
bool arch_requests_trap(const uint8_t *code, size_t size);

enum reference_kind {
    REFERENCE_NONE,
    REFERENCE_CALL,
    REFERENCE_ADDRESS,
    REFERENCE_LOAD,
    REFERENCE_STORE,
    REFERENCE_ZERO_TEST,
    REFERENCE_INCREMENT,
};

// An instruction that mentions a fixed address.
struct reference {
    uint64_t site;
    uint64_t target;
    enum reference_kind kind;
};

// Calls `found` with a place inside each instruction that may use the data at `target` in this way. It
// decodes little, so it is fast enough for a whole file, and a few of the places are not real.
void arch_find_candidates(const uint8_t *code, size_t size, uint64_t address, enum reference_kind kind,
                          uint64_t target, void (*found)(uint64_t place, void *context), void *context);

// Decodes some code from the start of a function.
void arch_find_references(const uint8_t *code, size_t size, uint64_t address,
                          void (*found)(const struct reference *, void *context), void *context);

// Whether some code adds to a 64-bit word through a pointer, before it returns.
bool arch_adds_to_memory(const uint8_t *code, size_t size);

// Gives the addresses, or the offsets, of the first 64-bit words that some code adds straight from memory.
void arch_find_addends(const uint8_t *code, size_t size, uint64_t address, uint64_t *found, size_t room);

// The offset of the pointer that a short function loads from its first argument, or 0.
uint32_t arch_first_field_loaded(const uint8_t *code, size_t size);

// Whether some code loads the 64-bit field at this offset in any object.
bool arch_loads_field(const uint8_t *code, size_t size, uint32_t offset);

// Whether a function stores its second argument at this offset in its first. It is for a language that passes
// them in the order of the registers.
bool arch_stores_argument(const uint8_t *code, size_t size, uint32_t offset);

// What a function adds to its first argument before it jumps to another, or 0.
uint32_t arch_added_to_argument(const uint8_t *code, size_t size);

// The offset of the first 32-bit field from which some code takes 1, or 0.
uint32_t arch_first_field_decremented(const uint8_t *code, size_t size);

#define ARCH_MAX_TERMS 3

// A name that some code logs, with the sum of an object's double fields at these offsets.
struct logged_field {
    uint64_t name; // its address
    uint32_t offsets[ARCH_MAX_TERMS];
    int terms;
};

struct logged_field_search {
    bool (*is_function)(uint64_t address, void *context);
    bool (*is_name)(uint64_t address, void *context);
    void (*found)(const struct logged_field *field, void *context);
    void *context;
};

// Finds the calls in a method of the form log("name", this->a + this->b).
void arch_find_logged_fields(const uint8_t *code, size_t size, uint64_t address,
                             const struct logged_field_search *search);

// Works out, without running it, what a function returns that only picks a constant by its one argument.
// False if it does anything else.
bool arch_evaluate_lookup(const struct memory *memory, uint64_t function, uint32_t argument,
                          uint64_t *result);

// How much a short function takes from the thread pointer, or 0.
uint64_t arch_taken_from_thread_pointer(const uint8_t *code, size_t size);

#define NO_SLOT INT32_MIN

// Of one instruction.
struct stack_effect {
    uint64_t next; // 0 if it does not go on, or does to the stack what cannot be followed
    uint64_t jump; // or 0
    bool calls;
    bool returns;
    int64_t sp_change;
    // From where it restores each, as an offset from the stack pointer before it; or NO_SLOT.
    int64_t return_slot;
    int64_t fp_slot;
};

struct stack_effect arch_stack_effect(const struct memory *file, uint64_t address);

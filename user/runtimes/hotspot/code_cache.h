// HotSpot's generated code: which blob an address is in, and which methods a place in compiled code stands
// for.
#pragma once

#include "runtimes/hotspot/bytecodes.h"

#define MAX_INLINE_DEPTH 64

struct blob {
    uint64_t address;
    uint64_t code;
    uint32_t frame_bytes;
    const char *name;
    uint64_t method; // 0 unless it is a compiled method, or the wrapper of a native one
    bool is_native_wrapper;
};

struct method_place {
    uint64_t method;
    int32_t index; // of the bytecode, or INDEX_UNKNOWN
};

// Innermost first.
struct method_chain {
    struct method_place places[MAX_INLINE_DEPTH];
    size_t count;
};

bool code_is_interpreter(const struct objects *jvm, uint64_t pc);
bool code_find_blob(const struct objects *jvm, uint64_t pc, struct blob *blob, struct arena *arena);

// "jlong_disjoint_arraycopy", for a place in a blob of many stubs, or NULL. `list` is where the JVM's list of
// them starts.
const char *code_stub_name(const struct objects *jvm, uint64_t list, const struct blob *blob, uint64_t pc,
                           struct arena *arena);

// Whether the frame has been set up by the time that the blob's code gets there.
bool code_has_frame(const struct objects *jvm, const struct blob *blob, uint64_t pc);

// The methods at a call's return address. False if the compiler noted no call there.
bool code_methods_at_call(const struct objects *jvm, const struct blob *blob, uint64_t pc,
                          struct method_chain *chain);

// For any other place: the methods that the notes on both sides of it agree on, which is at least the blob's
// own, and an inlined one whose loop it has just entered. Where it is in the innermost is unknown.
void code_methods_around(const struct objects *jvm, const struct blob *blob, uint64_t pc,
                         struct method_chain *chain);

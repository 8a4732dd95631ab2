// What a Java method's bytecodes tell: on which source line a place is, whether in a loop, and what it calls.
#pragma once

#include "runtime/threads.h"
#include "runtimes/hotspot/objects.h"

// A bytecode index is a place's offset in its method's bytecodes.
#define INDEX_UNKNOWN (-1)

// The index of an address, or INDEX_UNKNOWN if that is not among this method's bytecodes.
int32_t bytecodes_index_of(const struct objects *jvm, uint64_t method, uint64_t address);

// 0 if the index is unknown, or the method is native or was compiled without lines.
uint32_t bytecodes_line(const struct objects *jvm, uint64_t method, int32_t index);

// Whether a later branch leads back to this index or before it. It errs towards yes.
bool bytecodes_is_in_loop(const struct objects *jvm, uint64_t method, int32_t index);

// For struct runtime_stacks.
text_list bytecodes_callees(const struct objects *jvm, uint64_t method, struct arena *arena);

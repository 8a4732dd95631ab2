// Finds the managed method at an address, whether it was compiled at run time or ahead of it (ReadyToRun).
#pragma once

#include "runtimes/coreclr/clr.h"

// A method's main body, or one of its exception handlers, which are functions of their own.
struct managed_code {
    uint64_t method; // its MethodDesc, or 0 if that was not found
    uint64_t start, end;
    uint64_t unwind_info;
    bool is_handler;
    bool may_be_unloaded;
};

// Whether the runtime manages the code there, which may yet be a stub.
bool code_map_has(const struct clr *clr, const struct memory *memory, uint64_t pc);

// False if there is no method's code there.
bool code_map_find(const struct clr *clr, const struct memory *memory, uint64_t pc,
                   struct managed_code *code);

// Where some method starts, in what may be the buckets of an assembly's table of entry points. Or 0.
uint64_t code_map_any_entry_point(const struct memory *memory, uint64_t buckets);
